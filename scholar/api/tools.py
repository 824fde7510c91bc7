"""Routes through which a host's agent lists and calls its tools."""

import asyncio
import itertools
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Body
from fastapi.concurrency import run_in_threadpool
from pydantic import JsonValue

from activities.tools.registry import call_for_host, tool_of, tools_of
from activities.tools.tool import Scene
from domain.commands import Instruction
from domain.errors import Code, ScholarError
from domain.values import Value, plain
from scholar.api.service import AnyCaller

router = APIRouter(tags=["tools"])


class ToolView(Value):
    name: str
    description: str
    writes: bool
    input_schema: dict[str, JsonValue]
    output_schema: dict[str, JsonValue]


@router.get("/tools")
def tools(call: AnyCaller, role: str | None = None) -> list[ToolView]:
    """Those of the token's role. A token that has none names one. An unknown role has no tools."""
    binding = call.token.binding
    if binding and role not in (None, binding.role):
        raise ScholarError(Code.FORBIDDEN, f"this token's role is {binding.role}, and no other.")
    if (role := binding.role if binding else role) is None:
        raise ScholarError(Code.INVALID_REQUEST, "name a role, as in `/v2/tools?role=director`.")
    return [
        ToolView(
            name=tool.name,
            description=tool.description,
            writes=tool.writes,
            input_schema=tool.arguments.model_json_schema(),
            output_schema=tool.result.model_json_schema(mode="serialization"),
        )
        for tool in tools_of(role)
    ]


@router.post("/tools/{name}")
async def call_tool(
    call: AnyCaller, name: str, arguments: Annotated[dict[str, Any] | None, Body()] = None
) -> dict[str, JsonValue]:
    """Answers with the tool's result, in which a field that is null is left out."""
    binding = call.token.binding
    if binding is None:
        raise ScholarError(
            Code.FORBIDDEN,
            "a tool is called with a token that is bound to a project and a role. "
            "`scholar token create --role ROLE --project PROJECT` makes one.",
        )
    tool, loop, sent = tool_of(binding.role, name), asyncio.get_running_loop(), itertools.count(1)

    def run() -> dict[str, JsonValue]:
        p = call.project(binding.project)

        def send(instruction: Instruction) -> None:
            # One call may give several commands. Each has a key that follows from the call's.
            keyed = replace(call, command_id=f"{call.command_id}/{next(sent)}")
            asyncio.run_coroutine_threadsafe(keyed.send(p.id, p.name, instruction), loop).result()

        outside, may_send = call.service.outside(), send if tool.writes else None
        scene = Scene(call.installation, outside, p.id, send=may_send, actor=call.actor)
        scene = replace(
            scene, root=binding.root, offered=tools_of(binding.role), key=call.command_id
        )
        result: dict[str, JsonValue] = plain(
            call_for_host(tool, scene, arguments or {}, call.command_id)
        )
        return result

    # A search can take minutes, so not on asyncio's few threads, which every command needs.
    return await run_in_threadpool(run)
