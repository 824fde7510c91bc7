"""A stream that says when a page is out of date. It carries no content."""

import asyncio
from collections.abc import AsyncIterator

from fastapi import APIRouter, Response

from domain.core.errors import ScholarError
from domain.core.values import Problem, digest
from domain.process.decide import PROJECTS
from domain.sessions.rules import SESSIONS
from outbox.nodes import standalone_tasks_of
from outbox.views import list_projects
from scholar.api.service import Call, Caller
from scholar.api.trajectories import admit

router = APIRouter(tags=["console"])

_OVERVIEW_PAUSE = 0.5


@router.get(
    "/changes", response_class=Response, responses={200: {"content": {"text/event-stream": {}}}}
)
async def changes(call: Caller, scope: str | None = None) -> Response:
    """Sends an event now and at each change of `scope`, or of any project or task of yours."""
    from sse_starlette import EventSourceResponse

    await asyncio.to_thread(change_marker, call, scope)  # So that a refusal has its status.
    return EventSourceResponse(_events(call, scope))


def change_marker(call: Call, scope: str | None) -> str:
    call.require_token()
    record = call.installation.record
    if scope is None:
        database, person = record.database, call.actor.name
        tasks = [(node.id, node.status) for node in standalone_tasks_of(database, person)]
        return digest([tasks, [(r.id, r.revision) for r in list_projects(database, person)]])[:16]
    admit(call, scope)
    return f"{record.load(PROJECTS, scope).revision}.{record.load(SESSIONS, scope).revision}"


async def _events(call: Call, scope: str | None) -> AsyncIterator[dict[str, str | int]]:
    said = None
    try:
        while True:
            position = call.service.watch.position
            if (now := await asyncio.to_thread(change_marker, call, scope)) != said:
                yield {"data": (said := now), "retry": 1000}
            await asyncio.sleep(0 if scope else _OVERVIEW_PAUSE)
            await call.service.watch.past(position, 60)
    except ScholarError as error:
        yield {"event": "refused", "data": Problem.of(error).model_dump_json()}
