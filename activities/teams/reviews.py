"""Starts a team's review as a standalone task. The same review is never paid for twice."""

from collections.abc import Iterator

from activities.installation.installation import Installation
from activities.models.routing import require_price, route
from activities.settings.services import ExternalServices
from domain.core.people import Actor
from domain.core.spending import Limits
from domain.sessions.commands import RequestTask
from domain.sessions.rules import is_open
from domain.sessions.standalone import StandaloneTask, consent_needed
from domain.teams.requests import ReviewRequest
from domain.teams.team import Team

ROLE = "reviewer"


def latest_request(
    installation: Installation, request: ReviewRequest, *, again: bool
) -> ReviewRequest:
    """The request for the latest run of this review, or with `again` a new one if that ended."""
    while installation.session((following := request.but(take=request.take + 1)).id).standalone:
        request = following
    session = installation.session(request.id)
    has_ended = session.standalone and not is_open(session, request.id)
    return following if again and has_ended else request


def start_review(
    installation: Installation,
    services: ExternalServices,
    request: ReviewRequest,
    limits: Limits,
    by: Actor,
) -> StandaloneTask:
    """Starts or resumes a review. A spending limit that is not given again stays as it was."""
    session = installation.session(request.id)
    if session.standalone:
        if session.assignments[request.id].status == "succeeded":
            return session.standalone
        limits = session.standalone.limits.but(**limits.model_dump(exclude_none=True))
    installation.registry.require_spender(by.name)
    for expert in request.team.manifest.experts:
        require_price(route(services, ROLE, {}, expert.model_hint), limits.usd)
    standalone = StandaloneTask(
        kind="review",
        label=f"{request.team.name} reviews {request.subject.name}",
        by=by.name,
        request=installation.blobs.put_value(request),
        limits=limits,
    )
    awaits = consent_needed(by, f"scholar team resume {request.id}")
    installation.tell_session(request.id, RequestTask(standalone=standalone, awaits=awaits), by)
    return standalone


def unmet_hints(services: ExternalServices, team: Team) -> Iterator[str]:
    known = {*services.models, *(row.name for row in services.models.values())}
    for expert in team.manifest.experts:
        if expert.model_hint and expert.model_hint not in known:
            yield (
                f"No model of the profile is `{expert.model_hint}`, so `{expert.id}` gets the "
                "reviewer's usual one."
            )
