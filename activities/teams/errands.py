"""Gives a review as an errand. The same review is found again, and never paid for twice."""

from collections.abc import Iterator

from activities.installation import Installation
from activities.models.routing import require_price, route
from activities.outside import Outside
from domain.people import Actor
from domain.sessions.commands import GiveErrand
from domain.sessions.errands import Errand, consent_needed
from domain.sessions.rules import is_open
from domain.spending import Limits
from domain.teams.subjects import ReviewRequest
from domain.teams.team import Team

ROLE = "reviewer"


def latest_take(
    installation: Installation, request: ReviewRequest, *, again: bool
) -> ReviewRequest:
    """`again` begins another, unless the latest is still running."""
    while installation.session((following := request.but(take=request.take + 1)).id).errand:
        request = following
    session = installation.session(request.id)
    return following if again and session.errand and not is_open(session, request.id) else request


def give_review(
    installation: Installation, outside: Outside, request: ReviewRequest, limits: Limits, by: Actor
) -> Errand:
    """A limit that is not given again stays as it was."""
    session = installation.session(request.id)
    if session.errand:
        if session.assignments[request.id].status == "succeeded":
            return session.errand
        limits = session.errand.limits.but(**limits.model_dump(exclude_none=True))
    installation.registry.require_spender(by.name)
    for expert in request.team.manifest.experts:
        require_price(route(outside, ROLE, {}, expert.model_hint), limits.usd)
    errand = Errand(
        kind="review",
        label=f"{request.team.name} reviews {request.subject.name}",
        by=by.name,
        request=installation.blobs.put_value(request),
        limits=limits,
    )
    awaits = consent_needed(by, f"scholar team resume {request.id}")
    installation.tell_session(request.id, GiveErrand(errand=errand, awaits=awaits), by)
    return errand


def unmet_hints(outside: Outside, team: Team) -> Iterator[str]:
    known = {*outside.models, *(row.name for row in outside.models.values())}
    for expert in team.manifest.experts:
        if expert.model_hint and expert.model_hint not in known:
            yield (
                f"No model of the profile is `{expert.model_hint}`, so `{expert.id}` gets the "
                "reviewer's usual one."
            )
