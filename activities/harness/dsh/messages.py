"""One request in Anthropic's Messages protocol: what may be in it, and sending it once."""

import asyncio
import json
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal

import httpx2
from pydantic import BaseModel, Field, JsonValue, ValidationError
from pydantic_ai import exceptions as x

from activities.harness.dsh.requirements import messages_url
from activities.models.failures import failure_of
from activities.models.routing import Model
from activities.models.transport import EXCHANGE, HttpExchange, http_client
from domain.core.errors import Code, ScholarError
from domain.core.spending import Price, Usage

_HEADERS = {
    "content-type": "application/json",
    "accept": "text/event-stream",
    "anthropic-version": "2023-06-01",
}
_BUCKETS = {
    "input_tokens": "input",
    "cache_read_input_tokens": "cache_read",
    "cache_creation_input_tokens": "cache_write",
    "output_tokens": "output",
}
_DONE_LINE = re.compile(rb"(?m)^(event:.*\n)?data: ?\[DONE\]\s*\Z")
"""Matches OpenAI's `[DONE]` line, with which a gateway may end a whole reply."""


class _Text(BaseModel):
    type: Literal["text"]
    text: str


class _Thinking(BaseModel):
    type: Literal["thinking"]
    thinking: str
    signature: str | None = None


class _Call(BaseModel):
    type: Literal["tool_use"]
    id: str
    name: str
    input: dict[str, JsonValue]


class _Result(BaseModel):
    type: Literal["tool_result"]
    tool_use_id: str
    content: list[_Text]
    is_error: bool | None = None


class _Message(BaseModel):
    role: Literal["user", "assistant"]
    content: list[_Text | _Thinking | _Call | _Result]


class _Tool(BaseModel):
    name: str
    description: str
    input_schema: dict[str, JsonValue]


class _Mode(BaseModel):
    type: Literal["enabled", "disabled"]


class _Effort(BaseModel):
    effort: str


class ProxiedRequest(BaseModel, extra="forbid"):
    """A model request from the sandbox, where any command can send one. So it may hold no session
    log, no tool that the provider runs, and nothing that it would fetch or count above its bytes.
    """

    model: str = ""
    stream: bool = True
    messages: list[_Message]
    max_tokens: int = Field(gt=0)
    system: str | None = None
    tools: list[_Tool] | None = None
    thinking: _Mode | None = None
    output_config: _Effort | None = None
    temperature: float | None = None
    stop_sequences: list[str] | None = None

    @classmethod
    def read(cls, content: bytes, model: Model) -> "ProxiedRequest":
        try:
            # By way of Python's parser, which takes half a character as JavaScript writes it.
            whole = json.dumps(json.loads(content), ensure_ascii=False).encode(errors="replace")
            parsed = cls.model_validate_json(whole)
        except (ValueError, RecursionError):
            message = "DeepSeek Harness sent a request that holds more than text and tool calls."
            raise ScholarError(Code.MODEL_REFUSED, message) from None
        return parsed.model_copy(update={"max_tokens": min(parsed.max_tokens, model.max_tokens)})

    def body(self, model: Model) -> bytes:
        fields = self.model_dump(exclude_none=True) | {"model": model.name, "stream": True}
        return json.dumps(fields, ensure_ascii=False).encode()


@dataclass(frozen=True)
class StreamedReply:
    events: bytes
    usage: Usage | None
    """None if the provider reported none."""
    price: Price | None


class _WithUsage(BaseModel):
    usage: dict[str, JsonValue] | None = None


class _Event(_WithUsage):
    type: str
    message: _WithUsage = _WithUsage()


def client_for(model: Model) -> httpx2.AsyncClient:
    """An HTTP client that sends the key as Anthropic wants it, as DeepSeek does here too."""
    return http_client(replace(model, provider="anthropic"))


async def send(http: httpx2.AsyncClient, model: Model, body: bytes) -> StreamedReply:
    """Sends a request once and returns its whole reply, or raises `RequestFailure`."""
    EXCHANGE.set(exchange := HttpExchange())
    began = datetime.now(UTC)
    try:
        async with asyncio.timeout(model.timeout):
            response = await http.post(messages_url(model), content=body, headers=_HEADERS)
        if response.status_code != 200:
            raise _refusal(response, model)
        events = _DONE_LINE.sub(b"", response.content)
        usage = await asyncio.to_thread(_usage, events, model)
    except httpx2.TransportError:
        error: Exception = x.ModelConnectionError(model.name, "")
    except (x.ModelAPIError, TimeoutError, ValidationError, httpx2.HTTPError) as raised:
        error = raised
    else:
        paid = model.listing.paid(usage, began) if usage and model.listing else None
        return StreamedReply(events, usage, paid or model.price)
    raise failure_of(error, exchange, model, model.timeout)


def _refusal(response: httpx2.Response, model: Model) -> x.ModelAPIError:
    said = response.text.lower()
    if re.search("prompt is too long|maximum context length", said):
        return x.ModelContextWindowExceededError(model.name, "")
    if "credit balance" in said:
        return x.ModelQuotaExceededError(model.name, "")
    return x.ModelHTTPError(response.status_code, model.name, said, headers=response.headers)


def _usage(stream: bytes, model: Model) -> Usage | None:
    """A streamed reply's token usage, from the last of each running total."""
    lines = (line for line in stream.splitlines() if line.startswith(b"data:"))
    events = [_Event.model_validate_json(line.removeprefix(b"data:")) for line in lines]
    kinds = {event.type for event in events}
    if "error" in kinds:
        raise x.ModelServerError(model.name, "")
    if "message_stop" not in kinds:
        raise x.ModelConnectionError(model.name, "") if events else x.ModelAPIError(model.name, "")
    counts = {
        _BUCKETS[name]: count
        for event in events
        for name, count in (event.usage or event.message.usage or {}).items()
        if name in _BUCKETS and isinstance(count, int)
    }
    usage = Usage(**counts)
    is_sound = usage.total > usage.output and all(0 <= count < 2**32 for count in counts.values())
    return usage if is_sound else None
