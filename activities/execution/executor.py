"""What every runner must do. `runner.EXECUTORS` lists the implementations."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

from activities.execution.attempts import Attempt
from activities.execution.environments import ExecutionEnvironment
from activities.execution.folders import AttemptState, LostAttempt
from activities.execution.launches import Launch
from activities.execution.local.sandbox import Sandbox
from activities.execution.local.slots import Slot
from activities.portable.home import Home
from activities.portable.isolation.layouts import Isolation
from activities.portable.isolation.process import NoIsolation
from activities.portable.slurm.messages import AttemptReport
from activities.settings.jobs import JobSettings
from activities.settings.programs import ProgramSettings
from activities.settings.slurm import Runners
from domain.study.plans import Design
from outbox.blobs import Blobs


@dataclass(frozen=True)
class ExecutorContext:
    """The home, blobs and settings from which each executor is made."""

    home: Home
    blobs: Blobs
    jobs: JobSettings
    programs: ProgramSettings
    clusters: Runners

    @cached_property
    def sandbox(self) -> Sandbox:
        return Sandbox(self.home, self.jobs, self.programs)

    @cached_property
    def isolations(self) -> Mapping[str, Isolation]:
        """The ways to confine a command. Each is also the name of a runner on this machine."""
        return {
            "sandbox": self.sandbox,
            "process": NoIsolation(),
            "container": self.jobs.container(self.home.root),
        }


class Executor(Protocol):
    """Runs attempts in one kind of place, such as this machine or a Slurm cluster.

    It keeps all state in the attempt's folder (see `folders`), so any process can take up where
    another was killed. Each method may be called again, and raises only `ScholarError`.
    """

    def holds(self, folder: Path) -> bool:
        """Whether the attempt in this folder is one of this executor's."""

    def preflight(self, trial: Attempt) -> Iterable[str]:
        """Tries all that the job needs, short of running it, and says what was checked."""

    def reserve(self, needs: Design | ExecutionEnvironment) -> Slot | None:
        """Takes a place for one start, or returns None at once if there is no room."""

    def start(self, launch: Launch, slot: Slot, lock: int) -> None:
        """Starts an attempt that is ABSENT. `lock` is the open descriptor of its start lock."""

    async def wait(self, folder: Path, timeout: float) -> AttemptState:
        """Returns as soon as the attempt is not RUNNING, or after `timeout` seconds."""

    def cancel(self, folder: Path) -> None:
        """Asks the attempt to end, and does not wait for that."""

    def clear_lost(self, folder: Path) -> LostAttempt:
        """Ends what is left of a LOST attempt, and says how long it is known to have run."""

    def report(self, attempt: Attempt) -> AttemptReport:
        """The outputs, hardware and isolation of an attempt that has ENDED."""

    def free(
        self, attempts: Mapping[Path, bool], least: int, dry_run: bool
    ) -> Iterator[tuple[Path, str, int]]:
        """Removes the files of `least` bytes or more that these attempts left on other machines.

        Each attempt's folder maps to whether its checkpoint may go too. Yields the attempt's
        folder, the file's name and its size.
        """
