"""Routes for a team's review of a folder or a manuscript."""

import asyncio
import io
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import Field

from activities.teams.discovery import find_team
from activities.teams.reviews import latest_request, start_review, unmet_hints
from activities.teams.subjects import pin_subject
from domain.core.errors import Code, ScholarError
from domain.core.fields import Name, Prose
from domain.core.spending import Limits
from domain.core.values import Problem, Value
from domain.installation.registry import require_owner
from domain.sessions.agents import Status
from domain.sessions.commands import CloseAssignment
from domain.teams.proceedings import Proceedings, Verdict
from domain.teams.reports import TeamReview
from domain.teams.requests import Omission, ReviewRequest
from scholar.api.downloads import download
from scholar.api.service import Call, Caller, RequestBody
from scholar.api.standalone import cancel_workflow, find_task, start_workflow
from scholar.api.studies import AbsolutePath
from workflows.names import workflow_id

router = APIRouter(tags=["teams"])


class NewReview(RequestBody):
    path: AbsolutePath
    """A folder or a manuscript on this machine."""
    team: Name = "paper-review"
    focus: Prose = Field(default="", max_length=10_000)
    tokens: int | None = Field(default=None, ge=0, lt=2**53)
    usd: float | None = Field(default=None, ge=0)
    again: bool = False
    """Pays for a fresh review, though the same one was asked for before."""
    folder: AbsolutePath | None = None
    """Where the caller is. The teams of the repository around it come first."""
    dsh_home: AbsolutePath | None = None
    git_variables: dict[str, str] | None = None
    """The caller's variables by which git finds what to ignore. Default: the stack's."""


class ReviewResumeRequest(Limits, RequestBody):
    pass


class Reviewer(Value):
    label: str
    status: Status
    problem: Problem | None
    """Why it failed, or why it waits."""


class ReviewView(Value):
    id: str
    team: str
    subject: str
    status: Status
    problem: Problem | None
    agents: tuple[Reviewer, ...]
    tokens: int
    usd: float | None
    """None if a model's price is unknown."""
    limits: Limits
    omissions: tuple[Omission, ...]
    temporal_url: str | None
    verdict: Verdict | None = None
    summary: tuple[str, ...] = ()
    proceedings: Proceedings | None = None
    models: tuple[str, ...] = ()
    text: str | None = None
    """The report, in Markdown."""
    notes: tuple[str, ...] = ()


@router.post("/reviews")
async def start(call: Caller, body: NewReview) -> ReviewView:
    """Starts the review, takes it up again, or finds it done."""
    require_owner(call.actor, "name a folder on this machine")
    id, notes = await asyncio.to_thread(_order_review, call, body)
    view = await asyncio.to_thread(_view, call, id)
    await start_workflow(call, id)
    return view.but(notes=notes)


@router.get("/reviews/{review}")
async def follow(
    call: Caller, review: str, wait: Annotated[float, Query(ge=0, le=60)] = 0
) -> ReviewView:
    """A review, by id or unique prefix. While it runs, waits up to `wait` seconds for news."""
    position = call.service.watch.position
    id = await asyncio.to_thread(_find, call, review)
    view = await asyncio.to_thread(_view, call, id)
    if view.status != "running" or not wait:
        return view
    await call.service.watch.past(position, wait)
    return await asyncio.to_thread(_view, call, id)


@router.post("/reviews/{review}/resume")
async def resume(call: Caller, review: str, more: ReviewResumeRequest) -> ReviewView:
    """Goes on with a review that stopped, or consents to one that an agent asked for."""
    id = await asyncio.to_thread(_find, call, review)
    if call.actor.kind != "person":
        raise ScholarError(Code.FORBIDDEN, "only a person can consent to a review's spending.")

    def give() -> None:
        installation, standalone = call.installation, call.installation.session(id).standalone
        assert standalone is not None
        request = installation.blobs.read_value(standalone.request, ReviewRequest)
        start_review(
            installation, call.service.services(), request, Limits(**dict(more)), call.actor
        )

    await asyncio.to_thread(give)
    await start_workflow(call, id)
    return await asyncio.to_thread(_view, call, id)


@router.post("/reviews/{review}/cancel")
async def cancel(call: Caller, review: str) -> ReviewView:
    """Cancels a review, and keeps what it has paid for. One that is over stays as it is."""
    id = await asyncio.to_thread(_find, call, review)
    closing = CloseAssignment(assignment=id, status="cancelled")
    await asyncio.to_thread(call.installation.tell_session, id, closing, call.actor)
    await cancel_workflow(call, id)
    return await asyncio.to_thread(_view, call, id)


@router.get("/reviews/{review}/report")
def report(call: Caller, review: str) -> StreamingResponse:
    view = _view(call, _find(call, review))
    if view.text is None:
        raise ScholarError(
            Code.WRONG_STATE, f"{view.id} has no report: its status is {view.status}."
        )
    return download(io.BytesIO(view.text.encode()), f"{view.id}.md", "text/markdown")


def _order_review(call: Call, body: NewReview) -> tuple[str, tuple[str, ...]]:
    installation, services = call.installation, call.service.services()
    team = find_team(
        body.team, body.folder or Path("/"), installation.settings.teams, body.dsh_home
    )
    wanted = ReviewRequest(
        team=team,
        subject=pin_subject(installation, body.path, body.git_variables),
        focus=body.focus,
    )
    request = latest_request(installation, wanted, again=body.again)
    limits = Limits(tokens=body.tokens, usd=body.usd)
    start_review(installation, services, request, limits, call.actor)
    return request.id, tuple(unmet_hints(services, team))


def _find(call: Call, words: str) -> str:
    return find_task(call, "review", words, "scholar team reviews")


def _view(call: Call, id: str) -> ReviewView:
    session, blobs = call.installation.session(id), call.installation.blobs
    assert session.standalone is not None
    request = blobs.read_value(session.standalone.request, ReviewRequest)
    limits = session.standalone.limits
    standing, usual = session.assignments[id], call.installation.settings.agents.tokens
    view = ReviewView(
        id=id,
        team=request.team.name,
        subject=request.subject.name,
        status=standing.status,
        problem=standing.problem,
        agents=tuple(
            Reviewer(
                label=agent.spec.label,
                status=agent.status,
                problem=agent.problem or (agent.waits_for if agent.waits_until else None),
            )
            for agent in session.agents.values()
        ),
        tokens=session.spent.tokens,
        usd=session.spent.cost,
        limits=limits.but(tokens=usual) if limits.tokens is None else limits,
        temporal_url=call.service.temporal_url(workflow_id("TeamReview", id)),
        omissions=request.subject.omissions,
    )
    if standing.result is None:
        return view
    held = dict(blobs.read_value(standing.result, TeamReview))
    return view.but(text=blobs.read(held.pop("report")).decode(), **held)
