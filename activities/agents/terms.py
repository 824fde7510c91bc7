"""Whether the log calls for an assignment, and on what terms. Nothing runs without that."""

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
    """A project's step, or an errand's kind."""
    generation: int
    limits: Limits
    models: Mapping[str, str]
    is_held: bool
    """By a budget gate, or because the project is parked. Requests in flight still count."""
    project: Project | None = None
    standalone: StandaloneTask | None = None

    def check_time(self) -> None:
        if (
            self.standalone
            and self.standalone.deadline
            and datetime.now(UTC) > self.standalone.deadline
        ):
            raise ScholarError(Code.TIME_EXHAUSTED, "its time limit has passed.")


def terms_of(installation: Installation, scope: str, assignment: str) -> AssignmentTerms | None:
    p, tokens = installation.project(scope), installation.settings.agents.tokens

    def whole(limits: Limits) -> Limits:
        return limits.but(tokens=tokens) if limits.tokens is None else limits

    if assignment.startswith(FOLLOW_UP):
        # It spends from the same budget. At the limit it fails, and opens no gate.
        session = installation.session(scope)
        limits = session.standalone.limits if session.standalone else p.limits
        models = p.study.staff.models if p.draft else {}
        wants = is_open(session, assignment) and not (p.ending or p.archived)
        return (
            AssignmentTerms(scope, assignment, FOLLOW_UP, 0, whole(limits), models, False)
            if wants
            else None
        )
    if p.exists:
        wanted = open_assignment(p)
        if wanted is None or wanted.id != assignment:
            return None
        models, held = p.study.staff.models, due_assignment(p) != wanted
        return AssignmentTerms(
            scope, assignment, wanted.step, p.epoch, whole(p.limits), models, held, p
        )
    session = installation.session(scope)
    if (standalone := session.standalone) and is_open(session, assignment):
        limits, models = whole(standalone.limits), standalone.models or {}
        return AssignmentTerms(
            scope,
            assignment,
            standalone.kind,
            session.generation,
            limits,
            models,
            False,
            standalone=standalone,
        )
    return None


def is_wanted(installation: Installation, terms: AssignmentTerms) -> bool:
    """For whoever waits on a request or a command, and ends it if this turns false.

    A worker that is shutting down only stops waiting, since the next one attaches again.
    """
    if terms_of(installation, terms.scope, terms.assignment) is None:
        return False
    if activity.in_activity() and activity.is_cancelled():
        raise ScholarError(Code.STACK_UNAVAILABLE, "the worker stopped waiting.")
    return True
