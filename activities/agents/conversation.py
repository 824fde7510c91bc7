"""An agent's turns as the messages of its next request."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    SystemPromptPart,
    TextPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.tools import ToolDefinition

from activities.agents.prompt_specs import ANSWER_TOOL, AnyPromptSpec
from activities.agents.tools.tool import AnyTool
from domain.core.clipping import clipped, size_cap
from domain.sessions.agents import Agent
from outbox.blobs import Blobs

RESPONSE = TypeAdapter(ModelResponse)
LAST_STEP = f"You have no steps left. Call `{ANSWER_TOOL}` now, with the best answer you have."


def messages_of(agent: Agent, blobs: Blobs, room: int, *, is_last: bool) -> list[ModelMessage]:
    """The agent's conversation, with its longest prompts and results clipped to `room` bytes."""
    instructions = blobs.read(agent.spec.instructions).decode()
    fixed = agent.spec.instructions.size + sum(
        t.content.size for t in agent.turns if t.type == "reply"
    )
    sizes = [turn.content.size for turn in agent.turns if turn.type not in ("reply", "acceptance")]
    most = size_cap(sizes, room - fixed)

    messages: list[ModelMessage] = []
    parts: list[ModelRequestPart] = [SystemPromptPart(instructions)]
    reply, results = ModelResponse([]), dict[int, str]()

    def answer_calls(verdict: str) -> None:
        """Adds a result for each of the reply's calls, which providers want before all else."""
        for index, call in enumerate(reply.tool_calls):
            result = results.get(index, verdict if call.tool_name == ANSWER_TOOL else "Not run.")
            parts.append(ToolReturnPart(call.tool_name, result, call.tool_call_id))

    is_open = False
    for turn in agent.turns:
        content = blobs.read(turn.content)
        if turn.type == "reply":
            if is_open:
                answer_calls("")
            reply, results, is_open = RESPONSE.validate_json(content), {}, True
            messages += [ModelRequest(parts), _sendable(reply)]
            parts = []
        elif turn.call is not None:
            results[turn.call] = clipped(content.decode(), most)
        elif turn.type == "message":
            parts.append(UserPromptPart(clipped(content.decode(), most)))
        else:
            said = "Accepted." if turn.type == "acceptance" else clipped(content.decode(), most)
            answer_calls(said)
            is_open = False
            if turn.type == "refusal" and all(c.tool_name != ANSWER_TOOL for c in reply.tool_calls):
                parts.append(UserPromptPart(said))
    if is_open:
        answer_calls("")
    return [*messages, ModelRequest([*parts, *[UserPromptPart(LAST_STEP)] * is_last])]


def tool_definitions(kind: AnyPromptSpec, tools: Sequence[AnyTool]) -> list[ToolDefinition]:
    answer = ToolDefinition(
        name=ANSWER_TOOL,
        description=f"Submits your whole answer, as one `{kind.answer.__name__}`.",
        parameters_json_schema=_schema(kind.answer),
    )
    others = (
        ToolDefinition(
            name=tool.name,
            description=tool.description,
            parameters_json_schema=_schema(tool.arguments),
        )
        for tool in tools
    )
    return [*others, answer]


def _schema(shape: type[BaseModel]) -> Any:
    """A fresh copy of a model's JSON schema, since each provider's client rewrites it."""
    return json.loads(_schema_text(shape))


@cache
def _schema_text(shape: type[BaseModel]) -> str:
    return json.dumps(shape.model_json_schema())


def _sendable(reply: ModelResponse) -> ModelResponse:
    """The reply, with a placeholder if it is empty: providers refuse an empty one."""
    said = reply.tool_calls or (reply.text or "").strip()
    return reply if said else replace(reply, parts=[*reply.parts, TextPart("(no reply)")])


def request_size(messages: Sequence[ModelMessage], tools: Sequence[ToolDefinition]) -> int:
    """A request's size in bytes, which is an upper bound on its tokens."""
    return len(_REQUEST_JSON.dump_json((list(messages), list(tools))))


_REQUEST_JSON = TypeAdapter(tuple[list[ModelMessage], list[ToolDefinition]])
