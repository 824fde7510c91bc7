"""Starts, follows, ends and collects attempts. Any process can take up where another left off."""

import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from activities.execution import preflight, results
from activities.execution.attempts import Attempt
from activities.execution.environments import ExecutionEnvironment
from activities.execution.executor import Executor, ExecutorContext
from activities.execution.folders import (
    AttemptState,
    LostAttempt,
    ProcessResult,
    attempt_state,
    read_started,
    remove_tree,
    start_lock,
)
from activities.execution.launches import Launch
from activities.execution.local.executor import LocalExecutor
from activities.execution.local.slots import Slot
from activities.execution.slurm.executor import SlurmExecutor
from activities.portable.home import Home
from activities.settings.jobs import JobSettings
from activities.settings.programs import ProgramSettings
from activities.settings.slurm import Runners, no_such_runner
from domain.core.values import Blob, canonical_json
from domain.study.plans import SLURM, Design
from domain.study.runs import Run
from domain.study.sites import Site
from outbox.blobs import Blobs
from outbox.disk import reporting_full_disk, write_atomically

EXECUTORS: dict[str, Callable[[ExecutorContext], Executor]] = {
    SLURM: SlurmExecutor,
}
"""The runners that are not on this machine, by the name that `runner` has in a plan."""


class Runner:
    """Hands each call to the `Executor` that the plan names, or that holds the attempt."""

    def __init__(
        self,
        home: Home,
        blobs: Blobs,
        job_settings: JobSettings,
        program_settings: ProgramSettings,
        runners: Runners | None = None,
    ) -> None:
        self._context = context = ExecutorContext(
            home, blobs, job_settings, program_settings, runners or {}
        )
        self._executors = {name: make(context) for name, make in EXECUTORS.items()}
        self._executors |= dict.fromkeys(context.isolations, LocalExecutor(context))

    def preflight(
        self, design: Design, code: Blob, site: Site, secrets: Mapping[str, str]
    ) -> tuple[str, ...]:
        executor = self._named(design.runner)
        folder = self._context.home.run / "preflights" / uuid.uuid4().hex
        first = (design.conditions[0].label, design.arms[0].name, design.seeds[0])
        trial = Attempt(folder, folder / "checkpoint", design, code, site, *first, secrets)
        return (*preflight.check_secrets(trial, self._context.blobs), *executor.preflight(trial))

    def prove(self, environment: ExecutionEnvironment) -> None:
        """Raises RUNNER_UNAVAILABLE unless the environment's isolation works on this machine."""
        self._context.isolations[environment.runner].prove()

    def reserve(self, needs: Design | ExecutionEnvironment) -> Slot | None:
        return self._named(needs.runner).reserve(needs)

    def start(self, launch: Launch, slot: Slot) -> None:
        """Starts the attempt unless it ever was. The slot is used up either way."""
        needs = launch.design if isinstance(launch, Attempt) else launch.environment
        try:
            with reporting_full_disk(), start_lock(launch.folder) as lock:
                if attempt_state(launch.folder) is AttemptState.ABSENT:
                    self._named(needs.runner).start(launch, slot, lock)
        finally:
            slot.release()

    async def wait(self, folder: Path, timeout: float) -> AttemptState:
        return await self._holder(folder).wait(folder, timeout)

    def cancel(self, folder: Path) -> None:
        """Asks the attempt to end. One that was never started, or is lost, ends at once."""
        with reporting_full_disk(), start_lock(folder):
            if attempt_state(folder) in (AttemptState.ABSENT, AttemptState.RUNNING):
                self._holder(folder).cancel(folder)
            if attempt_state(folder) in (AttemptState.ABSENT, AttemptState.LOST):
                seconds = self.clear_lost(folder).seconds
                began = started.at if (started := read_started(folder)) else time.time()
                (folder / "log").touch()
                result = ProcessResult(started=began, ended=began + seconds, reason="cancel")
                write_atomically(folder / "result", canonical_json(result))

    def collect(self, attempt: Attempt) -> Run:
        """The `Run` of an attempt that has ENDED. Every call gives the same."""
        report, context = self._named(attempt.design.runner).report, self._context
        return results.collect(attempt, report, context.blobs, context.jobs)

    def clear_lost(self, folder: Path) -> LostAttempt:
        is_lost = attempt_state(folder) is AttemptState.LOST
        return self._holder(folder).clear_lost(folder) if is_lost else LostAttempt()

    def free(
        self, attempts: Mapping[Path, bool], least: int, dry_run: bool
    ) -> Iterator[tuple[Path, str, int]]:
        for executor in dict.fromkeys(self._executors.values()):
            held = {folder: goes for folder, goes in attempts.items() if executor.holds(folder)}
            yield from executor.free(held, least, dry_run)

    def tidy(self, folder: Path) -> None:
        """Removes the copy of the code and the job's scratch folders. Log and outputs stay."""
        if attempt_state(folder) is not AttemptState.RUNNING:
            remove_tree(folder / "work")

    def _named(self, runner: str) -> Executor:
        if runner not in self._executors:
            raise no_such_runner(runner)
        return self._executors[runner]

    def _holder(self, folder: Path) -> Executor:
        return next(executor for executor in self._executors.values() if executor.holds(folder))
