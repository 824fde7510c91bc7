"""Whether the log calls for an assignment, and on what terms. Nothing runs without that."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from temporalio import activity

from activities.installation import Installation
from domain.errors import Code, ScholarError
from domain.progress import due_assignment, open_assignment
from domain.project import Project
from domain.sessions.agents import FOLLOW_UP
from domain.sessions.errands import Errand
from domain.sessions.rules import is_open
from domain.spending import Limits


@dataclass(frozen=True)
class Commission:
    scope: str
    assignment: str
    play: str
    """A project's step, or an errand's kind."""
    generation: int
    limits: Limits
    models: Mapping[str, str]
    is_held: bool
    """By a budget gate, or because the project is parked. Requests in flight still count."""
    project: Project | None = None
    errand: Errand | None = None

    def check_time(self) -> None:
        if self.errand and self.errand.deadline and datetime.now(UTC) > self.errand.deadline:
            raise ScholarError(Code.TIME_EXHAUSTED, "its time limit has passed.")


def commission_of(installation: Installation, scope: str, assignment: str) -> Commission | None:
    p, tokens = installation.project(scope), installation.settings.agents.tokens

    def whole(limits: Limits) -> Limits:
        return limits.but(tokens=tokens) if limits.tokens is None else limits

    if assignment.startswith(FOLLOW_UP):
        # It spends from the same budget. At the limit it fails, and opens no gate.
        session = installation.session(scope)
        limits = session.errand.limits if session.errand else p.limits
        models = p.study.staff.models if p.draft else {}
        wants = is_open(session, assignment) and not (p.ending or p.archived)
        return (
            Commission(scope, assignment, FOLLOW_UP, 0, whole(limits), models, False)
            if wants
            else None
        )
    if p.exists:
        wanted = open_assignment(p)
        if wanted is None or wanted.id != assignment:
            return None
        models, held = p.study.staff.models, due_assignment(p) != wanted
        return Commission(scope, assignment, wanted.step, p.epoch, whole(p.limits), models, held, p)
    session = installation.session(scope)
    if (errand := session.errand) and is_open(session, assignment):
        limits, models = whole(errand.limits), errand.models or {}
        return Commission(
            scope, assignment, errand.kind, session.generation, limits, models, False, errand=errand
        )
    return None


def is_wanted(installation: Installation, commission: Commission) -> bool:
    """For whoever waits on a request or a command, and ends it if this turns false.

    A worker that is shutting down only stops waiting, since the next one attaches again.
    """
    if commission_of(installation, commission.scope, commission.assignment) is None:
        return False
    if activity.in_activity() and activity.is_cancelled():
        raise ScholarError(Code.STACK_UNAVAILABLE, "the worker stopped waiting.")
    return True
