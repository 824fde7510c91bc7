"""An agent: what it was asked, its conversation so far, and what it must do next."""

from datetime import datetime
from typing import Literal

from domain.core.errors import Code
from domain.core.spending import Charge, Usage
from domain.core.values import Blob, Problem, Value

Status = Literal["running", "succeeded", "failed", "cancelled"]
CANCELLED = Problem(code=Code.AGENT_CANCELLED, message="its answer was no longer wanted.")
FOLLOW_UP = "followup"
"""Names the play, the kind and the start of the assignment's id."""
FOR_THE_USER = (
    Code.BUDGET_EXHAUSTED,
    Code.TIME_EXHAUSTED,
    Code.PRICE_UNKNOWN,
    Code.MODEL_BALANCE,
    Code.FORBIDDEN,
)
"""These say nothing of an agent, so none is final: the user mends it, and the agent goes on."""


class AgentSpec(Value):
    id: str
    assignment: str
    parent: str
    """Its assignment, or the agent that called for it."""
    role: str
    label: str
    mode: Literal["one-shot", "continuable"]
    model_hint: str | None = None
    instructions: Blob
    snapshot: Blob | None = None
    """The `Snapshot` that its tools and checks read."""
    files: Blob | None = None
    """The `Tree` that its file tools read, at first."""
    workspace: Blob | None = None
    """The `Workspace` in which it may change those files."""
    continues: str | None = None
    """The agent whose conversation it takes up. That one stays as its play left it."""
    harness: Blob | None = None
    """The `Harness` whose subagents, skills and scripts it can call."""
    substrate: str | None = None
    """What runs its loop and its tools, if we do not."""
    given: Blob | None = None
    """Whatever else its checks need."""
    seconds: float | None = None
    """How long it may work on one message. Waits and outages do not count."""
    max_output: int | None = None
    references: tuple[str, ...] = ()
    """The research objects that it works on."""


class Message(Value):
    """A request for an answer. Its kind names the answer's type, its checks and the tools."""

    kind: str
    prompt: Blob
    files: Blob | None = None
    """Replaces the agent's files, as when its last change is taken back."""


class Turn(Value):
    """One entry of a conversation."""

    type: Literal["message", "reply", "tool", "refusal", "acceptance"]
    content: Blob
    call: int | None = None
    """For a tool's result: which of the last reply's calls it answers."""


class Call(Value):
    index: int
    tool: str
    """A registered name or `unknown`, and so never a model's own words."""


class Effort(Value):
    """What an agent has used since its last message or retry. Limits apply to this."""

    requests: int = 0
    refusals: int = 0
    last_refusal: str = ""
    failures: int = 0
    """Of requests, in a row."""
    seconds: float = 0


class Agent(Value):
    spec: AgentSpec
    kind: str
    generation: int
    """Of its assignment, when it was last set going. A retry starts the next generation."""
    status: Status = "running"
    problem: Problem | None = None
    turns: tuple[Turn, ...] = ()
    calls: tuple[Call, ...] = ()
    """Of the last reply, not yet answered."""
    unjudged: bool = False
    """Whether the last reply was meant as the answer, and has not been checked."""
    outputs: tuple[Blob, ...] = ()
    """One for each message that it has answered."""
    files: Blob | None = None
    handed_in: tuple[Blob | None, ...] = ()
    """Its files as they were at each answer."""
    effort: Effort = Effort()
    waits_until: datetime | None = None
    waits_for: Problem | None = None
    usage: Usage = Usage()
    charge: Charge = Charge()
    models: tuple[str, ...] = ()

    @property
    def next_move(self) -> Literal["ask", "tool", "judge"] | None:
        if self.status != "running":
            return None
        return "tool" if self.calls else "judge" if self.unjudged else "ask"


class Reservation(Value):
    """The worst case of one attempt at a request. It counts as spent until it is settled."""

    id: str
    agent: str
    charge: Charge
    expires_at: datetime
    """By then its request has timed out, so whoever finds it may write it off."""
