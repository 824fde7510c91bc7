"""The inputs and results of workflows and activities.

Other users of the machine can read Temporal's histories, so a field holds only ids, names, states,
numbers and fixed words.
"""

from typing import Literal

from domain.core.errors import Code
from domain.core.signatures import Signed
from domain.core.values import Blob, Value
from domain.process.assignments import Assignment
from domain.process.next_action import NextAction
from domain.study.states import State, Step

AgentWorkflowType = Literal["Agent", "Rollout", "Edit", "Select", "Reflect"]


class WorkflowLimits(Value):
    """The settings that a workflow needs, in seconds and counts."""

    heartbeat_timeout: float
    step_timeout: float
    watch_slice: float
    attempts: int
    history_length: int


class ProjectRef(Value):
    project: str


class Wake(Value):
    """Tells a workflow to read the log again."""

    revision: int | None = None
    """A project's workflow that has already seen this revision need not."""
    ended: tuple[str, ...] = ()
    """For a phase, assignments that are no longer wanted. For the experiment, jobs whose workflows
    have gone missing."""


class IncomingCommand(Value):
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


class CommandResult(Value):
    """The project's revision after a command, or why the command was refused."""

    revision: int | None = None
    refusal: Failure | None = None


class Route(Value):
    """Sends an activity to the lab's hosts of one queue, or to one host."""

    queue: str
    """What follows the name of the workflow's own task queue."""
    patience: float
    """If none of them takes it within these seconds, the log is read again."""


class ProjectSnapshot(Value):
    """A project as its workflows see it."""

    name: str
    state: State
    stage: str
    revision: int
    epoch: int
    gate: str | None = None
    gate_kind: str | None = None
    action: NextAction
    """Without its jobs, which may be thousands."""
    has_jobs: bool
    progress: str
    limits: WorkflowLimits
    outdated: tuple[Assignment, ...] = ()
    """Assignments that are still open, and no longer wanted."""
    route: Route | None = None
    """Where the action's step must run."""


class StepRef(Value):
    project: str
    step: Step
    epoch: int


class ProjectFailure(Value):
    """Why a project must park: a step failed, or else one of its workflows did."""

    project: str
    problem: Failure
    step: StepRef | None = None


class Dispatched(ProjectRef):
    """The jobs for which the experiment has started workflows, since the project's last change."""

    epoch: int = 0
    jobs: tuple[str, ...] = ()


class DispatchChanges(Value):
    """How the jobs that need a workflow differ from those that have one."""

    epoch: int
    to_start: dict[str, str] = {}
    """Each job's summary, by its id."""
    has_more: bool = False
    ended: tuple[str, ...] = ()
    progress: str
    limits: WorkflowLimits


class JobRef(Value):
    project: str
    job: str


class JobProgress(Value):
    """How a job, or a run of checks, stands when its activity returns."""

    status: Literal["open", "over", "deferred"]
    """`deferred`: it is queued, and the project cannot start it for now."""
    note: str = ""
    route: Route | None = None
    """Where it goes on. With none, on the workflow's own task queue."""


class AssignmentRef(Value):
    scope: str
    """The id of a project, or of a standalone task."""
    assignment: str


class AssignmentEnding(Value):
    """An assignment that stopped before it was delivered, with the failure if there was one."""

    ref: AssignmentRef
    problem: Failure | None = None


class AgentRef(Value):
    scope: str
    agent: str


class PendingAgent(Value):
    id: str
    label: str
    workflow: AgentWorkflowType = "Agent"


class PendingAgents(Value):
    """What an assignment's procedure waits for before it can go on."""

    agents: tuple[PendingAgent, ...] = ()
    concurrency: int = 1
    until: Literal["all agents", "any agent", "jobs"] = "all agents"
    details: tuple[str, ...] = ()
    """Lines on how the assignment stands. The first is its result so far."""


class AgentMove(Value):
    """What an agent's workflow must do next."""

    kind: Literal["ask", "tool", "delegate", "wait", "over"]
    note: str = ""
    """The tool's name, the subagent's id, the code of what is waited out, or how it ended."""
    seconds: float = 0


class CheckRef(Value):
    repository: str
    run: int


class CheckFailure(Value):
    ref: CheckRef
    problem: Failure
