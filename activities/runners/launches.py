"""What every runner gives a job or a chore: a copy of the code, grants and variables."""

import getpass
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from activities.capture.paths import normal
from activities.home import Home
from activities.runners.settings import Gpu
from activities.runners.surroundings import Surroundings
from domain.errors import Code, ScholarError
from domain.places import HOME, STUDY, Site
from domain.plans import Invocation, fill
from domain.values import Blob, Tree
from outbox.blobs import Blobs

ATTEMPT_MARK = "SCHOLAR_ATTEMPT"


class Grant(NamedTuple):
    """Something outside the snapshot that a job uses."""

    place: Path
    """Where the job looks for it, if it were running in the study folder."""
    source: Path
    writable: bool = False
    relative: bool = False
    """Whether the job finds it from its working directory."""


class View(NamedTuple):
    """The paths of a job's folders, as the job sees them."""

    copy: Path
    output: Path
    checkpoint: Path
    hook: Path
    home: Path


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    env: Mapping[str, str]
    cwd: Path
    wrapped: bool = False


class Launch(ABC):
    """One start of one command."""

    folder: Path
    """This start's alone."""
    checkpoint: Path
    code: Blob
    secrets: Mapping[str, str]

    @property
    @abstractmethod
    def surroundings(self) -> Surroundings: ...

    @property
    @abstractmethod
    def timeout(self) -> float: ...

    @abstractmethod
    def command(self, view: View, gpus: Sequence[Gpu]) -> Command: ...

    def secret_values(self) -> dict[str, str]:
        return {}

    @property
    def work(self) -> Path:
        """All that is thrown away."""
        return self.folder / "work"

    @property
    def copy(self) -> Path:
        """The code. It lies as deep as the study folder does, which leaves room for `../data`."""
        return self.work / "root" / self.surroundings.site.folder.lstrip("/")


class Isolation(Protocol):
    """One way to run a command on this machine."""

    def view(self, launch: Launch) -> View: ...

    def enforces(self, surroundings: Surroundings) -> tuple[str, ...]: ...

    def prove(self) -> None:
        """Raises RUNNER_UNAVAILABLE unless it works here."""

    def wrap(self, launch: Launch, command: Command, gpus: Sequence[Gpu]) -> Command:
        """Puts the job's grants in place, and returns what the supervisor is to start."""


def lay_out(launch: Launch, view: View, blobs: Blobs) -> None:
    for folder in (launch.copy, launch.folder / "output", launch.checkpoint):
        folder.mkdir(parents=True, exist_ok=True)
    for grant in grants(launch.surroundings):
        if grant.writable and not grant.source.exists():
            try:
                grant.source.mkdir(parents=True, exist_ok=True)
            except (PermissionError, FileExistsError, NotADirectoryError) as error:
                raise ScholarError(
                    Code.FILE_UNUSABLE,
                    f"the mount {grant.source.name} does not exist and cannot be made: "
                    f"{error.strerror}. Correct `mounts` in study.toml.",
                ) from None
    _unpack(blobs.read_value(launch.code, Tree), launch.copy, blobs)
    own = launch.surroundings.toolchain.own
    if own.folders or own.modules:
        source = Path(__file__).with_name("import_hook.py").read_text("utf-8")
        arguments = (
            launch.surroundings.site.folder,
            str(view.copy),
            list(own.folders),
            own.modules,
        )
        (launch.work / "hook").mkdir()
        (launch.work / "hook/sitecustomize.py").write_text(
            f"{source}\ninstall{arguments!a}\n", "utf-8"
        )


def grants(surroundings: Surroundings) -> Iterator[Grant]:
    site, pinned, study = surroundings.site, surroundings.pinned, Path(surroundings.site.folder)
    for root in map(Path, surroundings.toolchain.roots):
        yield Grant(root, root, relative=root.is_relative_to(study))
    for name, source in surroundings.toolchain.local.items():
        yield Grant(normal(study / name), Path(source), relative=True)
    for name in (*pinned, *surroundings.mounts):
        if name in site.sources:
            place = normal(study / site.reveal(name))
            yield Grant(place, Path(site.sources[name]), name not in pinned, name[:2] != "{@")
        yield from (Grant(Path(link), Path(link)) for link in site.links.get(name, ()))


def filled(invocation: Invocation, site: Site, view: View) -> Invocation:
    """With real paths for the tokens, `{output}` and `{checkpoint}`."""
    site = site.but(places={**site.places, STUDY: str(view.copy)})
    folders = {"output": str(view.output), "checkpoint": str(view.checkpoint)}
    return Invocation(
        argv=tuple(site.reveal(fill(word, folders)) for word in invocation.argv),
        env={name: site.reveal(fill(value, folders)) for name, value in invocation.env.items()},
    )


def variables(
    surroundings: Surroundings, view: View, gpus: Sequence[Gpu], given: Mapping[str, str]
) -> dict[str, str]:
    """Nothing is inherited from the worker's own."""
    site, toolchain = surroundings.site, surroundings.toolchain
    search_path = [str(Path(toolchain.python).parent)] if toolchain.python else []
    search_path += [_in_copy(entry, site, view) for entry in site.search_path.split(os.pathsep)]
    env = {
        "PATH": os.pathsep.join(search_path),
        "HOME": str(view.home),
        "USER": (user := _user()),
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
    if toolchain.own.folders or toolchain.own.modules:
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(view.hook), env.get("PYTHONPATH")]))
    return env


def _in_copy(path: str, site: Site, view: View) -> str:
    inside = Path(path).is_relative_to(site.folder)
    return str(view.copy / Path(path).relative_to(site.folder)) if inside else path


def masks(launch: Launch, home: Home) -> list[tuple[bytes, bytes]]:
    """What is replaced in all that we keep of a job's output, in order."""
    site = launch.surroundings.site
    paths = {
        site.places.get(HOME, "/"): "~",
        os.path.realpath(site.places.get(HOME, "/")): "~",
        str(Path.home()): "~",
        str(home.root): "<scholar-home>",
        site.folder: launch.surroundings.label,
        str(launch.copy): launch.surroundings.label,
        str(launch.folder / "output"): "<output>",
        str(launch.checkpoint): "<checkpoint>",
    }
    found: dict[str, str] = {}
    for path, marker in paths.items():
        # `/root` is also the start of `val/root_mse`, so a short path must be seen to end.
        ends = [""] if path.count("/") > 1 else [] if path == "/" else list("/\n :'\"")
        found |= {path + end: marker + end for end in ends}
    found |= {value: f"<secret {name}>" for name, value in launch.secrets.items() if value}
    found |= {json.dumps(text)[1:-1]: json.dumps(marker)[1:-1] for text, marker in found.items()}
    ordered = sorted(found, key=len, reverse=True)
    return [(os.fsencode(text), found[text].encode()) for text in ordered]


def _user() -> str:
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return "user"


def _unpack(code: Tree, copy: Path, blobs: Blobs) -> None:
    """The tree may come from a stranger's bundle, so nothing in it can lead outside the copy."""
    links = {file.path: file.link for file in code.files if file.link is not None}
    folders = {""}
    for file in code.files:
        if {"", ".", ".."} & set(file.path.split("/")):
            raise _escapes(file.path)
        if (folder := file.path.rpartition("/")[0]) not in folders:
            (copy / folder).mkdir(parents=True, exist_ok=True)
            folders.add(folder)
        if file.link is None:
            blobs.copy_to(file.blob, copy / file.path)
            if file.executable:
                (copy / file.path).chmod(0o755)
    for name, target in links.items():  # Last, so that nothing is written through one.
        if os.path.lexists(copy / name):
            raise _escapes(name)
        (copy / name).symlink_to(target)
    for name in links:
        if not Path(os.path.realpath(copy / name)).is_relative_to(copy.resolve()):
            raise _escapes(name)


def _escapes(name: str) -> ScholarError:
    return ScholarError(Code.LINK_ESCAPES, f"{name} in the code snapshot leads outside it.")
