"""The session trajectory: each event of a session, without what was said in it."""

from datetime import UTC, datetime
from typing import assert_never, cast

from domain.core.amounts import dollars, duration
from domain.core.log import Entry
from domain.core.spending import Usage
from domain.core.values import Problem, Value
from domain.sessions import events as e
from domain.sessions.hosts import HostAct
from domain.sessions.rules import SESSIONS
from domain.study.sites import without_paths
from domain.trajectories.nodes import node_id_of


class SessionEntry(Value):
    cursor: int
    time: datetime
    type: str
    node: str
    text: str
    usage: Usage | None = None
    """Of a settled request, if the provider reported it."""


def session_entry(scope: str, entry: Entry) -> SessionEntry:
    """Describes one session event. It reads no other, so every page of a stream costs the same."""
    event = cast(e.SessionEvent, SESSIONS.event_of(entry))
    return SessionEntry(
        cursor=entry.revision,
        time=datetime.fromisoformat(entry.time),
        type=entry.type,
        node=node_id_of(scope, event),
        text=without_paths(" ".join(_describe(event).split())),
        usage=event.usage if isinstance(event, e.RequestSettled) else None,
    )


def _describe(event: e.SessionEvent) -> str:
    match event:
        case e.ErrandGiven(errand=standalone):
            return f"{standalone.by} asked for it."
        case e.AssignmentOpened():
            return f"Opened: {event.label}"
        case e.AssignmentClosed() | e.AgentEnded():
            return _ending(event.status, event.problem)
        case e.FindingKept():
            return f"Kept the result of `{event.name}`."
        case e.AgentStarted(spec=spec):
            return f"Started: {spec.label} ({spec.role})"
        case e.AgentContinued():
            return f"Got another message, of the kind `{event.message.kind}`."
        case e.AgentResumed():
            return "Went on from where it had stopped."
        case e.RequestReserved(reservation=reservation):
            return f"Reserved {reservation.charge.tokens:,} tokens for a request."
        case e.RequestSettled():
            return _settlement(event)
        case e.ReplyReceived():
            parts = ["an answer"] * event.is_answer
            if event.calls:
                parts.append(f"calls to {', '.join(call.tool for call in event.calls)}")
            return f"{event.model} replied in {duration(event.seconds)} with {' and '.join(parts)}."
        case e.RequestFailed(problem=problem):
            again = f"{event.retry_at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
            return f"The request failed, and is tried again at {again}. {problem.error()}"
        case e.ToolAnswered():
            return f"Called {event.call.tool}: {event.outcome}."
        case e.AnswerRefused():
            return f"Its answer was sent back: {event.cause}."
        case e.AnswerAccepted():
            return "Its answer was accepted."
        case e.HostActed():
            return _act(event.act)
        case _:
            assert_never(event)


def _act(act: HostAct) -> str:
    outcome = "failed" if act.failed else "ok"
    match act.kind:
        case "message":
            return "The person wrote a message."
        case "reply" if act.usage:
            return f"The host's model replied, using {act.usage.total:,} tokens."
        case "reply":
            return "The host's model replied."
        case "tool":
            return f"Called {act.name}: {outcome}."
        case "command":
            return f"Ran the command /{act.name}: {outcome}."
        case "end":
            return "The turn was cut short." if act.failed else "The turn ended."


def _ending(status: str, problem: Problem | None) -> str:
    return f"{status.capitalize()}. {problem.error() if problem else ''}"


def _settlement(event: e.RequestSettled) -> str:
    charge = event.charge
    price = "cost unknown" if charge.cost is None else dollars(charge.cost)
    if event.usage:
        return f"Used {charge.tokens:,} tokens ({price})."
    if charge.tokens:
        return f"Its usage is unknown, so all {charge.tokens:,} tokens stay charged ({price})."
    return "The request cost nothing."
