"""An attempt at a job: one experiment, condition, arm and seed."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from activities.execution.environments import ExecutionEnvironment
from activities.execution.launches import (
    Launch,
    grants,
    import_hook,
    variables,
    with_hook,
    with_real_paths,
)
from activities.execution.scores.printed import literal_words
from activities.execution.scores.vetting import is_python
from activities.execution.scores.wrappers import SHIMS, shell_scripts, write_shims
from activities.portable.inspection.paths import normal_path
from activities.portable.isolation.layouts import STEPS, JobPaths, ProcessCommand
from activities.portable.supervisor.observer import NOTES
from activities.settings.jobs import Gpu
from domain.core.errors import Code, ScholarError
from domain.core.values import Blob, Tree
from domain.study.plans import DataPin, Design
from domain.study.sites import Site
from outbox.blobs import Blobs

_LARGEST_LISTING = 1 << 20
"""The size of the listing of about 8,000 files."""


@dataclass(frozen=True)
class Attempt(Launch):
    folder: Path
    checkpoint: Path
    """Shared by the job's attempts."""
    design: Design
    code: Blob
    site: Site
    condition: str
    arm: str
    seed: int
    secrets: Mapping[str, str]

    @cached_property
    def environment(self) -> ExecutionEnvironment:
        return ExecutionEnvironment.of(self.design, self.site)

    @property
    def timeout(self) -> float:
        return self.design.timeout

    @property
    def absent(self) -> list[str] | None:
        absences = self.site.facts.absences if self.site.facts else ()
        return [a.path.rstrip("/") for a in absences if not a.is_pointer]

    @property
    def watched_data(self) -> list[DataPin]:
        """The data folders on this machine that are small enough to watch, and hold no links."""
        site = self.environment.site
        return [
            pin
            for pin in self.design.data
            if pin.listing and pin.listing.size <= _LARGEST_LISTING and pin.path in site.sources
            if not (site.cluster or site.links.get(pin.path))
        ]

    def command(self, view: JobPaths, gpus: Sequence[Gpu]) -> ProcessCommand:
        site, toolchain = self.environment.site, self.environment.toolchain
        job = with_real_paths(
            self.design.invocation(self.condition, self.arm, self.seed), site, view
        )
        given = {**job.env, "SCHOLAR_SEED": str(self.seed), "SCHOLAR_ARM": self.arm}
        interpreter = [toolchain.python] if toolchain.interpret and toolchain.python else []
        argv = [*interpreter, toolchain.launch or job.argv[0], *job.argv[1:]]
        env = variables(self.environment, view, gpus, given)
        if not toolchain.images:
            env = with_hook(env, view)
            if not is_python(self.design.command):
                env["PATH"] = os.pathsep.join([str(view.hook / SHIMS), env["PATH"]])
        return ProcessCommand(argv, env, view.copy, self.secret_values())

    @property
    def arguments(self) -> list[str]:
        """The seed and the arm's arguments, by which a wrapper's main step is known."""
        own = next(arm.arguments for arm in self.design.arms if arm.name == self.arm)
        return [str(self.seed), *(word for word in own if "{" not in word)]

    def startup_code(self, view: JobPaths) -> str | None:
        """Adds the `witness`, except in a container, whose own PYTHONPATH must stay."""
        if self.environment.toolchain.images:
            return super().startup_code(view)
        patterns = [metric.pattern for metric in self.design.metrics if metric.pattern]
        words = sorted({word for pattern in patterns for word in literal_words(pattern) or [""]})
        source = (Path(__file__).parent / "scores/witness.py").read_text("utf-8")
        source += f"\ninstall{(str(view.hook / STEPS.name), str(view.copy), words)!a}\n"
        hook = import_hook(self.environment, view, always=True)
        run = "exec(compile({!a}, '<scholar>', 'exec'), {{'__name__': 'scholar'}})\n".format
        return f"{hook}{run(source)}{run(self._path_witness(view))}"

    def _path_witness(self, view: JobPaths) -> str:
        """The source of `path_witness`, told under which names the job finds its code and data."""
        site = self.environment.site
        folders: dict[str, int | None] = {str(view.copy): 0}
        # An environment, a mount or unwatched data inside the study folder is no part of the code.
        for grant in grants(self.environment):
            if Path(site.folder) in grant.place.parents:
                folders[str(view.copy / grant.place.relative_to(site.folder))] = None
        for number, pin in enumerate(self.watched_data, start=1):
            place = normal_path(view.copy / site.reveal(pin.path))
            folders |= dict.fromkeys([str(place), site.sources[pin.path]], number)
        notes = str(view.hook / STEPS.name / Path(NOTES).name)
        source = Path(__file__).with_name("path_witness.py").read_text("utf-8")
        return f"{source}\ninstall{(notes, folders)!a}\n"

    def shell_scripts(self, blobs: Blobs) -> dict[str, str]:
        """The scripts that may stand between the command and its Python, by path."""
        if is_python(self.design.command):
            return {}
        return shell_scripts(self.design.command, blobs.read_value(self.code, Tree), blobs)

    def finish_layout(self, view: JobPaths, blobs: Blobs) -> None:
        """Only a wrapper that sets PYTHONPATH gets shims, since they change `which python`."""
        sets_path = any("PYTHONPATH" in text for text in self.shell_scripts(blobs).values())
        if sets_path and not self.environment.toolchain.images:
            search_path = variables(self.environment, view, (), {})["PATH"]
            write_shims(self.folder / STEPS.parent, search_path)

    def secret_values(self) -> dict[str, str]:
        for name in self.design.secrets:
            if not self.secrets.get(name):
                raise ScholarError(
                    Code.SECRET_MISSING,
                    f"the secret {name} is not set. Export it, then use `scholar run` again. In a "
                    "lab, put it in `keys/secrets/jobs.env` on each host of the queue.",
                )
        return {name: self.secrets[name] for name in self.design.secrets}
