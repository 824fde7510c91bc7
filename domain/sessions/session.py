"""A session's state, as folded from its events."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import assert_never

from domain.core.spending import Charge, Usage
from domain.core.values import Blob, Problem, Value
from domain.sessions import events as e
from domain.sessions.agents import Agent, Effort, Message, Reservation, Status, Turn
from domain.sessions.standalone import StandaloneTask


class AssignmentState(Value):
    status: Status
    problem: Problem | None = None
    result: Blob | None = None


@dataclass(frozen=True)
class Session:
    id: str
    standalone: StandaloneTask | None = None
    generation: int = 0
    """How often the standalone task has been requested."""
    assignments: Mapping[str, AssignmentState] = field(default_factory=dict)
    findings: Mapping[tuple[str, str], Blob] = field(default_factory=dict)
    """The stored results of searches and panels, by assignment and name."""
    agents: Mapping[str, Agent] = field(default_factory=dict)
    reserved: Mapping[str, Reservation] = field(default_factory=dict)
    spent: Charge = field(default_factory=Charge)
    usage: Usage = field(default_factory=Usage)
    forwarded: Mapping[str, int] = field(default_factory=dict)
    """The number of the last act of each MCP host's conversation."""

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
            return _with_assignment(s, event.assignment, AssignmentState(status="running"))
        case e.AssignmentClosed(status=status, problem=problem, result=result):
            closed = AssignmentState(status=status, problem=problem, result=result)
            return _with_assignment(s, event.assignment, closed)
        case e.FindingKept():
            return replace(
                s, findings={**s.findings, (event.assignment, event.name): event.finding}
            )

        case e.AgentStarted(spec=spec):
            turns = s.agents[spec.continues].turns if spec.continues else ()
            agent = Agent(spec=spec, kind=event.message.kind, generation=event.generation)
            agent = _with_message(agent.but(files=spec.files, turns=turns), event.message)
        case e.RequestReserved(reservation=reservation):
            s = replace(s, reserved={**s.reserved, reservation.id: reservation})
            agent = s.agents[reservation.agent].but(waits_until=None, waits_for=None)
        case e.RequestSettled():
            agent, usage = s.agents[event.agent], event.usage or Usage()
            reserved = {id: r for id, r in s.reserved.items() if id != event.reservation}
            s = replace(s, reserved=reserved, spent=s.spent + event.charge, usage=s.usage + usage)
            agent = agent.but(charge=agent.charge + event.charge, usage=agent.usage + usage)
        case e.HostActed():
            return replace(s, forwarded={**s.forwarded, event.conversation: event.act.number})
        case _:
            agent = _evolve_agent(s.agents[event.agent], event)
    return replace(s, agents={**s.agents, agent.spec.id: agent})


def _evolve_agent(agent: Agent, event: e.AgentEvent) -> Agent:
    match event:
        case e.AgentContinued():
            return _restarted(_with_message(agent, event.message), event.generation)
        case e.AgentResumed():
            return _restarted(agent, event.generation)
        case e.AgentEnded():
            files = event.files or agent.files
            return agent.but(status=event.status, problem=event.problem, files=files)
        case e.ReplyReceived():
            return _with_turn(agent, Turn(type="reply", content=event.reply)).but(
                calls=event.calls,
                unjudged=event.is_answer,
                effort=_plus(agent, event.seconds, requests=agent.effort.requests + 1, failures=0),
                models=tuple(dict.fromkeys((*agent.models, event.model))),
            )
        case e.RequestFailed():
            effort = _plus(agent, event.seconds, failures=agent.effort.failures + 1)
            return agent.but(effort=effort, waits_until=event.retry_at, waits_for=event.problem)
        case e.ToolAnswered():
            turn = Turn(type="tool", content=event.result, call=event.call.index)
            effort, files = _plus(agent, event.seconds), event.files or agent.files
            return _with_turn(agent, turn).but(calls=agent.calls[1:], effort=effort, files=files)
        case e.AnswerRefused():
            turn = Turn(type="refusal", content=event.faults)
            effort = agent.effort.but(refusals=agent.effort.refusals + 1, last_refusal=event.cause)
            return _with_turn(agent, turn).but(unjudged=False, effort=effort)
        case e.AnswerAccepted():
            files = event.files or agent.files
            return _with_turn(agent, Turn(type="acceptance", content=event.output)).but(
                unjudged=False,
                outputs=(*agent.outputs, event.output),
                files=files,
                handed_in=(*agent.handed_in, files),
                status="succeeded",
            )
        case _:
            assert_never(event)


def _with_assignment(s: Session, id: str, state: AssignmentState) -> Session:
    return replace(s, assignments={**s.assignments, id: state})


def _with_message(agent: Agent, message: Message) -> Agent:
    agent = _with_turn(agent, Turn(type="message", content=message.prompt))
    return agent.but(kind=message.kind, files=message.files or agent.files)


def _restarted(agent: Agent, generation: int) -> Agent:
    return agent.but(
        status="running", problem=None, generation=generation, effort=Effort(), waits_until=None
    )


def _plus(agent: Agent, seconds: float, **counts: int) -> Effort:
    """The agent's effort with more seconds, and with these counts."""
    return agent.effort.but(seconds=agent.effort.seconds + seconds, **counts)


def _with_turn(agent: Agent, turn: Turn) -> Agent:
    return agent.but(turns=(*agent.turns, turn))
