"""The environment in which a job or a sandbox command runs: programs, data, network and limits."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from domain.study.plans import Design
from domain.study.sites import HOME, STUDY, Site, Toolchain


@dataclass(frozen=True)
class ExecutionEnvironment:
    site: Site
    toolchain: Toolchain
    design: Design | None = None
    runner: str = "sandbox"
    network: bool = False
    gpus: int = 0
    memory: int | None = None
    shared_memory: int | None = None
    hidden: tuple[Path, ...] = ()
    """Folders that the sandbox shows as empty, though they lie in what it grants."""
    label: str = "<study>"
    """What a log says in place of the folder's path."""

    @classmethod
    def of(cls, design: Design, site: Site) -> Self:
        """The environment of an experiment's jobs."""
        site = site.of(design.name)
        return cls(
            site=site,
            toolchain=site.toolchains[design.name],
            design=design,
            runner=design.isolation,
            network=design.network,
            gpus=design.gpus,
            memory=design.memory,
            shared_memory=design.shared_memory,
        )

    @classmethod
    def plain(
        cls, folder: Path, search_path: str, roots: Iterable[Path] = (), *, network: bool = False
    ) -> Self:
        """An environment of the system's programs, and `roots` read-only, each at its own path.

        The copy takes the place of `folder`, which need not exist. A root may lie in it, as
        `.venv` or `node_modules` does. An entry of the PATH that is not granted is simply empty.
        """
        folder = folder.resolve()
        places = {HOME: str(Path.home()), STUDY: str(folder)}
        return cls(
            site=Site(folder=str(folder), search_path=search_path, places=places),
            toolchain=Toolchain(roots=tuple(str(r.absolute()) for r in roots if r.exists())),
            network=network,
            label="<folder>",
        )

    @property
    def pinned(self) -> tuple[str, ...]:
        """The names, in `site.sources`, of the data and the editable installs."""
        pins = (*self.design.data, *self.design.environment.editable) if self.design else ()
        return tuple(pin.path for pin in pins)

    @property
    def mounts(self) -> tuple[str, ...]:
        return self.design.mounts if self.design else ()
