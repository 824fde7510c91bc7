"""The HTTP client beneath the SDKs. It alone holds the key, and knows how far a request got."""

import socket
from collections.abc import AsyncIterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import httpx2

from activities.models.routing import Model
from activities.settings.providers import is_local

# The SDKs add credentials and headers that they find in the environment. Those are meant for their
# makers' hosts, so only these are let through.
_PASSED_HEADERS = {"host", "accept", "content-type", "content-length", "user-agent"}
_PASSED_HEADERS |= {"anthropic-version", "anthropic-beta"}
_CONNECT_SECONDS = 20
_PROBE_SECONDS = 60


@dataclass
class HttpExchange:
    """How far one request got, which the SDKs' errors do not always say."""

    is_sent: bool = False
    status: int | None = None
    is_too_large: bool = False

    async def follow(self, event: str, facts: Mapping[str, Any]) -> None:
        if event == "connection.connect_tcp.complete":
            _keep_alive(facts["return_value"].get_extra_info("socket"))
        elif event.endswith("send_request_body.started") and facts["request"].method == b"POST":
            self.is_sent = True  # The other method is a proxy's CONNECT.


EXCHANGE: ContextVar[HttpExchange] = ContextVar("exchange")


@dataclass
class _Capped(httpx2.AsyncByteStream):
    stream: httpx2.AsyncByteStream
    room: int

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self.stream:
            self.room -= len(chunk)
            if self.room < 0:
                EXCHANGE.get().is_too_large = True
                raise httpx2.ReadError("too large")
            yield chunk

    async def aclose(self) -> None:
        await self.stream.aclose()


def http_client(model: Model) -> httpx2.AsyncClient:
    async def on_request(request: httpx2.Request) -> None:
        exchange = EXCHANGE.get()
        # pydantic-ai sends a request anew if Anthropic refuses its earlier thinking as stale.
        exchange.status, request.extensions["trace"] = None, exchange.follow
        for name in set(request.headers) - _PASSED_HEADERS:
            del request.headers[name]
        request.headers["accept-encoding"] = "identity"  # So that the cap is on what is parsed.
        if model.key and model.provider == "anthropic":
            request.headers["x-api-key"] = model.key
        elif model.key:
            request.headers["authorization"] = f"Bearer {model.key}"

    async def on_response(response: httpx2.Response) -> None:
        EXCHANGE.get().status = response.status_code
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Capped(response.stream, model.max_reply_size)

    return httpx2.AsyncClient(
        event_hooks={"request": [on_request], "response": [on_response]},
        follow_redirects=False,  # The key would follow too.
        timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),  # The caller limits the whole.
        # Many servers close an idle connection after 5 s, and one lost in use counts as billed.
        limits=httpx2.Limits(max_connections=None, keepalive_expiry=4),
        trust_env=not is_local(model.base_url),
    )


def _keep_alive(connection: socket.socket) -> None:
    """Turns on TCP keep-alive: a model can think for longer than a router waits in silence."""
    idle = getattr(socket, "TCP_KEEPIDLE", None) or socket.__dict__["TCP_KEEPALIVE"]  # macOS
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    connection.setsockopt(socket.IPPROTO_TCP, idle, _PROBE_SECONDS)
