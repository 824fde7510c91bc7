"""One start of a command in plain paths, and the ways to isolate it."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from activities.portable.inspection.json_types import BlobStore, FileJson
from activities.portable.machine import GpuCard
from activities.portable.supervisor.watch import SupervisorOrder
from activities.portable.written_files import note_given
from domain.core.errors import Code, ScholarError

ATTEMPT_MARK = "SCHOLAR_ATTEMPT"
STEPS = Path("work/hook/steps")
"""Where in an attempt's folder the job's Python processes report."""
JOB_FOLDERS_ROOT = Path("/.scholar")
"""Where a sandbox or a container shows a job's own folders."""


class Grant(NamedTuple):
    """Something outside the snapshot that a job uses."""

    place: Path
    """Where the job looks for it, if it were running in the study folder."""
    source: Path
    writable: bool = False
    relative: bool = False
    """Whether the job finds it from its working directory."""


class JobPaths(NamedTuple):
    """The paths of a job's folders, as the job sees them."""

    copy: Path
    output: Path
    checkpoint: Path
    hook: Path
    home: Path


@dataclass(frozen=True)
class ProcessCommand:
    argv: Sequence[str]
    env: Mapping[str, str]
    cwd: Path
    secrets: Mapping[str, str] = field(default_factory=dict)
    wrapped: bool = False
    container: Sequence[str] | None = None
    """The command of the container engine, then the container's name."""

    def order(self, layout: "AttemptLayout", mark: str) -> SupervisorOrder:
        """The supervisor's order for this command. The caller adds timeouts and log settings."""
        order = SupervisorOrder()
        order.folder, order.cwd, order.argv = str(layout.folder), str(self.cwd), list(self.argv)
        order.env = {**self.env, **self.secrets, ATTEMPT_MARK: mark}
        order.wrapped, order.container = self.wrapped, list(self.container or ())
        order.memory = None if self.container else layout.memory
        order.copy = str(layout.copy)
        order.absent = None if layout.absent is None else list(layout.absent)
        order.data = list(layout.observed_data)
        return order


@dataclass(frozen=True)
class AttemptLayout:
    folder: Path
    checkpoint: Path
    study: Path
    home: Path
    has_home: bool
    grants: Sequence[Grant]
    hidden: Sequence[Path]
    network: bool
    memory: int | None
    shared_memory: int | None
    images: Sequence[str]
    modified: Mapping[str, tuple[str, int]] = field(default_factory=dict)
    """Each file's short hash and modification time, as in `FolderFacts`."""
    absent: Sequence[str] | None = None
    """The paths that the copy lacks, if the job is to be observed."""
    observed_data: Sequence[str] = ()
    """The data folders to observe with the copy."""

    @property
    def work(self) -> Path:
        return self.folder / "work"

    @property
    def copy(self) -> Path:
        return self.work / "root" / str(self.study).lstrip("/")

    @property
    def restrictions(self) -> tuple[str, ...]:
        """What both a sandbox and a container deny the job, in a manifest's words."""
        network = () if self.network else ("no network",)
        return (*network, "no capabilities", "no home folder", "no other processes")

    def make(self, code: Sequence[FileJson], blobs: BlobStore, hook: str | None) -> None:
        for folder in (self.copy, self.folder / "output", self.checkpoint):
            folder.mkdir(parents=True, exist_ok=True)
        for grant in self.grants:
            if grant.writable and not grant.source.exists():
                try:
                    grant.source.mkdir(parents=True, exist_ok=True)
                except (PermissionError, FileExistsError, NotADirectoryError) as error:
                    raise ScholarError(
                        Code.FILE_UNUSABLE,
                        f"the mount {grant.source.name} does not exist and cannot be made: "
                        f"{error.strerror}. Correct `mounts` in study.toml.",
                    ) from None
        unpack(code, self.copy, blobs)
        self._set_times(code)
        places = (*(grant.place for grant in self.grants), *self.hidden)
        foreign = (str(p.relative_to(self.study)) for p in places if self.study in p.parents)
        note_given(self.folder, self.copy, (file["path"] for file in code), foreign)
        if hook:
            (self.folder / STEPS).mkdir(parents=True)
            (self.work / "hook/sitecustomize.py").write_text(hook, "utf-8")

    def _set_times(self, code: Iterable[FileJson]) -> None:
        """Sets the copy's file times. Those with none share one, so that none looks out of date."""
        now = time.time_ns()
        for file in (file for file in code if "link" not in file):
            known = self.modified.get(file["path"])
            then = known[1] * 1000 if known and file["sha256"].startswith(known[0]) else now
            os.utime(self.copy / file["path"], ns=(now, then))


class Isolation(Protocol):
    """One way to run a command on the machine that this code is on."""

    def view(self, layout: AttemptLayout) -> JobPaths: ...

    def enforces(self, layout: AttemptLayout) -> tuple[str, ...]: ...

    def prove(self) -> None:
        """Raises RUNNER_UNAVAILABLE unless it works here."""

    def wrap(
        self, layout: AttemptLayout, command: ProcessCommand, gpus: Sequence[GpuCard]
    ) -> ProcessCommand:
        """Puts the job's grants in place, and returns the command, with an absolute program."""


def unpack(code: Iterable[FileJson], copy: Path, blobs: BlobStore) -> None:
    """Writes a tree into `copy`. It may be a stranger's, so nothing in it may lead outside."""
    links, folders = {}, {""}
    for file in code:
        path = file["path"]
        if {"", ".", ".."} & set(path.split("/")):
            raise _escapes(path)
        if (folder := path.rpartition("/")[0]) not in folders:
            (copy / folder).mkdir(parents=True, exist_ok=True)
            folders.add(folder)
        if "link" in file:
            links[path] = file["link"]
        else:
            blobs.copy_to(file, copy / path)
            if file.get("executable"):
                (copy / path).chmod(0o755)
    for name, target in links.items():  # Last, so that nothing is written through one.
        if os.path.lexists(copy / name):
            raise _escapes(name)
        (copy / name).symlink_to(target)
    for name in links:
        if not Path(os.path.realpath(copy / name)).is_relative_to(copy.resolve()):
            raise _escapes(name)


def _escapes(name: str) -> ScholarError:
    return ScholarError(Code.LINK_ESCAPES, f"{name} in the code snapshot leads outside it.")
