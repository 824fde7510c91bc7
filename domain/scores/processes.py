"""Judges the Python processes of a job whose own exit status was 0.

A wrapper such as `python train.py | tee log` or `... || true` hides how they ended.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from domain.scores.readings import Doubt

_FLUSH_FAILED = 120


@dataclass(frozen=True, eq=False)
class ReportedProcess:
    """One Python process of a job, as it reported itself."""

    argv: Sequence[str]
    began: float
    is_nested: bool
    """Whether another Python process of the job started it, and so could see how it ended."""
    is_worker: bool
    """Whether it is a fork or a `multiprocessing` worker, which `reaped_with` judges."""
    is_own: bool
    """Whether its script is one of the study's files."""
    ended: float | None = None
    """None if it was killed."""
    error: str | None = None
    """The type of the exception that ended it."""
    status: int | None = None
    lines: Sequence[str] = ()
    """The last that it printed of those that may hold a score."""
    printed_at: float = 0
    """When it printed the last of them."""
    reaped_with: int | None = None
    """The failing status that its parent saw, negative for a signal. None if the parent sent it."""
    crashed_thread_lines: Sequence[str] = ()
    """Those of its `lines` that a thread printed before that thread crashed."""

    @property
    def script(self) -> str:
        return PurePosixPath(self.argv[0]).name

    @property
    def is_cut_off(self) -> bool:
        return self.error == "BrokenPipeError"

    @property
    def failure(self) -> str | None:
        """How it failed. The status of a tool such as pytest is its finding, and no failure."""
        if self.is_worker or self.is_cut_off:
            return None
        if self.ended is None:
            return "was killed before its end, as happens when memory runs out"
        if self.error:
            return f"crashed with {self.error}"
        if self.status and self.status != _FLUSH_FAILED and (self.is_own or self.script == "-c"):
            return f"ended with exit status {self.status}"
        return None

    @property
    def worker_failure(self) -> str | None:
        """How this child process of a job failed. Being ended by its parent is no failure."""
        if not (self.is_worker and self.reaped_with):
            return None
        if self.reaped_with < 0:
            return f"was killed by signal {-self.reaped_with}"
        return f"ended with exit status {self.reaped_with}"

    def was_given(self, arguments: Sequence[str]) -> bool:
        return _words(arguments) <= _words(self.argv[1:])


def hidden_failure(
    steps: Sequence[ReportedProcess], scorers: Sequence[ReportedProcess], arguments: Sequence[str]
) -> ReportedProcess | None:
    """The failed step that voids the run, if there is one.

    That is one that printed a score, or that the wrapper gave the job's seed and arm (`arguments`),
    or a script of the study where no step ended well.
    """
    is_alone = all(step.failure for step in steps if step.is_own and not step.is_worker)
    for step in _unmended(steps):
        # The same script with other arguments may be a second try, or the next stage.
        if any(_follows(other, step) for other in scorers):
            continue
        if step in scorers:
            return step
        if step.is_nested:
            continue
        # A helper in the background is killed too, when the wrapper is done with it.
        if step.was_given(arguments) and (step.ended or (is_alone and not scorers)):
            return step
        if step.is_own and step.ended and is_alone and not scorers:
            return step
    return None


def process_doubts(
    steps: Sequence[ReportedProcess], scorers: Sequence[ReportedProcess], arguments: Sequence[str]
) -> Iterator[Doubt]:
    """The doubts that failed processes cast on a run that has no `hidden_failure`."""
    if any(step.worker_failure for step in steps):
        yield "step"
    for step in _unmended(steps):
        is_stage = step.is_own and step.ended and not step.is_nested
        if is_stage or step in scorers or step.was_given(arguments):
            yield "step"
    if any(step.is_cut_off for step in scorers):
        yield "pipe"


def _unmended(steps: Sequence[ReportedProcess]) -> Iterator[ReportedProcess]:
    """The failed steps that the job did not repeat with success."""
    last = {tuple(step.argv): step for step in steps if not (step.is_worker or step.failure)}
    for step in (step for step in steps if step.failure):
        again = last.get(tuple(step.argv))
        # A launcher may kill the other ranks once the first has finished.
        is_spare_rank = step.is_nested and step.ended is None
        if not (again and (is_spare_rank or _follows(again, step))):
            yield step


def _follows(later: ReportedProcess, step: ReportedProcess) -> bool:
    """Whether `later` ran the script of `step` once that had ended, and ended well."""
    if later.is_worker or later.failure or later.script != step.script:
        return False
    return later.began > (step.ended or step.began)


def _words(arguments: Sequence[str]) -> set[str]:
    return {word for argument in arguments for word in re.split(r"[=\s]", argument) if word}
