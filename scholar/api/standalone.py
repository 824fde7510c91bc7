"""What the routes of reviews and harness runs share: each is one person's standalone task."""

import asyncio
import contextlib

from temporalio.service import RPCError

from domain.sessions.rules import is_open
from outbox.nodes import standalone_tasks_of
from scholar.api.lookup import matching, single_match
from scholar.api.service import Call


def task_ids(call: Call, kind: str) -> list[str]:
    nodes = standalone_tasks_of(call.installation.record.database, call.actor.name)
    return [node.id for node in nodes if node.id.startswith(f"{kind}-")]


def find_task(call: Call, kind: str, words: str, listing: str) -> str:
    """The id of a standalone task, by prefix. Only the person who asked for it can find it."""
    return single_match(matching(task_ids(call, kind), words), kind, words, listing)


async def start_workflow(call: Call, id: str) -> None:
    session = await asyncio.to_thread(call.installation.session, id)
    if session.standalone and is_open(session, id):
        with contextlib.suppress(RPCError):  # It is in the log, so the reconciler starts it.
            await call.service.messenger.start_standalone(id, session.standalone.label)


async def cancel_workflow(call: Call, id: str) -> None:
    with contextlib.suppress(TimeoutError):  # The log is enough to stop every request.
        async with asyncio.timeout(call.service.settings.api.command_timeout):
            await call.service.messenger.cancel_standalone(id)
