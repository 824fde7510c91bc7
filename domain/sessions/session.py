"""A session as its events leave it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, assert_never

from domain.core.spending import Charge, Usage
from domain.core.values import Blob, Problem, Value
from domain.sessions import events as e
from domain.sessions.agents import Agent, Effort, Message, Reservation, Status, Turn
from domain.sessions.standalone import StandaloneTask


class AssignmentState(Value):
    """Of an assignment."""

    status: Status
    problem: Problem | None = None
    result: Blob | None = None


@dataclass(frozen=True)
class Session:
    id: str
    standalone: StandaloneTask | None = None
    generation: int = 0
    """How often the errand has been given."""
    assignments: Mapping[str, AssignmentState] = field(default_factory=dict)
    findings: Mapping[tuple[str, str], Blob] = field(default_factory=dict)
    """By assignment and name."""
    agents: Mapping[str, Agent] = field(default_factory=dict)
    reserved: Mapping[str, Reservation] = field(default_factory=dict)
    spent: Charge = field(default_factory=Charge)
    usage: Usage = field(default_factory=Usage)
    forwarded: Mapping[str, int] = field(default_factory=dict)
    """The number of the last act of each host's conversation."""

    def at_work(self, assignment: str) -> list[Agent]:
        running = (agent for agent in self.agents.values() if agent.status == "running")
        return [agent for agent in running if agent.spec.assignment == assignment]

    def longest_wait(self, assignment: str, now: datetime) -> tuple[datetime, Problem] | None:
        waits = ((a.waits_until, a.waits_for) for a in self.at_work(assignment))
        ahead = [(until, why) for until, why in waits if until and why and until > now]
        return max(ahead, key=lambda wait: wait[0], default=None)


def evolve(s: Session, event: e.SessionEvent) -> Session:
    match event:
        case e.ErrandGiven():
            return replace(s, standalone=event.errand, generation=s.generation + 1)
        case e.AssignmentOpened():
            return replace(
                s,
                assignments={**s.assignments, event.assignment: AssignmentState(status="running")},
            )
        case e.AssignmentClosed():
            closed = AssignmentState(
                status=event.status, problem=event.problem, result=event.result
            )
            return replace(s, assignments={**s.assignments, event.assignment: closed})
        case e.FindingKept():
            return replace(
                s, findings={**s.findings, (event.assignment, event.name): event.finding}
            )

        case e.AgentStarted(spec=spec):
            agent = Agent(spec=spec, kind=event.message.kind, generation=event.generation)
            turns = s.agents[spec.continues].turns if spec.continues else ()
            s = replace(s, agents={**s.agents, spec.id: agent.but(files=spec.files, turns=turns)})
            return _set_going(s, spec.id, event.generation, event.message)
        case e.AgentContinued():
            return _set_going(s, event.agent, event.generation, event.message)
        case e.AgentResumed():
            return _set_going(s, event.agent, event.generation, None)
        case e.AgentEnded():
            files = event.files or s.agents[event.agent].files
            return _with(s, event.agent, status=event.status, problem=event.problem, files=files)

        case e.RequestReserved(reservation=reservation):
            s = replace(s, reserved={**s.reserved, reservation.id: reservation})
            return _with(s, reservation.agent, waits_until=None, waits_for=None)
        case e.RequestSettled():
            agent, usage = s.agents[event.agent], event.usage or Usage()
            reserved = {id: r for id, r in s.reserved.items() if id != event.reservation}
            s = replace(s, reserved=reserved, spent=s.spent + event.charge, usage=s.usage + usage)
            return _with(
                s, event.agent, charge=agent.charge + event.charge, usage=agent.usage + usage
            )
        case e.ReplyReceived():
            agent = s.agents[event.agent]
            effort = _longer(agent, event.seconds, requests=agent.effort.requests + 1, failures=0)
            return _with(
                s,
                event.agent,
                Turn(type="reply", content=event.reply),
                calls=event.calls,
                unjudged=event.is_answer,
                effort=effort,
                models=tuple(dict.fromkeys((*agent.models, event.model))),
            )
        case e.RequestFailed():
            agent = s.agents[event.agent]
            effort = _longer(agent, event.seconds, failures=agent.effort.failures + 1)
            return _with(
                s, event.agent, effort=effort, waits_until=event.retry_at, waits_for=event.problem
            )
        case e.ToolAnswered():
            agent = s.agents[event.agent]
            turn = Turn(type="tool", content=event.result, call=event.call.index)
            effort, files = _longer(agent, event.seconds), event.files or agent.files
            return _with(s, event.agent, turn, calls=agent.calls[1:], effort=effort, files=files)
        case e.AnswerRefused():
            effort = s.agents[event.agent].effort
            turn = Turn(type="refusal", content=event.faults)
            return _with(
                s,
                event.agent,
                turn,
                unjudged=False,
                effort=effort.but(refusals=effort.refusals + 1, last_refusal=event.cause),
            )
        case e.AnswerAccepted():
            agent = s.agents[event.agent]
            files = event.files or agent.files
            return _with(
                s,
                event.agent,
                Turn(type="acceptance", content=event.output),
                unjudged=False,
                outputs=(*agent.outputs, event.output),
                files=files,
                handed_in=(*agent.handed_in, files),
                status="succeeded",
            )
        case e.HostActed():
            return replace(s, forwarded={**s.forwarded, event.conversation: event.act.number})
        case _:
            assert_never(event)


def _set_going(s: Session, id: str, generation: int, message: Message | None) -> Session:
    if message:
        turn = Turn(type="message", content=message.prompt)
        s = _with(s, id, turn, kind=message.kind, files=message.files or s.agents[id].files)
    return _with(
        s,
        id,
        status="running",
        problem=None,
        generation=generation,
        effort=Effort(),
        waits_until=None,
    )


def _longer(agent: Agent, seconds: float, **counts: int) -> Effort:
    return agent.effort.but(seconds=agent.effort.seconds + seconds, **counts)


def _with(s: Session, id: str, *turns: Turn, **changes: Any) -> Session:
    agent = s.agents[id]
    return replace(s, agents={**s.agents, id: agent.but(turns=agent.turns + turns, **changes)})
