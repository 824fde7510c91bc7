"""What workers, and whoever requests a standalone task, ask of a session."""

from domain.core.spending import Charge, Limits, Usage
from domain.core.values import Blob, Problem, Value
from domain.sessions import events as e
from domain.sessions.agents import AgentSpec, Message, Reservation, Status
from domain.sessions.hosts import HostAct
from domain.sessions.standalone import StandaloneTask


class RequestTask(Value):
    """Requests a standalone task. Repeating it resumes one that failed or was cancelled.

    A task that is running takes the new limits.
    """

    standalone: StandaloneTask
    awaits: Problem | None = None
    """Why the task must not start until a person requests it too."""


class OpenAssignment(Value):
    assignment: str
    label: str


class CloseAssignment(Value):
    assignment: str
    status: Status
    problem: Problem | None = None
    result: Blob | None = None


class KeepFinding(Value):
    assignment: str
    name: str
    finding: Blob


class AgentRequest(Value):
    spec: AgentSpec
    message: Message
    number: int
    """How many messages the agent had before this one."""


class StartAgents(Value):
    """Starts, continues or resumes each agent, as need be."""

    requests: tuple[AgentRequest, ...]
    generation: int


class FollowUp(Value):
    """A person's further message to an agent that has answered, as an assignment of its own."""

    assignment: str
    agent: str
    parent: str
    """The agent's parent, as the person saw it."""
    prompt: Blob


class Reserve(Value):
    reservation: Reservation
    limits: Limits
    turn: int
    """The length of the conversation that is about to be sent."""


class Settle(Value):
    """Ends a model request's attempt, which is charged even if its result is no longer wanted."""

    reservation: str
    turn: int
    charge: Charge
    usage: Usage | None = None
    outcome: e.ReplyReceived | e.RequestFailed | e.AgentEnded | None = None


TurnOutcome = e.ReplyReceived | e.ToolAnswered | e.AnswerRefused | e.AnswerAccepted | e.AgentEnded
"""How an agent's turn can end. An outside runtime reports a reply after its request is settled."""


class TakeTurn(Value):
    turn: int
    outcome: TurnOutcome


class ForwardActs(Value):
    conversation: str
    acts: tuple[HostAct, ...]


SessionCommand = (
    RequestTask
    | OpenAssignment
    | CloseAssignment
    | KeepFinding
    | StartAgents
    | FollowUp
    | Reserve
    | Settle
    | TakeTurn
    | ForwardActs
)
