"""The tree of a session: assignments, and under them the agents that work on them."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal, assert_never

from domain.core.spending import Usage
from domain.core.values import Problem, Value
from domain.sessions import events as e
from domain.sessions.agents import Status
from domain.study.sites import without_paths


class NodeSpend(Value):
    requests: int = 0
    """Attempts at a model request, whatever came of them."""
    usage: Usage = Usage()
    """The tokens that providers reported."""
    unknown_tokens: int = 0
    """The worst-case tokens charged for requests of unknown usage. They are not in `usage`."""
    cost: float | None = 0
    """The dollars charged for reported and unknown tokens. Null if any price is unknown."""


class ToolUse(Value):
    tool: str
    outcome: str
    """How the calls ended: `ok`, or an error's code."""
    calls: int


class TrajectoryNode(NodeSpend):
    """An assignment or an agent in a session's tree. Its spending excludes its children's."""

    id: str
    type: Literal["assignment", "agent"]
    assignment: str
    parent: str | None = None
    role: str | None = None
    label: str
    mode: Literal["one-shot", "continuable"] | None = None
    status: Status | Literal["queued", "waiting"] = "running"
    """The node's status, which is `queued` before an agent's first request."""
    problem: Problem | None = None
    """Why it failed, was cancelled or waits."""
    waits_until: datetime | None = None
    started_at: datetime
    ended_at: datetime | None = None
    seconds: float = 0
    """The time spent in requests and tools. Waits do not count."""
    refusals: int = 0
    """How many of the agent's answers were sent back."""
    models: tuple[str, ...] = ()
    tools: tuple[ToolUse, ...] = ()
    references: tuple[str, ...] = ()
    children: int = 0

    def as_of(self, now: datetime, hold: Problem | None) -> "TrajectoryNode":
        """The node with its status at `now`. `hold` is why its project holds it up, if it does."""
        if self.status != "running":
            return self
        if hold:
            return self.but(status="waiting", problem=hold, waits_until=None)
        if self.waits_until and self.waits_until > now:
            return self.but(status="waiting")
        if self.type == "agent" and not self.requests:
            return self.but(status="queued")
        return self.but(problem=None, waits_until=None)


def total_spend(spends: Iterable[NodeSpend]) -> NodeSpend:
    whole = NodeSpend()
    for part in spends:
        whole = whole.but(
            requests=whole.requests + part.requests,
            usage=whole.usage + part.usage,
            unknown_tokens=whole.unknown_tokens + part.unknown_tokens,
            cost=_sum(whole.cost, part.cost),
        )
    return whole


def node_id_of(scope: str, event: e.SessionEvent) -> str:
    """The id of the node that an event is about."""
    match event:
        case e.ErrandGiven():
            return scope
        case e.AssignmentOpened() | e.AssignmentClosed() | e.FindingKept():
            return event.assignment
        case e.AgentStarted():
            return event.spec.id
        case e.RequestReserved():
            return event.reservation.agent
        case e.HostActed():
            return event.conversation
    return event.agent


def new_node(id: str, event: e.SessionEvent, time: datetime) -> TrajectoryNode:
    """Makes a node from the first event about it."""
    if isinstance(event, e.AgentStarted):
        shown = {"id", "assignment", "parent", "role", "mode", "references"}
        label = without_paths(event.spec.label)
        return TrajectoryNode(
            type="agent", label=label, started_at=time, **event.spec.model_dump(include=shown)
        )
    if isinstance(event, e.HostActed):
        label = "Conversation in a host"
    else:
        assert isinstance(event, e.ErrandGiven | e.AssignmentOpened), "nothing else begins a node"
        label = without_paths((event.errand if isinstance(event, e.ErrandGiven) else event).label)
    node = TrajectoryNode(id=id, type="assignment", assignment=id, label=label, started_at=time)
    return updated_node(node, event, time)


def updated_node(node: TrajectoryNode, event: e.SessionEvent, time: datetime) -> TrajectoryNode:
    match event:
        case e.ErrandGiven() | e.FindingKept() | e.AgentStarted():
            return node
        case e.AssignmentOpened() | e.AgentContinued() | e.AgentResumed():
            return node.but(status="running", problem=None, waits_until=None, ended_at=None)
        case e.AssignmentClosed() | e.AgentEnded():
            return _ended(node, event.status, event.problem, time)
        case e.AnswerAccepted():
            return _ended(node, "succeeded", None, time)
        case e.AnswerRefused():
            return node.but(refusals=node.refusals + 1)
        case e.RequestReserved():
            return node.but(requests=node.requests + 1, problem=None, waits_until=None)
        case e.RequestSettled(charge=charge, usage=usage):
            return node.but(
                usage=node.usage + (usage or Usage()),
                unknown_tokens=node.unknown_tokens + (0 if usage else charge.tokens),
                cost=_sum(node.cost, charge.cost),
            )
        case e.ReplyReceived():
            models = tuple(dict.fromkeys((*node.models, event.model)))
            return node.but(models=models, seconds=node.seconds + event.seconds)
        case e.RequestFailed():
            seconds, problem = node.seconds + event.seconds, _shown(event.problem)
            return node.but(problem=problem, waits_until=event.retry_at, seconds=seconds)
        case e.ToolAnswered():
            calls = {(use.tool, use.outcome): use.calls for use in node.tools}
            key = event.call.tool, event.outcome
            calls[key] = calls.get(key, 0) + 1
            tools = (ToolUse(tool=t, outcome=o, calls=n) for (t, o), n in sorted(calls.items()))
            return node.but(tools=tuple(tools), seconds=node.seconds + event.seconds)
        case e.HostActed(act=act) if act.kind in ("end", "command"):
            return _ended(node, "failed" if act.failed else "succeeded", None, time)
        case e.HostActed():
            return node.but(status="running", ended_at=None)
        case _:
            assert_never(event)


def _ended(
    node: TrajectoryNode, status: Status, problem: Problem | None, time: datetime
) -> TrajectoryNode:
    return node.but(status=status, problem=_shown(problem), waits_until=None, ended_at=time)


def _shown(problem: Problem | None) -> Problem | None:
    return problem.but(message=without_paths(problem.message)) if problem else None


def _sum(cost: float | None, other: float | None) -> float | None:
    return None if cost is None or other is None else cost + other
