"""Rules for agents' assignments: their results and failures, and the PI's consent to panels."""

from collections.abc import Iterator
from typing import assert_never

from domain.core.errors import Code, ScholarError
from domain.core.log import Context
from domain.literature.ideas import IdeaProposal
from domain.literature.works import FrozenCorpus
from domain.process import commands as c
from domain.process import events as e
from domain.process.assignments import Assignment
from domain.process.phases import due_assignment, open_assignment
from domain.process.project import Project
from domain.process.rules.engineering import propose
from domain.study.engineering import ProposedExperiment
from domain.study.papers import AgentProse, Critique


def finish(p: Project, command: c.FinishAssignment) -> Iterator[e.ProjectEvent]:
    check_open(p, command.assignment)
    match deliverable := command.deliverable:
        case FrozenCorpus():
            yield e.CorpusFrozen(corpus=deliverable)
        case IdeaProposal():
            yield e.IdeasProposed(proposal=deliverable)
        case ProposedExperiment():
            yield from propose(p, deliverable)
        case AgentProse():
            yield e.ProseDrafted(prose=deliverable)
        case Critique():
            yield e.ManuscriptCritiqued(critique=deliverable)
        case _:
            assert_never(deliverable)


def end_round(p: Project, command: c.EndRound) -> Iterator[e.ProjectEvent]:
    check_open(p, command.round.assignment)
    yield e.RoundEnded(round=command.round)


def fail(p: Project, command: c.FailAssignment) -> Iterator[e.ProjectEvent]:
    assignment = _check(due_assignment(p), command.assignment)
    yield e.WorkFailed(problem=command.problem, step=assignment.step)


def report_shortfall(p: Project, command: c.ReportShortfall) -> Iterator[e.ProjectEvent]:
    _check(due_assignment(p), command.assignment)
    met = command.shortfall.limits
    if p.limits.usd != met.usd or p.limits.tokens not in (None, met.tokens):
        raise ScholarError(Code.CONFLICT, "the model budget changed during the request.")
    yield e.ModelBudgetExhausted(assignment=command.assignment, shortfall=command.shortfall)


def allow_panels(p: Project, command: c.AllowPanels, context: Context) -> Iterator[e.ProjectEvent]:
    if command.allowed != p.panels_allowed:
        yield e.PanelsAllowed(allowed=command.allowed, by=context.actor.name)


def check_open(p: Project, id: str) -> None:
    _check(open_assignment(p), id)


def _check(assignment: Assignment | None, id: str) -> Assignment:
    if assignment is None or assignment.id != id:
        raise ScholarError(Code.CONFLICT, f"the study changed during the assignment {id}.")
    return assignment
