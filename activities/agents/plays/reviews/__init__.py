"""An expert team's review: of a project's manuscript, or of any files as an errand."""

from activities.agents.desk import Desk
from activities.agents.plays.reviews.kinds import KINDS
from activities.agents.plays.reviews.sitting import Sitting
from activities.teams.dossiers import dossier
from domain.papers import Critique
from domain.teams.reports import TeamReview
from domain.teams.subjects import ReviewRequest, Subject
from domain.teams.team import Team

__all__ = ["KINDS", "critique", "review"]


def critique(desk: Desk) -> Critique:
    p = desk.project
    assert p.study.staff.team is not None
    team = desk.blobs.read_value(p.study.staff.team, Team)
    subject = desk.once("subject", Subject, lambda: dossier(p, desk.blobs, desk.settings.teams))
    held = Sitting(desk, ReviewRequest(team=team, subject=subject)).hold()
    return Critique(
        team=team.name,
        verdict=held.verdict,
        summary=held.summary,
        asks_for_changes=held.proceedings.asks_for_changes,
        report=held.report,
        models=held.models,
    )


def review(desk: Desk) -> TeamReview:
    assert desk.commission.errand is not None
    request = desk.blobs.read_value(desk.commission.errand.request, ReviewRequest)
    return Sitting(desk, request).hold()
