"""An agent's conversation for display, which only members who may read everything can ask for."""

import json
from collections.abc import Callable, Iterator
from typing import Literal

from domain.core.values import Blob, Value
from domain.sessions.agents import Agent, Turn

Read = Callable[[Blob], bytes]


class Part(Value):
    type: Literal[
        "instructions", "prompt", "thinking", "text", "call", "result", "refusal", "answer"
    ]
    tool: str | None = None
    """The tool's name, for a call or its result."""
    text: str


class Exchange(Value):
    """The instructions, or one turn after them."""

    cursor: int
    parts: tuple[Part, ...]


def conversation(agent: Agent, read: Read, after: int, limit: int) -> Iterator[Exchange]:
    """A page of an agent's conversation as stored. A request may have clipped these texts."""
    for index in range(after, min(after + limit, len(agent.turns) + 1)):
        if index == 0:
            parts = [Part(type="instructions", text=read(agent.spec.instructions).decode())]
        else:
            parts = _parts(agent.turns[:index], read)
        yield Exchange(cursor=index + 1, parts=tuple(parts))


def _parts(turns: tuple[Turn, ...], read: Read) -> list[Part]:
    """The displayed parts of the last of the turns."""
    turn = turns[-1]
    content = read(turn.content).decode()
    match turn.type:
        case "message":
            return [Part(type="prompt", text=content)]
        case "reply":
            return list(_parsed(content))
        case "tool":
            reply = next(earlier for earlier in reversed(turns) if earlier.type == "reply")
            calls = [part for part in _parsed(read(reply.content).decode()) if part.type == "call"]
            return [Part(type="result", tool=calls[turn.call or 0].tool, text=content)]
        case "refusal":
            return [Part(type="refusal", text=content)]
        case "acceptance":
            return [Part(type="answer", text=content)]


def _parsed(reply: str) -> Iterator[Part]:
    """The parts of a pydantic-ai `ModelResponse` in JSON, without its ids and signatures."""
    for part in json.loads(reply)["parts"]:
        if part["part_kind"] == "tool-call":
            given = part["args"] or {}
            text = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
            yield Part(type="call", tool=part["tool_name"], text=text)
        elif part["part_kind"] in ("text", "thinking") and part["content"]:
            yield Part(type=part["part_kind"], text=part["content"])
