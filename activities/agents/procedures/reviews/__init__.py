"""An expert team's review: of a project's manuscript, or of any files as a standalone task."""

from activities.agents.context import ProcedureContext
from activities.agents.procedures.reviews.session import ReviewSession
from activities.teams.manuscript_subjects import manuscript_subject
from domain.study.papers import Critique
from domain.teams.reports import TeamReview
from domain.teams.requests import ReviewRequest, ReviewSubject
from domain.teams.team import Team


def critique(context: ProcedureContext) -> Critique:
    p = context.project
    assert p.study.staff.team is not None
    team = context.blobs.read_value(p.study.staff.team, Team)
    subject = context.once(
        "subject",
        ReviewSubject,
        lambda: manuscript_subject(p, context.blobs, context.settings.teams),
    )
    held = ReviewSession(context, ReviewRequest(team=team, subject=subject)).hold()
    return Critique(
        team=team.name,
        verdict=held.verdict,
        summary=held.summary,
        asks_for_changes=held.proceedings.asks_for_changes,
        report=held.report,
        models=held.models,
    )


def review(context: ProcedureContext) -> TeamReview:
    assert context.terms.standalone is not None
    request = context.blobs.read_value(context.terms.standalone.request, ReviewRequest)
    return ReviewSession(context, request).hold()
