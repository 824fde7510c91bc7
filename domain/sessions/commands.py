"""What workers, and whoever gives an errand, ask of a session."""

from domain.core.spending import Charge, Limits, Usage
from domain.core.values import Blob, Problem, Value
from domain.sessions import events as e
from domain.sessions.agents import AgentSpec, Message, Reservation, Status
from domain.sessions.hosts import Act
from domain.sessions.standalone import StandaloneTask


class RequestTask(Value):
    """Given again, an errand that failed or was cancelled goes on from where it was.

    One that is running takes the new limits.
    """

    standalone: StandaloneTask
    awaits: Problem | None = None
    """Set if it must not start until a person gives it too."""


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
    """How many messages came before it."""


class StartAgents(Value):
    """Starts, continues or resumes each agent, as need be."""

    requests: tuple[AgentRequest, ...]
    generation: int


class FollowUp(Value):
    """A person's further message to an agent that has answered, as an assignment of its own."""

    assignment: str
    agent: str
    parent: str
    """The agent's, as the person saw it."""
    prompt: Blob


class Reserve(Value):
    reservation: Reservation
    limits: Limits
    turn: int
    """The length of the conversation that is about to be sent."""


class Settle(Value):
    """Ends an attempt. It is charged even if what came of it is no longer wanted."""

    reservation: str
    turn: int
    charge: Charge
    usage: Usage | None = None
    outcome: e.ReplyReceived | e.RequestFailed | e.AgentEnded | None = None


TurnOutcome = e.ReplyReceived | e.ToolAnswered | e.AnswerRefused | e.AnswerAccepted | e.AgentEnded
"""A reply is among them for a substrate, which reports it after its request has been settled."""


class TakeTurn(Value):
    turn: int
    outcome: TurnOutcome


class ForwardActs(Value):
    conversation: str
    acts: tuple[Act, ...]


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
