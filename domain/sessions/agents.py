"""An agent: what it was asked, its conversation so far, and what it must do next."""

from datetime import datetime
from typing import Literal

from domain.core.errors import Code
from domain.core.spending import Charge, Usage
from domain.core.values import Blob, Problem, Value

Status = Literal["running", "succeeded", "failed", "cancelled"]
CANCELLED = Problem(code=Code.AGENT_CANCELLED, message="its answer was no longer wanted.")
FOLLOW_UP = "followup"
"""The name of a follow-up's procedure and prompt kind, and the start of its assignment's id."""
USER_FIXABLE_CODES = (
    Code.BUDGET_EXHAUSTED,
    Code.TIME_EXHAUSTED,
    Code.PRICE_UNKNOWN,
    Code.MODEL_BALANCE,
    Code.FORBIDDEN,
)
"""Failures that are not the agent's fault. Once the user mends one, the agent goes on."""


class AgentSpec(Value):
    id: str
    assignment: str
    parent: str
    """The id of the agent's assignment, or of the agent that called for it."""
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
    """The agent whose conversation this one takes up. That agent stays as it was."""
    harness: Blob | None = None
    """The `Harness` whose subagents, skills and scripts it can call."""
    substrate: str | None = None
    """The outside runtime that runs the agent's loop and tools. None stands for our own."""
    given: Blob | None = None
    """Any further input that the checks of the agent's answer need."""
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


class PendingToolCall(Value):
    index: int
    tool: str
    """A registered name or `unknown`, and so never a model's own words."""


class Effort(Value):
    """What an agent has used since its last message or retry. Limits apply to this."""

    requests: int = 0
    refusals: int = 0
    last_refusal: str = ""
    failures: int = 0
    """How many model requests have failed in a row."""
    seconds: float = 0


class Agent(Value):
    spec: AgentSpec
    kind: str
    generation: int
    """The assignment's generation when the agent last started. A retry starts the next one."""
    status: Status = "running"
    problem: Problem | None = None
    turns: tuple[Turn, ...] = ()
    calls: tuple[PendingToolCall, ...] = ()
    """The last reply's tool calls that have no result yet."""
    unjudged: bool = False
    """Whether the last reply was meant as the answer, and has not been checked."""
    outputs: tuple[Blob, ...] = ()
    """The accepted answer to each message so far."""
    files: Blob | None = None
    handed_in: tuple[Blob | None, ...] = ()
    """The agent's files as they were at each answer."""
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
    """Budget held for one model request at its worst case. It counts as spent until settled."""

    id: str
    agent: str
    charge: Charge
    expires_at: datetime
    """When the request will have timed out, so that any worker may write it off."""
