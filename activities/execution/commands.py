"""Runs one command in the sandbox with the machinery of jobs, though it is no job of a contract.

    command = SandboxCommand(folder, ("make", "test"), tree, environment, timeout=600)
    ending = installation.commands.finish(command, is_wanted)
    ...  # Record `ending`, and read what is needed from `ending.copy`.
    installation.commands.tidy(command.folder)

It gets no secret, and its words and variables arrive as they are. It is known by its folder alone.
Every method of `SandboxCommands` is synchronous, and any process can call it again at any time:

start(command)              starts it unless it ever was; False while the machine has no free slot
finish(command, is_wanted)  starts it, or attaches again, and waits for its `CommandEnding`
ending(command)             the `CommandEnding`, or None if it has none yet
look(folder)                ABSENT, RUNNING, ENDED, or LOST with the machine
log(folder, offset)         what it has printed so far, masked and capped as a job's log is
cancel(folder)              asks for the end of all its processes; it never starts after that
tidy(folder)                removes the copy of the code; the log and the ending stay

A command that fails is a `CommandEnding`. A sandbox that cannot run is a `ScholarError`.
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

from activities.execution.environments import ExecutionEnvironment
from activities.execution.folders import (
    AttemptState,
    attempt_state,
    read_result,
    read_started,
    remove_tree,
    start_lock,
    wait_for_attempt,
)
from activities.execution.launches import Launch, grants, variables, with_real_paths
from activities.execution.runner import Runner
from activities.portable.isolation.layouts import JobPaths, ProcessCommand
from activities.settings.jobs import Gpu, JobSettings
from domain.core.errors import Code, ScholarError
from domain.core.values import Blob, Tree
from outbox.blobs import Blobs
from outbox.disk import reporting_full_disk

__all__ = [
    "AttemptState",
    "CommandEnding",
    "ExecutionEnvironment",
    "SandboxCommand",
    "SandboxCommands",
]

_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class SandboxCommand:
    folder: Path
    """A folder for this command alone. Derive it from the log, so that a retry finds it."""
    argv: Sequence[str]
    """The command's words. The first is looked for on the sandbox's PATH."""
    code: Blob
    """The `Tree` of the code, on a copy of which it runs."""
    environment: ExecutionEnvironment
    timeout: float
    """Seconds, not counting the wait for a slot."""
    cwd: str = ""
    """The folder of the code in which it starts."""
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class CommandEnding:
    reason: Literal["exit", "timeout", "memory", "cancel", "disk", "lost"]
    """Why it ended. It is `lost` once it has been lost with the machine `jobs.attempts` times."""
    status: int | None
    """The exit status as a shell gives it (128 + N for signal N). None if it never ended."""
    started_at: datetime
    seconds: float
    log: Blob
    copy: Path | None
    """The code as the command left it. None once tidied, or if it never started."""
    isolation: tuple[str, ...]

    @property
    def succeeded(self) -> bool:
        return self.reason == "exit" and self.status == 0


def granted_places(environment: ExecutionEnvironment) -> set[str]:
    """The paths in the code that data, mounts or an environment take. The sandbox leaves an empty
    file, an empty folder or a link at each in the copy, so a snapshot must leave them out."""
    study = Path(environment.site.folder)
    places = (path for grant in grants(environment) for path in (grant.place, grant.source))
    found = set()
    for place in places:
        found |= {place, Path(os.path.realpath(place)), *filter(Path.is_symlink, place.parents)}
    return {str(path.relative_to(study)) for path in found if study in path.parents}


class _CommandAttempt(Launch):
    def __init__(self, command: SandboxCommand, folder: Path) -> None:
        self._command, self.folder, self.code, self.secrets = command, folder, command.code, {}
        self.checkpoint = self.work / "checkpoint"

    @cached_property
    def environment(self) -> ExecutionEnvironment:
        return replace(self._command.environment, runner="sandbox")

    @property
    def timeout(self) -> float:
        return self._command.timeout

    def command(self, view: JobPaths, gpus: Sequence[Gpu]) -> ProcessCommand:
        command, given = self._command, {}
        if design := self.environment.design:
            # Those of a job of the first arm, on a seed that no formal run has.
            arm, seed = design.arms[0].name, next(n for n in count() if n not in design.seeds)
            job = design.invocation(design.conditions[0].label, arm, seed)
            given = with_real_paths(job, self.environment.site, view).env
            given |= {"SCHOLAR_SEED": str(seed), "SCHOLAR_ARM": arm}
        env = variables(self.environment, view, gpus, {**given, **command.variables})
        return ProcessCommand(command.argv, env, view.copy / command.cwd)


class SandboxCommands:
    def __init__(self, runner: Runner, blobs: Blobs, settings: JobSettings) -> None:
        self._runner, self._blobs, self._settings = runner, blobs, settings
        self._is_proven = False

    def start(self, command: SandboxCommand) -> bool:
        """Starts the command, or a lost one afresh until `jobs.attempts` are used."""
        with reporting_full_disk(), start_lock(command.folder):
            number, folder = _latest(command.folder)
            if attempt_state(folder) is AttemptState.LOST and number < self._settings.attempts:
                self._runner.clear_lost(folder)
                self._discard(folder)
                folder = _attempt(command.folder, number + 1)
            if attempt_state(folder) is not AttemptState.ABSENT:
                return True
            launch = _CommandAttempt(command, folder)
            if (slot := self._runner.reserve(launch.environment)) is None:
                return False
            try:
                self._check(command, launch)
                self._runner.start(launch, slot)
            finally:
                slot.release()
            return True

    def finish(
        self, command: SandboxCommand, is_wanted: Callable[[], bool] = lambda: True
    ) -> CommandEnding:
        """Runs the command to its end. If `is_wanted` raises, it runs on for a later call."""
        while (ending := self.ending(command)) is None:
            if not is_wanted():
                self.cancel(command.folder)
            elif self.look(command.folder) is not AttemptState.RUNNING and not self.start(command):
                time.sleep(_POLL_SECONDS)
            wait_for_attempt(_latest(command.folder)[1], _POLL_SECONDS)
        return ending

    def ending(self, command: SandboxCommand) -> CommandEnding | None:
        number, folder = _latest(command.folder)
        state, started = attempt_state(folder), read_started(folder)
        if state is AttemptState.ENDED:
            result = read_result(folder)
            began, seconds = result.started, result.ended - result.started
        elif state is AttemptState.LOST and number >= self._settings.attempts:
            result = None
            began, seconds = started.at if started else 0.0, self._runner.clear_lost(folder).seconds
        else:
            return None
        copy, status = _CommandAttempt(command, folder).copy, result.status if result else None
        return CommandEnding(
            reason=result.reason if result else "lost",
            status=128 - status if status and status < 0 else status,
            started_at=datetime.fromtimestamp(began, UTC),
            seconds=seconds,
            log=self._blobs.put(self.log(command.folder)),
            copy=copy if (folder / "started").exists() and copy.is_dir() else None,
            isolation=started.isolation if started else (),
        )

    def look(self, folder: Path) -> AttemptState:
        return attempt_state(_latest(folder)[1])

    def log(self, folder: Path, offset: int = 0, size: int = -1) -> bytes:
        with suppress(FileNotFoundError), (_latest(folder)[1] / "log").open("rb") as log:
            log.seek(offset)
            return log.read(size)
        return b""

    def cancel(self, folder: Path) -> None:
        with reporting_full_disk(), start_lock(folder):
            self._runner.cancel(_latest(folder)[1])

    def tidy(self, folder: Path) -> None:
        """Removes the command's copy of the code and its outputs, unless it is still running."""
        if self.look(folder) in (AttemptState.ENDED, AttemptState.LOST):
            self._discard(_latest(folder)[1])

    def _discard(self, attempt: Path) -> None:
        self._runner.tidy(attempt)
        remove_tree(attempt / "output")

    def _check(self, command: SandboxCommand, launch: Launch) -> None:
        words = (*command.argv, *command.variables, *command.variables.values())
        if not (command.argv and all(map(_can_be_passed, words))):
            raise _refused("a command must be text, without a NUL character")
        if not all(name and "=" not in name for name in command.variables):
            raise _refused("a variable's name cannot be empty or hold `=`")
        if not 0 < command.timeout < math.inf:
            raise _refused("a command's timeout must be more than 0 seconds")
        if (cwd := PurePosixPath(command.cwd)) != PurePosixPath():
            files = self._blobs.read_value(command.code, Tree).files
            if not any(file.path.startswith(f"{cwd}/") for file in files):
                raise _refused(f"a command cannot start in {command.cwd!r:.200}: no file is in it")
        if not self._is_proven:
            self._runner.prove(launch.environment)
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
