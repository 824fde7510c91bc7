"""Routes that page and stream the two trajectories. They read the record, and wake nothing."""

import asyncio
import time
from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Header, Query, Response

from domain.core.errors import Code, ScholarError
from domain.core.values import Problem
from domain.process.decide import PROJECTS
from domain.sessions.rules import SESSIONS
from domain.trajectories.research import ResearchEntry, research_entry
from domain.trajectories.session import SessionEntry, session_entry
from scholar.api.service import Call, Caller
from scholar.api.trajectories import MOST_ITEMS, After, Limit, Page, admit

router = APIRouter(tags=["trajectories"])

Lane = Literal["research", "session"]
Wait = Annotated[float, Query(ge=0, le=60, description="Seconds to wait for a first item.")]


@router.get("/trajectories/{scope}/research")
async def research(
    call: Caller, scope: str, after: After = 0, limit: Limit = 200, wait: Wait = 0
) -> Page[ResearchEntry]:
    """A page with a line for each of the project's events. A standalone task has none."""
    return await _next_page(call, scope, "research", after, limit, wait)


@router.get("/trajectories/{scope}/session")
async def session(
    call: Caller, scope: str, after: After = 0, limit: Limit = 200, wait: Wait = 0
) -> Page[SessionEntry]:
    """A line for each thing that an agent did, without what was said."""
    return await _next_page(call, scope, "session", after, limit, wait)


@router.get(
    "/trajectories/{scope}/{lane}/stream",
    response_class=Response,
    responses={200: {"content": {"text/event-stream": {}}}},
)
async def stream(
    call: Caller,
    scope: str,
    lane: Lane,
    after: After = 0,
    last_event_id: Annotated[int | None, Header(ge=0, lt=2**31)] = None,
) -> Response:
    """A lane's items as server-sent events, each with its cursor as its id.

    `Last-Event-ID` wins over `after`. An event named `refused` ends the stream of a caller who
    may no longer read it.
    """
    from sse_starlette import EventSourceResponse

    start = after if last_event_id is None else last_event_id
    # Before the response begins, so that a refusal has its status.
    first = await _next_page(call, scope, lane, start, MOST_ITEMS, 0)
    return EventSourceResponse(_events(call, scope, lane, first))


async def _events(
    call: Call, scope: str, lane: Lane, page: Page[Any]
) -> AsyncIterator[dict[str, str]]:
    try:
        while True:
            for item in page.items:
                yield {"id": str(item.cursor), "data": item.model_dump_json()}
            page = await _next_page(call, scope, lane, page.cursor, MOST_ITEMS, 60)
    except ScholarError as error:
        yield {"event": "refused", "data": Problem.of(error).model_dump_json()}


async def _next_page(
    call: Call, scope: str, lane: Lane, after: int, limit: int, wait: float
) -> Page[Any]:
    deadline = time.monotonic() + wait
    while True:
        position = call.service.watch.position
        page = await asyncio.to_thread(_page, call, scope, lane, after, limit)
        if page.items or (left := deadline - time.monotonic()) <= 0:
            return page
        await call.service.watch.past(position, left)


def _page(call: Call, scope: str, lane: Lane, after: int, limit: int) -> Page[Any]:
    """One page of a lane. It reads the item at the cursor too, to see that there is one."""
    name = (PROJECTS if lane == "research" else SESSIONS).stream(scope)
    found = call.installation.record.entries(name, max(after - 1, 0), limit + 2)
    # After the reading, so that nothing that follows a caller's removal reaches them.
    call.require_token()
    admit(call, scope)
    if after and not found:
        raise ScholarError(
            Code.INVALID_REQUEST,
            f"the {lane} trajectory of {scope} has no item {after}. Start again from 0.",
        )
    newer = found[1:] if after else found
    shown = research_entry if lane == "research" else partial(session_entry, scope)
    items = tuple(map(shown, newer[:limit]))
    return Page(items=items, cursor=after + len(items), more=len(newer) > limit)
