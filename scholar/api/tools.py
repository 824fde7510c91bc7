"""Routes through which the agent of an MCP host or of DSH lists and calls its tools."""

import re
from functools import partial
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import APIRouter, Body, Header
from fastapi.concurrency import run_in_threadpool
from pydantic import JsonValue
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import ModelFieldsSchema

from activities.agents.tools.tool import ToolContext
from activities.toolsets import call_for_host, tool_of, tools_of
from domain.core.errors import Code, ScholarError
from domain.core.values import Value, to_json_data
from domain.installation.registry import CheckRoot, TokenBinding
from domain.study.sites import without_paths
from scholar.api.chat import Chat
from scholar.api.service import AnyCaller

router = APIRouter(tags=["tools"])


class ToolView(Value):
    name: str
    description: str
    writes: bool
    input_schema: dict[str, JsonValue]
    output_schema: dict[str, JsonValue]


class _NullsLeftOut(GenerateJsonSchema):
    """Makes nullable fields optional: results leave them out, which an MCP host would refuse."""

    def model_fields_schema(self, schema: ModelFieldsSchema) -> JsonSchemaValue:
        shape = super().model_fields_schema(schema)
        fields, wanted = shape["properties"], shape.pop("required", ())
        kept = [name for name in wanted if {"type": "null"} not in fields[name].get("anyOf", ())]
        return shape | {"required": kept} if kept else shape


@router.get("/tools")
def tools(call: AnyCaller, role: str | None = None) -> list[ToolView]:
    """The tools of the token's role, or of `role` if it has none. An unknown role has no tools."""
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
            output_schema=tool.result.model_json_schema(
                mode="serialization", schema_generator=_NullsLeftOut
            ),
        )
        for tool in tools_of(role)
    ]


@router.post("/tools/{name}")
async def call_tool(
    call: AnyCaller,
    chat: Chat,
    name: str,
    arguments: Annotated[dict[str, Any] | None, Body()] = None,
    scholar_root: Annotated[str | None, Header(max_length=12_000)] = None,
) -> dict[str, JsonValue]:
    """Calls a tool, and answers with its result, from which null fields are left out."""
    binding = call.token.binding
    if binding is None:
        raise ScholarError(
            Code.FORBIDDEN,
            "a tool is called with a token that is bound to a role. "
            "`scholar token create --role ROLE --project PROJECT` makes one.",
        )
    tool = tool_of(binding.role, name)

    def run() -> dict[str, JsonValue]:
        p = chat.project()
        context = ToolContext(
            call.installation,
            call.service.services(),
            p.id if p else "",
            send=partial(chat.send, p.id, p.name) if p and tool.writes else None,
            actor=call.actor,
            root=root_of(binding, scholar_root),
            offered=tools_of(binding.role),
            key=call.command_id,
            chat=chat,
        )
        try:
            result: dict[str, JsonValue] = to_json_data(
                call_for_host(tool, context, arguments or {}, call.command_id)
            )
        except ScholarError as error:  # A host shows it to a model, and may send it anywhere.
            raise ScholarError(error.code, without_paths(error.message)) from None
        return result

    # A search can take minutes, so not on asyncio's few threads, which every command needs.
    return await run_in_threadpool(run)


def root_of(binding: TokenBinding, of_session: str | None) -> CheckRoot | None:
    """The folder in which tools work. A client with many sessions sends it percent-encoded."""
    if binding.root is None or not binding.follows_sessions:
        return binding.root
    folder = unquote(of_session or "")
    return binding.root.but(folder=folder) if re.fullmatch(r"/[^\x00]*", folder) else None
