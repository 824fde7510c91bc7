"""The names, inputs and results of the activities: all that a workflow knows of them.

These shapes are in stored histories, so a field added later needs a default. Other users of the
machine can read those histories, so a field holds only ids, names, states and numbers.
"""

from typing import Literal

from domain.errors import Code
from domain.next_action import NextAction
from domain.signatures import Signed
from domain.states import State, Step
from domain.values import Blob, Value

COMMIT_ORDER = "commit_order"
READ_PROJECT = "read_project"
READ_PACE = "read_pace"
TAKE_STEP = "take_step"
RUN_JOB = "run_job"
REPORT_FAULT = "report_fault"
ADVANCE_ASSIGNMENT = "advance_assignment"
END_ASSIGNMENT = "end_assignment"
ASK_MODEL = "ask_model"
USE_TOOL = "use_tool"
RUN_CHECKS = "run_checks"
ABORT_CHECKS = "abort_checks"


class Pace(Value):
    """The settings that order a workflow's work, in seconds and counts."""

    heartbeat_timeout: float
    step_timeout: float
    watch_slice: float
    attempts: int
    history_length: int


class ProjectRef(Value):
    project: str


class Wake(Value):
    revision: int
    """The workflow reads the log again unless it has already seen this much of it."""


class JobRef(Value):
    project: str
    job: str


class Delivered(Value):
    """A message as it reached the project's workflow. Nothing in it is trusted yet."""

    project: str
    signed: Signed | None = None
    """None if the message has not even the shape of a signed one."""
    gate_only: bool = False


class Failure(Value):
    """An error as it passes through a workflow."""

    code: Code
    message: str
    """In fixed words that quote nobody."""
    stored: Blob | None = None
    """The error's own message, which may quote a plan, a log or a model."""


class Receipt(Value):
    """The answer to an order: the stream's revision after it, or why it was refused."""

    revision: int | None = None
    refusal: Failure | None = None


class Route(Value):
    """To the hosts of one queue, or to one host."""

    queue: str
    """What follows the name of the workflow's own task queue."""
    patience: float
    """If none of them takes it within these seconds, the log is read again."""


class Outlook(Value):
    """A project as its workflow sees it."""

    name: str
    state: State
    revision: int
    epoch: int
    gate: str | None = None
    gate_kind: str | None = None
    action: NextAction
    labels: dict[str, str]
    """Of the action's jobs, by id."""
    progress: str
    pace: Pace
    outdated: tuple[str, ...] = ()
    """Assignments that are still open, and no longer wanted."""
    route: Route | None = None
    """That of the action's step."""


class StepRef(Value):
    project: str
    step: Step
    epoch: int


class JobProgress(Value):
    status: Literal["open", "over", "deferred"]
    """`deferred`: it is queued, and the project cannot start it for now."""
    note: str = ""
    route: Route | None = None
    """Where it goes on. With none, on the workflow's own task queue."""


class Fault(Value):
    project: str
    problem: Failure
    step: StepRef | None = None


class AssignmentRef(Value):
    scope: str
    """The id of a project, or of an errand."""
    assignment: str


class AssignmentEnding(Value):
    ref: AssignmentRef
    problem: Failure | None = None


class Wave(Value):
    """The agents whose answers an assignment needs next."""

    agents: tuple[str, ...] = ()
    labels: dict[str, str] = {}
    concurrency: int = 1
    eager: bool = False
    """Whether one answer can let more work start, before the others are in."""


class AgentRef(Value):
    scope: str
    agent: str


class Move(Value):
    kind: Literal["ask", "tool", "delegate", "wait", "over"]
    note: str = ""
    """The tool's name, the subagent's id, or the code of what is waited out."""
    seconds: float = 0


class CheckRef(Value):
    repository: str
    run: int


class CheckFault(Value):
    ref: CheckRef
    problem: Failure
