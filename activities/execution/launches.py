"""What every runner gives a job or a sandbox command: a copy of the code, grants and variables."""

import getpass
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from activities.execution.environments import ExecutionEnvironment
from activities.files.blob_store import HomeBlobStore
from activities.portable.home import Home
from activities.portable.inspection.paths import normal_path
from activities.portable.isolation.layouts import AttemptLayout, Grant, JobPaths, ProcessCommand
from activities.settings.jobs import Gpu
from domain.core.values import Blob, Tree, to_json_data
from domain.credentials.contents import secret_parts
from domain.study.plans import DataPin, Invocation, fill
from domain.study.sites import HOME, STUDY, SYSTEM_PLACES, Site
from outbox.blobs import Blobs


class Launch(ABC):
    """One start of one command."""

    folder: Path
    """This start's alone."""
    checkpoint: Path
    code: Blob
    secrets: Mapping[str, str]

    @property
    @abstractmethod
    def environment(self) -> ExecutionEnvironment: ...

    @property
    @abstractmethod
    def timeout(self) -> float: ...

    @abstractmethod
    def command(self, view: JobPaths, gpus: Sequence[Gpu]) -> ProcessCommand: ...

    def startup_code(self, view: JobPaths) -> str | None:
        """The `sitecustomize` module that each Python of this command runs first."""
        return import_hook(self.environment, view)

    def finish_layout(self, view: JobPaths, blobs: Blobs) -> None:  # noqa: B027 (it is optional)
        """Adds what else the command needs, once its folder is laid out on this machine."""

    def secret_values(self) -> dict[str, str]:
        return {}

    @property
    def work(self) -> Path:
        """The folder that is thrown away when the command has ended."""
        return self.folder / "work"

    @property
    def copy(self) -> Path:
        """The code. It lies as deep as the study folder does, which leaves room for `../data`."""
        return self.work / "root" / self.environment.site.folder.lstrip("/")

    @property
    def layout(self) -> AttemptLayout:
        environment, site = self.environment, self.environment.site
        home = Path(site.places[HOME])
        return AttemptLayout(
            folder=self.folder,
            checkpoint=self.checkpoint,
            study=Path(site.folder),
            home=home,
            has_home=bool(home.name and (site.cluster or home.is_dir())),
            grants=tuple(grants(environment)),
            hidden=environment.hidden,
            network=environment.network,
            memory=int(environment.memory) if environment.memory else None,
            shared_memory=int(environment.shared_memory) if environment.shared_memory else None,
            images=environment.toolchain.images or (),
            modified=site.facts.modified if site.facts else {},
            absent=self.absent,
            observed_data=[site.sources[pin.path] for pin in self.watched_data],
        )

    @property
    def absent(self) -> list[str] | None:
        """The paths that its copy lacks, if it is to be observed."""
        return None

    @property
    def watched_data(self) -> list[DataPin]:
        """The data folders whose use is observed."""
        return []


def lay_out(launch: Launch, layout: AttemptLayout, view: JobPaths, blobs: Blobs) -> None:
    code = to_json_data(blobs.read_value(launch.code, Tree))["files"]
    layout.make(code, HomeBlobStore(blobs), launch.startup_code(view))
    launch.finish_layout(view, blobs)


def import_hook(
    environment: ExecutionEnvironment, view: JobPaths, *, always: bool = False
) -> str | None:
    own = environment.toolchain.own
    if not (always or own.folders or own.modules):
        return None
    source = Path(__file__).with_name("import_hook.py").read_text("utf-8")
    arguments = (environment.site.folder, str(view.copy), list(own.folders), own.modules)
    return f"{source}\ninstall{arguments!a}\n"


def grants(environment: ExecutionEnvironment) -> Iterator[Grant]:
    site, pinned, study = environment.site, environment.pinned, Path(environment.site.folder)
    for root in map(Path, environment.toolchain.roots):
        yield Grant(root, root, relative=root.is_relative_to(study))
    for name, source in environment.toolchain.local.items():
        yield Grant(normal_path(study / name), Path(source), relative=True)
    for name in (*pinned, *environment.mounts):
        if name in site.sources:
            place = normal_path(study / site.reveal(name))
            yield Grant(place, Path(site.sources[name]), name not in pinned, name[:2] != "{@")
        yield from (Grant(Path(link), Path(link)) for link in site.links.get(name, ()))


def with_real_paths(invocation: Invocation, site: Site, view: JobPaths) -> Invocation:
    """With real paths for the tokens, `{output}` and `{checkpoint}`."""
    site = site.but(places={**site.places, STUDY: str(view.copy)})
    folders = {"output": str(view.output), "checkpoint": str(view.checkpoint)}
    return Invocation(
        argv=tuple(site.reveal(fill(word, folders)) for word in invocation.argv),
        env={name: site.reveal(fill(value, folders)) for name, value in invocation.env.items()},
    )


def variables(
    environment: ExecutionEnvironment, view: JobPaths, gpus: Sequence[Gpu], given: Mapping[str, str]
) -> dict[str, str]:
    """A command's environment variables. Nothing is inherited from the worker's own."""
    site, toolchain = environment.site, environment.toolchain
    search_path = [str(Path(toolchain.python).parent)] if toolchain.python else []
    search_path += [_in_copy(entry, site, view) for entry in site.search_path.split(os.pathsep)]
    env = {
        **({} if toolchain.images else {"PATH": os.pathsep.join(search_path)}),
        "HOME": str(view.home),
        "USER": (user := "user" if site.cluster else _user()),
        "LOGNAME": user,
        "LANG": "C.UTF-8",
        "PYTHONUTF8": "1",
        "PYTHONUNBUFFERED": "1",
        "PYTHONHASHSEED": "0",
        "CUDA_VISIBLE_DEVICES": "",
        **toolchain.variables,
        **given,
        "SCHOLAR_OUTPUT": str(view.output),
        "SCHOLAR_CHECKPOINT": str(view.checkpoint),
    }
    if gpus:
        env["CUDA_VISIBLE_DEVICES"] = ",".join(gpu.id for gpu in gpus)
    return with_hook(env, view) if toolchain.own.folders or toolchain.own.modules else env


def with_hook(env: dict[str, str], view: JobPaths) -> dict[str, str]:
    """The variables, with the folder of the startup code first on Python's path."""
    entries = env["PYTHONPATH"].split(os.pathsep) if env.get("PYTHONPATH") else []
    return env | {"PYTHONPATH": os.pathsep.join(dict.fromkeys([str(view.hook), *entries]))}


def _in_copy(path: str, site: Site, view: JobPaths) -> str:
    inside = Path(path).is_relative_to(site.folder)
    return str(view.copy / Path(path).relative_to(site.folder)) if inside else path


def masks(launch: Launch, home: Home) -> list[tuple[bytes, bytes]]:
    """What is replaced in all that we keep of a job's output, in order."""
    site = launch.environment.site
    paths = {
        **(_places_on_a_cluster(launch.environment) if site.cluster else {}),
        site.places.get(HOME, "/"): "~",
        os.path.realpath(site.places.get(HOME, "/")): "~",
        str(Path.home()): "~",
        str(home.root): "<scholar-home>",
        site.folder: launch.environment.label,
        str(launch.copy): launch.environment.label,
        str(launch.folder / "output"): "<output>",
        str(launch.checkpoint): "<checkpoint>",
    }
    found: dict[str, str] = {}
    for path, marker in paths.items():
        # `/root` is also the start of `val/root_mse`, so a short path must be seen to end.
        ends = [""] if path.count("/") > 1 else [] if path == "/" else list("/\n :'\"")
        found |= {path + end: marker + end for end in ends}
    if site.cluster:
        found |= {f"/{site.cluster.user}/": "/<user>/"}
    for name, value in launch.secrets.items():
        found |= dict.fromkeys(secret_parts(value), f"<secret {name}>")
    found |= {json.dumps(text)[1:-1]: json.dumps(marker)[1:-1] for text, marker in found.items()}
    ordered = sorted(found, key=len, reverse=True)
    return [(os.fsencode(text), found[text].encode()) for text in ordered]


def _places_on_a_cluster(environment: ExecutionEnvironment) -> dict[str, str]:
    site, system = environment.site, tuple(SYSTEM_PLACES.values())
    named = {path: token for token, path in site.places.items()}
    named |= dict.fromkeys(environment.toolchain.roots, "<environment>")
    named |= {str(Path(site.cluster.root).parent): "<workdir>"} if site.cluster else {}
    return {
        path: name
        for path, name in named.items()
        if not any(map(Path(path).is_relative_to, system))
    }


def _user() -> str:
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return "user"
