"""The facts of a session's stream. A class's name is its stored type, so it never changes."""

from datetime import datetime

from domain.core.log import Event
from domain.core.spending import Charge, Usage
from domain.core.values import Blob, Problem
from domain.sessions.agents import AgentSpec, Message, PendingToolCall, Reservation, Status
from domain.sessions.hosts import HostAct
from domain.sessions.standalone import StandaloneTask


class ErrandGiven(Event):
    errand: StandaloneTask


class AssignmentOpened(Event):
    assignment: str
    label: str


class AssignmentClosed(Event):
    assignment: str
    status: Status
    problem: Problem | None = None
    result: Blob | None = None


class FindingKept(Event):
    """A search's or panel's result was stored, so that it is the same after a crash."""

    assignment: str
    name: str
    finding: Blob


class AgentStarted(Event):
    spec: AgentSpec
    message: Message
    generation: int


class AgentContinued(Event):
    agent: str
    message: Message
    generation: int


class AgentResumed(Event):
    agent: str
    generation: int


class RequestReserved(Event):
    reservation: Reservation


class RequestSettled(Event):
    reservation: str
    agent: str
    charge: Charge
    usage: Usage | None = None
    """The reported tokens. None after a refusal (free) or an unknown outcome (fully charged)."""


class ReplyReceived(Event):
    agent: str
    reply: Blob
    model: str
    calls: tuple[PendingToolCall, ...]
    is_answer: bool
    seconds: float


class RequestFailed(Event):
    agent: str
    problem: Problem
    retry_at: datetime
    seconds: float


class ToolAnswered(Event):
    agent: str
    call: PendingToolCall
    result: Blob
    outcome: str
    """How the call ended: `ok`, or an error's code."""
    seconds: float
    files: Blob | None = None
    """The agent's files, if the call changed them."""


class AnswerRefused(Event):
    agent: str
    faults: Blob
    cause: str
    """The kind of fault, in our own words."""


class AnswerAccepted(Event):
    agent: str
    output: Blob
    files: Blob | None = None
    """The files that an outside runtime left in the agent's workspace."""


class AgentEnded(Event):
    agent: str
    status: Status
    problem: Problem
    files: Blob | None = None
    """The files that an outside runtime left in the agent's workspace."""


class HostActed(Event):
    """Something happened in an MCP host's conversation that is linked to the project."""

    conversation: str
    act: HostAct


AgentEvent = (
    AgentContinued
    | AgentResumed
    | ReplyReceived
    | RequestFailed
    | ToolAnswered
    | AnswerRefused
    | AnswerAccepted
    | AgentEnded
)
"""The events that change one agent, and nothing else in its session."""
AssignmentEvent = ErrandGiven | AssignmentOpened | AssignmentClosed | FindingKept
SessionEvent = (
    AssignmentEvent | AgentStarted | AgentEvent | RequestReserved | RequestSettled | HostActed
)
