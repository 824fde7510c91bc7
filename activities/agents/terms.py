"""Looks up whether an assignment may run, and with which limits and models."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from temporalio import activity

from activities.installation.installation import Installation
from domain.core.errors import Code, ScholarError
from domain.core.spending import Limits
from domain.process.phases import due_assignment, open_assignment
from domain.process.project import Project
from domain.sessions.agents import FOLLOW_UP
from domain.sessions.rules import is_open
from domain.sessions.standalone import StandaloneTask


@dataclass(frozen=True)
class AssignmentTerms:
    scope: str
    assignment: str
    procedure: str
    """The key in `PROCEDURES`: a project's step, or the kind of a standalone task."""
    generation: int
    limits: Limits
    models: Mapping[str, str]
    is_held: bool
    """Whether a budget gate or a parked project pauses it. Requests in flight still count."""
    project: Project | None = None
    standalone: StandaloneTask | None = None

    def check_time(self) -> None:
        deadline = self.standalone.deadline if self.standalone else None
        if deadline and datetime.now(UTC) > deadline:
            raise ScholarError(Code.TIME_EXHAUSTED, "its time limit has passed.")


def terms_of(installation: Installation, scope: str, assignment: str) -> AssignmentTerms | None:
    p, tokens = installation.project(scope), installation.settings.agents.tokens

    def capped(limits: Limits) -> Limits:
        return limits.but(tokens=tokens) if limits.tokens is None else limits

    if assignment.startswith(FOLLOW_UP):
        # It spends from the same budget. At the limit it fails, and opens no gate.
        session = installation.session(scope)
        limits = session.standalone.limits if session.standalone else p.limits
        models = p.study.staff.models if p.draft else {}
        if not is_open(session, assignment) or p.ending or p.archived:
            return None
        return AssignmentTerms(scope, assignment, FOLLOW_UP, 0, capped(limits), models, False)
    if p.exists:
        wanted = open_assignment(p)
        if wanted is None or wanted.id != assignment:
            return None
        models, held = p.study.staff.models, due_assignment(p) != wanted
        return AssignmentTerms(
            scope, assignment, wanted.step, p.epoch, capped(p.limits), models, held, p
        )
    session = installation.session(scope)
    if (standalone := session.standalone) and is_open(session, assignment):
        limits, models = capped(standalone.limits), standalone.models or {}
        kind, generation = standalone.kind, session.generation
        return AssignmentTerms(
            scope, assignment, kind, generation, limits, models, False, standalone=standalone
        )
    return None


def is_wanted(installation: Installation, terms: AssignmentTerms) -> bool:
    """Whether the assignment is still open. Whoever waits on its work ends that work if not.

    A worker that is shutting down only stops waiting, since the next one attaches again.
    """
    if terms_of(installation, terms.scope, terms.assignment) is None:
        return False
    if activity.in_activity() and activity.is_cancelled():
        raise ScholarError(Code.STACK_UNAVAILABLE, "the worker stopped waiting.")
    return True
