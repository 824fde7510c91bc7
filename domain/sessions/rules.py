"""The rules of a session. Above all: what is spent and reserved never passes the limits."""

from collections.abc import Iterator
from datetime import datetime
from typing import assert_never

from domain.core.errors import Code, ScholarError
from domain.core.log import Aggregate, Context
from domain.core.spending import Shortfall
from domain.sessions import commands as c
from domain.sessions import events as e
from domain.sessions.agents import CANCELLED, FOLLOW_UP, Message, Reservation
from domain.sessions.session import Session, evolve


def decide(s: Session, command: c.SessionCommand, context: Context) -> list[e.SessionEvent]:
    match command:
        case c.RequestTask():
            return list(_request_task(s, command))
        case c.OpenAssignment(assignment=id):
            return (
                [] if is_open(s, id) else [e.AssignmentOpened(assignment=id, label=command.label)]
            )
        case c.CloseAssignment():
            return list(_close(s, command))
        case c.KeepFinding():
            known = (command.assignment, command.name) in s.findings
            return [] if known else [e.FindingKept(**dict(command))]
        case c.StartAgents():
            return [
                event
                for request in command.requests
                for event in _run_agent(s, request, command.generation)
            ]
        case c.FollowUp():
            return list(_follow_up(s, command, context))
        case c.Reserve():
            return list(_reserve(s, command, context.now))
        case c.Settle():
            return list(_settle(s, command))
        case c.TakeTurn(outcome=outcome):
            return [outcome] if _is_running_at_turn(s, outcome.agent, command.turn) else []
        case c.ForwardActs():
            return list(_forward(s, command))
        case _:
            assert_never(command)


def is_open(s: Session, assignment: str) -> bool:
    return assignment in s.assignments and s.assignments[assignment].status == "running"


def shortfall(s: Session, command: c.Reserve, now: datetime) -> Shortfall | None:
    """The shortfall, if a reservation cannot fit however the requests in flight turn out."""
    wanted, lost = command.reservation.charge, _expired_reservations(s, now)
    spent = sum((reservation.charge for reservation in lost), s.spent)
    if len(lost) < len(s.reserved) or command.limits.allow(spent + wanted):
        return None
    return Shortfall(limits=command.limits, spent=spent, wanted=wanted)


def _request_task(s: Session, command: c.RequestTask) -> Iterator[e.SessionEvent]:
    known, given = s.assignments.get(s.id), e.ErrandGiven(errand=command.standalone)
    if known is None or (known.status in ("failed", "cancelled") and not command.awaits):
        yield given
        yield e.AssignmentOpened(assignment=s.id, label=command.standalone.label)
        if command.awaits:
            yield e.AssignmentClosed(assignment=s.id, status="cancelled", problem=command.awaits)
    elif known.status == "running" and not command.awaits and command.standalone != s.standalone:
        yield given


def _close(s: Session, command: c.CloseAssignment) -> Iterator[e.SessionEvent]:
    if is_open(s, command.assignment):
        for agent in s.at_work(command.assignment):
            yield e.AgentEnded(agent=agent.spec.id, status="cancelled", problem=CANCELLED)
        yield e.AssignmentClosed(**dict(command))


def _run_agent(s: Session, request: c.AgentRequest, generation: int) -> Iterator[e.SessionEvent]:
    if not is_open(s, request.spec.assignment):
        raise ScholarError(Code.CONFLICT, f"the assignment {request.spec.assignment} is over.")
    agent = s.agents.get(request.spec.id)
    if agent is None:
        yield e.AgentStarted(spec=request.spec, message=request.message, generation=generation)
    elif agent.status == "succeeded" and len(agent.outputs) == request.number:
        yield e.AgentContinued(
            agent=request.spec.id, message=request.message, generation=generation
        )
    elif agent.status == "cancelled" or (
        agent.status == "failed" and agent.generation < generation
    ):
        yield e.AgentResumed(agent=request.spec.id, generation=generation)


def _follow_up(s: Session, command: c.FollowUp, context: Context) -> Iterator[e.SessionEvent]:
    if context.actor.kind != "person":
        raise ScholarError(Code.FORBIDDEN, "only a person may follow up.")
    if command.assignment in s.assignments:
        return
    agent = s.agents.get(command.agent)
    if agent is None or agent.spec.parent != command.parent:
        raise ScholarError(Code.NOT_FOUND, "that parent has no such agent.")
    if agent.spec.mode != "continuable" or agent.status != "succeeded":
        raise ScholarError(
            Code.WRONG_STATE, "only a continuable agent that has answered takes a follow-up."
        )
    label = f"Follow-up by {context.actor.name}"
    spec = agent.spec.but(
        id=f"{command.assignment}.reply",
        assignment=command.assignment,
        parent=agent.spec.id,
        continues=agent.spec.id,
        label=label,
        files=agent.files,
        seconds=None,
    )
    yield e.AssignmentOpened(assignment=command.assignment, label=label)
    yield e.AgentStarted(
        spec=spec, message=Message(kind=FOLLOW_UP, prompt=command.prompt), generation=0
    )


def _reserve(s: Session, command: c.Reserve, now: datetime) -> Iterator[e.SessionEvent]:
    wanted = command.reservation
    if not _is_running_at_turn(s, wanted.agent, command.turn):
        raise ScholarError(Code.CONFLICT, f"the agent {wanted.agent} has ended or taken this turn.")
    held = sum((reservation.charge for reservation in s.reserved.values()), s.spent)
    if not command.limits.allow(held + wanted.charge):
        raise ScholarError(Code.BUDGET_EXHAUSTED, "the next model request could pass the limit.")
    for lost in _expired_reservations(s, now):
        yield e.RequestSettled(reservation=lost.id, agent=lost.agent, charge=lost.charge)
    yield e.RequestReserved(reservation=wanted)


def _expired_reservations(s: Session, now: datetime) -> list[Reservation]:
    """The expired reservations. A crash cut them short at an unknown cost, so they stay charged."""
    return [reservation for reservation in s.reserved.values() if reservation.expires_at < now]


def _settle(s: Session, command: c.Settle) -> Iterator[e.SessionEvent]:
    if reservation := s.reserved.get(command.reservation):
        yield e.RequestSettled(
            reservation=reservation.id,
            agent=reservation.agent,
            charge=command.charge,
            usage=command.usage,
        )
    if command.outcome and _is_running_at_turn(s, command.outcome.agent, command.turn):
        yield command.outcome


def _forward(s: Session, command: c.ForwardActs) -> Iterator[e.SessionEvent]:
    last = s.forwarded.get(command.conversation, -1)
    for act in command.acts:
        if act.number > last:
            last = act.number
            yield e.HostActed(conversation=command.conversation, act=act)


def _is_running_at_turn(s: Session, id: str, turn: int) -> bool:
    """Whether an agent is still running at this turn. Late or repeated results fail this."""
    agent = s.agents.get(id)
    return agent is not None and agent.status == "running" and len(agent.turns) == turn


SESSIONS: Aggregate[Session, c.SessionCommand] = Aggregate(
    prefix="session", events=e.SessionEvent, initial=Session, decide=decide, evolve=evolve
)
