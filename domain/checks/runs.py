"""The event stream of a repository's check runs. Repeating a command changes nothing."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, assert_never

from domain.checks.receipts import Outcome
from domain.core.errors import Code, ScholarError
from domain.core.log import Aggregate, Context, Event
from domain.core.values import Blob, Problem, Sha256, Value

EndStatus = Literal[Outcome, "blocked", "aborted"]
"""How a task ended: `blocked` if one it needs did not pass, `aborted` if the machine failed it."""
Status = Literal["queued", "running", EndStatus]


class PlannedTask(Value):
    task: str
    needs: tuple[str, ...] = ()


class TaskResult(Value):
    status: EndStatus
    receipt: Blob | None = None
    log: Blob | None = None
    products: Blob | None = None
    """The `Tree` of the files that it added, if another task needs them."""
    problem: Problem | None = None


class CheckRequest(Value):
    key: str
    """An idempotency key: requests with the same key get the same run."""
    order: Blob
    source: Sha256
    steps: tuple[PlannedTask, ...]
    attended: bool = False
    """Whether the caller runs the tasks itself, in place of a workflow."""


class QueueRun(Value):
    request: CheckRequest


class ResumeRun(Value):
    """Queues again what was cancelled or aborted."""

    run: int


class StartTask(Value):
    run: int
    task: str
    attempt: int


class EndTask(StartTask):
    result: TaskResult


class CancelRun(Value):
    run: int


class AbortRun(Value):
    run: int
    problem: Problem


class RunQueued(Event):
    request: CheckRequest
    at: datetime


class RunResumed(Event):
    run: int
    tasks: tuple[str, ...]


class TaskStarted(Event):
    run: int
    task: str


class TaskEnded(Event):
    run: int
    task: str
    result: TaskResult


class RunCancelled(Event):
    run: int


CheckCommand = QueueRun | ResumeRun | StartTask | EndTask | CancelRun | AbortRun
CheckEvent = RunQueued | RunResumed | TaskStarted | TaskEnded | RunCancelled


class TaskAttempt(PlannedTask):
    run: int
    number: int
    """The attempt's number among all attempts at its task in this repository."""
    source: Sha256
    started: bool = False
    result: TaskResult | None = None

    @property
    def status(self) -> Status:
        return self.result.status if self.result else "running" if self.started else "queued"


@dataclass(frozen=True)
class CheckRun:
    number: int
    request: CheckRequest
    queued_at: datetime
    attempts: Mapping[str, TaskAttempt]
    """The run's attempt at each task, in the plan's order."""
    cancelling: bool = False

    @property
    def open_attempts(self) -> list[TaskAttempt]:
        return [attempt for attempt in self.attempts.values() if attempt.result is None]

    def is_ready(self, attempt: TaskAttempt) -> bool:
        return all(self.attempts[task].status == "passed" for task in attempt.needs)


@dataclass(frozen=True)
class CheckedRepository:
    id: str
    runs: tuple[CheckRun, ...] = ()
    latest_run: Mapping[str, int] = field(default_factory=dict)
    """By task, the run that has its latest attempt."""

    def run(self, number: int | None = None) -> CheckRun:
        """The run with this number, by default the latest."""
        if not self.runs:
            raise ScholarError(Code.NOT_FOUND, "no check has run here. Use `scholar check run`.")
        if number is not None and not 1 <= number <= len(self.runs):
            raise ScholarError(
                Code.NOT_FOUND, f"there is no run {number}. The latest is {len(self.runs)}."
            )
        return self.runs[(number or 0) - 1]

    def keyed(self, key: str) -> CheckRun | None:
        return next((run for run in reversed(self.runs) if run.request.key == key), None)

    def latest(self, task: str) -> TaskAttempt | None:
        number = self.latest_run.get(task)
        return self.run(number).attempts[task] if number else None

    def answering(self, request: CheckRequest) -> CheckRun | None:
        """The run with this key, or else the latest if it is doing just what is asked."""
        last = self.runs[-1] if self.runs and not request.attended else None
        is_same = last and last.request.but(key=request.key) == request
        is_live = last and last.open_attempts and not last.cancelling
        return self.keyed(request.key) or (last if is_same and is_live else None)


def decide(r: CheckedRepository, command: CheckCommand, context: Context) -> list[CheckEvent]:
    if isinstance(command, QueueRun):
        is_known = r.answering(command.request)
        return [] if is_known else [RunQueued(request=command.request, at=context.now)]
    run = r.run(command.run)
    match command:
        case ResumeRun():
            by = {task: attempt.status for task, attempt in run.attempts.items()}
            cut_short = {"cancelled", "aborted"} & set(by.values())
            again = _without_failed(run, [t for t in by if by[t] not in ("passed", "failed")])
            is_due = not run.open_attempts and cut_short and again
            return [RunResumed(run=run.number, tasks=again)] if is_due else []
        case StartTask(task=task):
            attempt = run.attempts[task]
            if attempt.result or attempt.number != command.attempt:
                return []
            if isinstance(command, EndTask):
                return list(_end(run, task, command.result))
            return [] if attempt.started else [TaskStarted(run=run.number, task=task)]
        case CancelRun():
            is_moot = run.cancelling or not run.open_attempts
            return [] if is_moot else [RunCancelled(run=run.number)]
        case AbortRun():
            result = TaskResult(status="aborted", problem=command.problem)
            return [
                TaskEnded(run=run.number, task=a.task, result=result) for a in run.open_attempts
            ]
        case _:
            assert_never(command)


def _without_failed(run: CheckRun, tasks: list[str]) -> tuple[str, ...]:
    """Those of the tasks that can still run, since nothing that they need has failed."""
    able = {task for task, attempt in run.attempts.items() if attempt.status == "passed"}
    for task in tasks:
        able.update([task] if able.issuperset(run.attempts[task].needs) else [])
    return tuple(task for task in tasks if task in able)


def _end(run: CheckRun, task: str, result: TaskResult) -> Iterator[CheckEvent]:
    yield TaskEnded(run=run.number, task=task, result=result)
    stopped = set() if result.status == "passed" else {task}
    problem = Problem(code=Code.WRONG_STATE, message=f"it needs {task}, which did not pass.")
    for attempt in run.open_attempts:
        if attempt.task != task and stopped.intersection(attempt.needs):
            stopped.add(attempt.task)
            blocked = TaskResult(status="blocked", problem=problem)
            yield TaskEnded(run=run.number, task=attempt.task, result=blocked)


def evolve(r: CheckedRepository, event: CheckEvent) -> CheckedRepository:
    match event:
        case RunQueued(request=request):
            run = CheckRun(len(r.runs) + 1, request, event.at, {})
            return _with_queued(replace(r, runs=(*r.runs, run)), run, request.steps)
        case RunResumed():
            run = replace(r.run(event.run), cancelling=False)
            return _with_queued(
                r, run, tuple(s for s in run.request.steps if s.task in event.tasks)
            )
        case TaskStarted():
            return _with_task(r, event.run, event.task, started=True)
        case TaskEnded():
            return _with_task(r, event.run, event.task, result=event.result)
        case RunCancelled():
            return _with_run(r, replace(r.run(event.run), cancelling=True))
        case _:
            assert_never(event)


def _with_queued(
    r: CheckedRepository, run: CheckRun, steps: tuple[PlannedTask, ...]
) -> CheckedRepository:
    attempts = dict(run.attempts)
    for step in steps:
        number = 1 + (before.number if (before := r.latest(step.task)) else 0)
        attempts[step.task] = TaskAttempt(
            **dict(step), run=run.number, number=number, source=run.request.source
        )
    latest = {**r.latest_run, **{step.task: run.number for step in steps}}
    return replace(_with_run(r, replace(run, attempts=attempts)), latest_run=latest)


def _with_task(
    r: CheckedRepository, number: int, task: str, **changes: object
) -> CheckedRepository:
    run = r.run(number)
    attempt = run.attempts[task].but(**changes)
    return _with_run(r, replace(run, attempts={**run.attempts, task: attempt}))


def _with_run(r: CheckedRepository, run: CheckRun) -> CheckedRepository:
    return replace(r, runs=(*r.runs[: run.number - 1], run, *r.runs[run.number :]))


CHECKS: Aggregate[CheckedRepository, CheckCommand] = Aggregate(
    prefix="checks", events=CheckEvent, initial=CheckedRepository, decide=decide, evolve=evolve
)
