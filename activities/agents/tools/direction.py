"""The director's view of a project: what it is about, where it stands, and what the PI must do."""

from collections import Counter
from typing import Literal

from pydantic import Field

from activities.agents.tools.requests import WorkRequest
from activities.agents.tools.tool import Arguments, Tool, ToolContext
from activities.study.briefings import briefing
from domain.briefings import Detail, PilotEstimate, readable
from domain.core.people import Role
from domain.core.spending import Usage
from domain.core.values import Problem, Value
from domain.literature.works import Corpus, SourceName
from domain.process import status
from domain.process.commands import Retry
from domain.process.next_action import NextAction, next_action
from domain.process.work import is_retryable
from domain.study.gates import Gate, GateKind
from domain.study.notes import Note
from domain.study.states import State
from domain.study.study_file import Brief


class NotesWanted(Arguments):
    notes: int = Field(default=20, ge=0, le=200)
    """How many of the latest notes to show."""


class KeptNote(Value):
    id: str
    note: Note


class ProjectOverview(Value):
    id: str
    name: str
    state: State
    members: dict[str, Role]
    brief: Brief | None = None
    """As it was last submitted."""
    sources: tuple[SourceName, ...] = ()
    works: int | None = None
    """In the frozen corpus."""
    hypothesis: str | None = None
    contract: int | None = None
    """The version in force."""
    notes: tuple[KeptNote, ...] = ()
    """Agents wrote these, and nobody has verified them."""


def research_project(context: ToolContext, arguments: NotesWanted) -> ProjectOverview:
    """What the project is about: its brief, hypothesis, members and agents' latest notes.
    Call it first in a conversation."""
    p = context.project
    study = p.study if p.draft else None
    latest = p.notes[-arguments.notes :] if arguments.notes else ()
    return ProjectOverview(
        id=p.id,
        name=p.name,
        state=p.state,
        members=dict(p.members),
        brief=study.brief if study else None,
        sources=(study.sources if study else p.opening and p.opening.sources) or (),
        works=p.corpus.references if p.corpus else None,
        hypothesis=study.idea.hypothesis if study and study.idea else None,
        contract=p.contract.version if p.contract else None,
        notes=tuple(KeptNote(id=note.id, note=note) for note in latest),
    )


class Phase(Value):
    state: State
    stages: tuple[status.Stage, ...]
    next_action: NextAction
    may_retry: bool


def research_phase(context: ToolContext, arguments: WorkRequest) -> Phase:
    """The ten stages, and which one the project is in. You cannot set the phase: it moves on by
    itself as work finishes and the PI decides. With `retry`, a parked project tries again."""
    if arguments.retry and is_retryable(context.project):
        context.order(Retry())
    p = context.project
    return Phase(
        state=p.state,
        stages=status.stages(p),
        next_action=next_action(p),
        may_retry=is_retryable(p),
    )


class Progress(Value):
    state: State
    next_action: NextAction
    gate: str | None = None
    """The one that waits for the PI."""
    parked: Problem | None = None
    jobs: status.JobCounts
    """Of the latest contract."""
    agents: dict[str, int]
    """Of the present assignment, by status."""


def research_status(context: ToolContext, arguments: Arguments) -> Progress:
    """What is happening now: the next action and who must take it, the jobs, the agents at work,
    and the cause if the project is parked."""
    p = context.project
    action = next_action(p)
    agents = context.installation.session(p.id).agents.values()
    due = action.assignment and action.assignment.id
    return Progress(
        state=p.state,
        next_action=action,
        gate=p.pending.id if p.pending else None,
        parked=p.parked,
        jobs=status.count(p, status.current_jobs(p)),
        agents=dict(Counter(agent.status for agent in agents if agent.spec.assignment == due)),
    )


class GateWanted(Arguments):
    kind: GateKind | None = None
    """Default: whichever is open."""


class GateRequest(Value):
    state: Literal["open", "decided", "not due"]
    """`decided` is about the gate's latest version. An amendment can open another."""
    gate: Gate | None = None
    details: tuple[Detail, ...] = ()
    """All that the decision rests on."""
    estimate: PilotEstimate | None = None
    next_action: NextAction


def research_gate_request(context: ToolContext, arguments: GateWanted) -> GateRequest:
    """Prepares a decision for the PI: the open gate, all that it rests on, and the command that
    decides it. Gates open by themselves, and only the PI can decide one. Show them the details
    and the command, and never say that something is approved before this tool does."""
    p, blobs = context.project, context.installation.blobs
    action, gate = next_action(p), p.pending
    if gate and arguments.kind in (None, gate.kind):
        corpus = blobs.read_value(p.corpus.corpus, Corpus) if p.corpus else Corpus()
        details, estimate = briefing(p, gate, corpus, blobs, context.installation.record)
        details = readable(p, context.actor, details)
        return GateRequest(
            state="open", gate=gate, details=details, estimate=estimate, next_action=action
        )
    latest = next((g for g in reversed(list(p.gates.values())) if g.kind == arguments.kind), None)
    if latest and latest.status != "withdrawn":
        return GateRequest(state="decided", gate=latest, next_action=action)
    return GateRequest(state="not due", next_action=action)


class BudgetLine(Value):
    spent: int | float | None = None
    """Left out if it is unknown, as dollars are when a model has no price."""
    limit: int | float | None = None
    """Left out if there is none."""


class BudgetReport(Value):
    tokens: BudgetLine
    usd: BudgetLine
    job_hours: BudgetLine
    usage: Usage
    """As providers reported it. Requests of unknown outcome are in `tokens` alone."""
    reserved_tokens: int
    """The worst case of the requests in flight."""
    gate: str | None = None
    """The budget gate, if one waits for the PI."""


def research_budget(context: ToolContext, arguments: Arguments) -> BudgetReport:
    """What the project has spent in tokens, dollars and job hours, against its limits. You cannot
    change a limit. When work would pass one, a budget gate opens for the PI."""
    p, session = context.project, context.installation.session(context.scope)
    usual = context.installation.settings.agents.tokens
    return BudgetReport(
        tokens=BudgetLine(
            spent=session.spent.tokens, limit=usual if p.limits.tokens is None else p.limits.tokens
        ),
        usd=BudgetLine(spent=session.spent.cost, limit=p.limits.usd),
        job_hours=BudgetLine(spent=p.spent_seconds / 3600, limit=p.job_hours),
        usage=session.usage,
        reserved_tokens=sum(held.charge.tokens for held in session.reserved.values()),
        gate=p.pending.id if p.pending and p.pending.kind == "budget" else None,
    )


TOOLS = (
    Tool(research_project),
    Tool(research_phase, writes=True),
    Tool(research_gate_request),
    Tool(research_budget),
    Tool(research_status),
)
