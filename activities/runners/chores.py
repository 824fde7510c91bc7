"""A chore is one command that the job machinery runs, though it is no job of a contract.

    chore = Chore(folder, ("make", "test"), tree, Surroundings.of(design, site), timeout=600)
    ending = installation.chores.finish(chore, is_wanted)
    ...  # Record `ending`, and read what is needed from `ending.copy`.
    installation.chores.tidy(chore.folder)

It always runs in the sandbox, with no secret, and its words and variables arrive as they are.
`Surroundings.of` gives it an experiment's environment, `env`, data, mounts, network, GPUs and
memory. `Surroundings.plain` gives it a PATH and folders to read.

A chore is known by its folder alone. Every method of `Chores` is synchronous, and any process can
call it again at any time:

start(chore)              starts it unless it ever was; False while the machine has no free slot
finish(chore, is_wanted)  starts it, or attaches again, and waits for its `Ending`
ending(chore)             the `Ending`, or None if it has none yet
look(folder)              ABSENT, RUNNING, ENDED, or LOST with the machine
log(folder, offset)       what it has printed so far, masked and capped as a job's log is
cancel(folder)            asks for the end of all its processes; it never starts after that
tidy(folder)              removes the copy of the code; the log and the ending stay

A command that fails is an `Ending`. A sandbox that cannot run is a `ScholarError`.
"""

import math
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Literal

from activities.runners.attempts import Runner
from activities.runners.folders import (
    Presence,
    look,
    look_after,
    read_result,
    read_started,
    remove_tree,
    start_lock,
)
from activities.runners.launches import Launch, filled, grants, variables
from activities.runners.layouts import Command, View
from activities.runners.settings import Gpu, JobSettings
from activities.runners.surroundings import Surroundings
from domain.errors import Code, ScholarError
from domain.values import Blob, Tree
from outbox.blobs import Blobs
from outbox.disk import reporting_full_disk

__all__ = ["Chore", "Chores", "Ending", "Presence", "Surroundings"]

_GLANCE = 0.2


@dataclass(frozen=True)
class Chore:
    folder: Path
    """Its own. Derive it from the log, so that a retry finds the same one."""
    argv: Sequence[str]
    """The first word is looked for on the sandbox's PATH."""
    code: Blob
    """A `Tree`."""
    surroundings: Surroundings
    timeout: float
    """Seconds, not counting the wait for a slot."""
    cwd: str = ""
    """A folder of the code."""
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Ending:
    reason: Literal["exit", "timeout", "memory", "cancel", "disk", "lost"]
    """`lost` once it has been lost with the machine `jobs.attempts` times."""
    status: int | None
    """As a shell reports it: 128 plus the number of a signal. None if it never ran to an end."""
    started_at: datetime
    seconds: float
    log: Blob
    copy: Path | None
    """The code as the command left it. None once tidied, or if it never started."""
    isolation: tuple[str, ...]

    @property
    def succeeded(self) -> bool:
        return self.reason == "exit" and self.status == 0


def granted_places(surroundings: Surroundings) -> set[str]:
    """The paths in the code that data, mounts or an environment take. The sandbox leaves an empty
    file, an empty folder or a link at each in the copy, so a snapshot must leave them out."""
    study = Path(surroundings.site.folder)
    places = (path for grant in grants(surroundings) for path in (grant.place, grant.source))
    found = set()
    for place in places:
        found |= {place, Path(os.path.realpath(place)), *filter(Path.is_symlink, place.parents)}
    return {str(path.relative_to(study)) for path in found if study in path.parents}


class _Try(Launch):
    def __init__(self, chore: Chore, folder: Path) -> None:
        self._chore, self.folder, self.code, self.secrets = chore, folder, chore.code, {}
        self.checkpoint = self.work / "checkpoint"

    @cached_property
    def surroundings(self) -> Surroundings:
        return replace(self._chore.surroundings, runner="sandbox")

    @property
    def timeout(self) -> float:
        return self._chore.timeout

    def command(self, view: View, gpus: Sequence[Gpu]) -> Command:
        chore, given = self._chore, {}
        if design := self.surroundings.design:
            # Those of a job of the first arm, on a seed that no formal run has.
            arm, seed = design.arms[0].name, next(n for n in count() if n not in design.seeds)
            job = design.invocation(design.conditions[0].label, arm, seed)
            given = filled(job, self.surroundings.site, view).env
            given |= {"SCHOLAR_SEED": str(seed), "SCHOLAR_ARM": arm}
        env = variables(self.surroundings, view, gpus, {**given, **chore.variables})
        return Command(chore.argv, env, view.copy / chore.cwd)


class Chores:
    def __init__(self, runner: Runner, blobs: Blobs, settings: JobSettings) -> None:
        self._runner, self._blobs, self._settings = runner, blobs, settings
        self._is_proven = False

    def start(self, chore: Chore) -> bool:
        """One that was lost starts afresh, from a new copy, until `jobs.attempts` are used."""
        with reporting_full_disk(), start_lock(chore.folder):
            number, folder = _latest(chore.folder)
            if look(folder) is Presence.LOST and number < self._settings.attempts:
                self._runner.clear_lost(folder)
                self._discard(folder)
                folder = _attempt(chore.folder, number + 1)
            if look(folder) is not Presence.ABSENT:
                return True
            launch = _Try(chore, folder)
            if (slot := self._runner.reserve(launch.surroundings)) is None:
                return False
            try:
                self._check(chore, launch)
                self._runner.start(launch, slot)
            finally:
                slot.release()
            return True

    def finish(self, chore: Chore, is_wanted: Callable[[], bool] = lambda: True) -> Ending:
        """If `is_wanted` raises, the chore runs on, and a later call attaches to it again."""
        while (ending := self.ending(chore)) is None:
            if not is_wanted():
                self.cancel(chore.folder)
            elif self.look(chore.folder) is not Presence.RUNNING and not self.start(chore):
                time.sleep(_GLANCE)
            look_after(_latest(chore.folder)[1], _GLANCE)
        return ending

    def ending(self, chore: Chore) -> Ending | None:
        number, folder = _latest(chore.folder)
        presence, started = look(folder), read_started(folder)
        if presence is Presence.ENDED:
            result = read_result(folder)
            began, seconds = result.started, result.ended - result.started
        elif presence is Presence.LOST and number >= self._settings.attempts:
            result = None
            began, seconds = started.at if started else 0.0, self._runner.clear_lost(folder)
        else:
            return None
        copy, status = _Try(chore, folder).copy, result.status if result else None
        return Ending(
            reason=result.reason if result else "lost",
            status=128 - status if status and status < 0 else status,
            started_at=datetime.fromtimestamp(began, UTC),
            seconds=seconds,
            log=self._blobs.put(self.log(chore.folder)),
            copy=copy if (folder / "started").exists() and copy.is_dir() else None,
            isolation=started.isolation if started else (),
        )

    def look(self, folder: Path) -> Presence:
        return look(_latest(folder)[1])

    def log(self, folder: Path, offset: int = 0, size: int = -1) -> bytes:
        with suppress(FileNotFoundError), (_latest(folder)[1] / "log").open("rb") as log:
            log.seek(offset)
            return log.read(size)
        return b""

    def cancel(self, folder: Path) -> None:
        with reporting_full_disk(), start_lock(folder):
            self._runner.cancel(_latest(folder)[1])

    def tidy(self, folder: Path) -> None:
        """Does nothing while it runs."""
        if self.look(folder) in (Presence.ENDED, Presence.LOST):
            self._discard(_latest(folder)[1])

    def _discard(self, attempt: Path) -> None:
        self._runner.tidy(attempt)
        remove_tree(attempt / "output")

    def _check(self, chore: Chore, launch: Launch) -> None:
        words = (*chore.argv, *chore.variables, *chore.variables.values())
        if not (chore.argv and all(map(_can_be_passed, words))):
            raise _refused("a command must be text, without a NUL character")
        if not all(name and "=" not in name for name in chore.variables):
            raise _refused("a variable's name cannot be empty or hold `=`")
        if not 0 < chore.timeout < math.inf:
            raise _refused("a command's timeout must be more than 0 seconds")
        if (cwd := PurePosixPath(chore.cwd)) != PurePosixPath():
            files = self._blobs.read_value(chore.code, Tree).files
            if not any(file.path.startswith(f"{cwd}/") for file in files):
                raise _refused(f"a command cannot start in {chore.cwd!r:.200}: no file is in it")
        if not self._is_proven:
            self._runner.prove(launch.surroundings)
            self._is_proven = True


def _attempt(folder: Path, number: int) -> Path:
    return folder / f"attempt-{number}"


def _latest(folder: Path) -> tuple[int, Path]:
    number = next(n for n in count(1) if not _attempt(folder, n + 1).exists())
    return number, _attempt(folder, number)


def _can_be_passed(word: str) -> bool:
    with suppress(UnicodeError):
        return b"\0" not in os.fsencode(word)
    return False


def _refused(reason: str) -> ScholarError:
    return ScholarError(Code.INVALID_REQUEST, f"{reason}.")
