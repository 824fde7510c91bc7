"""The route that gives a continuable agent a further message."""

import asyncio
import contextlib
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field
from temporalio.service import RPCError

from activities.agents.prompting import render
from domain.core.fields import Text
from domain.core.values import digest
from domain.process.rules.guards import refuse_if_over
from domain.sessions.agents import FOLLOW_UP
from domain.sessions.commands import FollowUp
from scholar.api import trajectories
from scholar.api.service import Call, Caller, RequestBody

router = APIRouter(tags=["trajectories"])


class FollowUpRequest(RequestBody):
    parent: str
    """The agent's parent."""
    message: Annotated[Text, Field(max_length=20_000)]


@router.post("/trajectories/{scope}/nodes/{node}/follow-ups")
async def follow_up(
    call: Caller, scope: str, node: str, body: FollowUpRequest
) -> trajectories.NodeView:
    """Answers with a new child of the agent, which has its conversation and will reply."""
    id = await asyncio.to_thread(_ask, call, scope, node, body)
    with contextlib.suppress(RPCError):  # It is in the log, so the reconciler starts it.
        await call.service.messenger.start_follow_up(scope, id)
    return await asyncio.to_thread(trajectories.node, call, scope, f"{id}.reply")


def _ask(call: Call, scope: str, node: str, body: FollowUpRequest) -> str:
    if p := trajectories.admit(call, scope, "draft"):
        refuse_if_over(p)
    id = f"{FOLLOW_UP}-{digest([call.actor, call.command_id, node, body.message])[:8]}"
    prompt = call.installation.blobs.put(
        render(FOLLOW_UP, message=body.message).encode(errors="replace")
    )
    command = FollowUp(assignment=id, agent=node, parent=body.parent, prompt=prompt)
    call.installation.tell_session(scope, command, call.actor)
    return id
