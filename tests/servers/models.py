"""A loopback server that speaks OpenAI's and Anthropic's protocols, and says what a script says.

with ModelServer(lambda request: answer(title="x").but(thinking="Hm.")) as server:
    profile = f'base_url = "{server.url}/v1"'
"""

import json
import re
import socket
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal, Self

from domain.core.spending import Usage
from tests.servers import model_protocols as wire

ANSWER_TOOL = "submit_answer"
_ROUTES = {
    "/v1/chat/completions": ("openai", wire.read_chat, wire.write_chat),
    "/v1/responses": ("openai", wire.read_responses, wire.write_responses),
    "/v1/messages": ("anthropic", wire.read_messages, wire.write_messages),
    "/anthropic/v1/messages": ("anthropic", wire.read_messages, wire.write_messages),
}


@dataclass(frozen=True)
class Request:
    protocol: str
    """`openai` or `anthropic`."""
    path: str
    model: str
    headers: Mapping[str, str]
    """By lower-case name."""
    body: dict[str, Any]
    system: str
    prompts: tuple[str, ...]
    results: tuple[str, ...]
    tools: tuple[str, ...]
    turn: int
    """The number of assistant messages so far."""
    wants: str | None
    """The name of the answer's class."""
    max_tokens: int | None

    @property
    def prompt(self) -> str:
        return self.prompts[0]

    @property
    def text(self) -> str:
        """Every string in the request, with the model's own turns and the tools' schemas."""
        return "\n".join(_strings(self.body))


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: tuple[tuple[str, str], ...] = ()
    """Each tool's name, and its arguments as JSON text."""
    thinking: str = ""
    cut_off: bool = False
    usage: Usage | Literal["estimated"] | None = "estimated"
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    body: object = None
    """Sent in place of a reply: text and bytes as they are, anything else as JSON."""
    hangs_up: bool = False

    def but(self, **changes: Any) -> Self:
        """Such as `thinking="Hm."`, `cut_off=True`, `usage=Usage(input=5)` or `usage=None`."""
        return replace(self, **changes)

    def __add__(self, other: Self) -> Self:
        """Both in one reply."""
        return self.but(text=self.text + other.text, calls=self.calls + other.calls)


def answer(**data: object) -> Reply:
    return call(ANSWER_TOOL, **data)


def call(name: str, /, **arguments: object) -> Reply:
    return raw_call(name, json.dumps(arguments))


def raw_call(name: str, json_text: str, **options: Any) -> Reply:
    return Reply(calls=((name, json_text),), **options)


def say(text: str, **options: Any) -> Reply:
    return Reply(text=text, **options)


def fail(status: int, headers: Mapping[str, str] | None = None, body: object = None) -> Reply:
    said = _error("The script says no.", "error") if body is None else body
    return Reply(status=status, headers=headers or {}, body=said)


def hang_up() -> Reply:
    return Reply(hangs_up=True)


class ModelServer:
    def __init__(self, script: Callable[[Request], Reply]) -> None:
        self.script = script
        """Runs on the request's own thread, so it may block."""
        self.requests: list[Request] = []
        self.refused: list[str] = []
        """Why each malformed request was answered with 400. These never reach the script."""
        self.billed = 0
        self.connections: list[socket.socket] = []
        self._lock = threading.Lock()
        self._http = _Listener(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._http.shutdown()
        self._http.server_close()
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def respond(self, path: str, headers: Mapping[str, str], content: bytes) -> Reply:
        if path not in _ROUTES:
            return fail(404, body=_error("Not found.", "not_found_error"))
        protocol, read, write = _ROUTES[path]
        try:
            body = json.loads(content)
            seen = read(body)
            seen.settle()
            wire.require(seen.prompts, "at least one user message is required")
        except (wire.Malformed, ValueError, LookupError, TypeError) as fault:
            self.refused.append(repr(fault))
            return fail(400, body=_error(str(fault), "invalid_request_error"))
        # Providers' schema transformers drop titles, so the name is in the tool's description.
        wants = re.search(r"`(\w+)`", seen.tools.get(ANSWER_TOOL, ""))
        request = Request(
            protocol=protocol,
            path=path,
            model=body["model"],
            headers=headers,
            body=body,
            system="\n\n".join(seen.system),
            prompts=tuple(seen.prompts),
            results=tuple(seen.results),
            tools=tuple(seen.tools),
            turn=seen.turn,
            wants=wants[1] if wants else None,
            max_tokens=seen.max_tokens,
        )
        self.requests.append(request)
        try:
            reply = self.script(request)
        except Exception:
            traceback.print_exc()
            return fail(400, body=_error("The script raised.", "invalid_request_error"))
        if reply.hangs_up or reply.body is not None:
            return reply
        usage = _usage(reply, request, len(content))
        with self._lock:
            self.billed += sum(usage or ())
        said = wire.Said(reply.text, reply.thinking, reply.calls, reply.cut_off, usage)
        written = write(said, request.model)
        if protocol == "anthropic" and body.get("stream"):
            streamed = {"content-type": "text/event-stream", **reply.headers}
            return reply.but(body=wire.stream_messages(written), headers=streamed)
        return reply.but(body=written)


class _Listener(ThreadingHTTPServer):
    request_queue_size = 256
    owner: ModelServer


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Listener

    def handle(self) -> None:
        self.server.owner.connections.append(self.connection)
        with suppress(ConnectionError):  # A client that was killed, or gave up.
            super().handle()

    def do_POST(self) -> None:
        length = int(self.headers["content-length"])
        content = self.rfile.read(length)
        if len(content) < length:
            raise ConnectionError
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.owner.respond(self.path.partition("?")[0], headers, content)
        if reply.hangs_up:
            self.close_connection = True
            return
        body = reply.body if isinstance(reply.body, str | bytes) else json.dumps(reply.body)
        data = body.encode() if isinstance(body, str) else body
        self.send_response(reply.status)
        usual = {"content-type": "application/json", "content-length": str(len(data))}
        for name, value in (usual | {k.lower(): v for k, v in reply.headers.items()}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_: object) -> None:
        pass


def _usage(reply: Reply, request: Request, size: int) -> tuple[int, int, int, int] | None:
    if isinstance(given := reply.usage, Usage):
        return given.input, given.cache_read, given.cache_write, given.output
    said = len((reply.text + reply.thinking + "".join(map("".join, reply.calls))).encode())
    return given and (size // 4, 0, 0, min(said // 4 + 1, request.max_tokens or said + 1))


def _error(message: str, kind: str) -> dict[str, object]:
    return {"type": "error", "error": {"type": kind, "message": message}}


def _strings(data: object) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _strings(item)
