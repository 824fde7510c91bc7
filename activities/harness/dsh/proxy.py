"""The one way out of a DSH runtime's sandbox: `POST /v1/messages`, on a Unix socket."""

import asyncio
import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from activities.harness.dsh.meter import MeteredModel, SubagentFailed
from domain.core.errors import Code, ScholarError

_HEAD = b"HTTP/1.1 %s\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n"
_KEEP_ALIVE = 30
"""Seconds between keep-alive lines. DSH gives up on a stream after five silent minutes."""


class ModelProxy:
    def __init__(self, meter: MeteredModel, max_request_size: int) -> None:
        self._meter, self._max_request_size = meter, max_request_size
        self._connections: set[asyncio.Task[None]] = set()
        self._in_flight = 0
        self.halt: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        """Set to the first reason why the rollout cannot go on."""

    @property
    def is_busy(self) -> bool:
        return bool(self._in_flight)

    @asynccontextmanager
    async def listening(self, socket: Path) -> AsyncIterator[None]:
        # A socket's whole path may have about a hundred bytes, which a home can pass.
        folder = os.open(socket.parent, os.O_PATH)
        try:
            path = f"/proc/self/fd/{folder}/{socket.name}"
            server = await asyncio.start_unix_server(self._accept, path)
            try:
                yield
            finally:
                server.close()
                for connection in self._connections:
                    connection.cancel()
                await asyncio.gather(*self._connections, return_exceptions=True)
        finally:
            os.close(folder)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._connections.add(connection := asyncio.create_task(self._serve(reader, writer)))
        connection.add_done_callback(self._connections.discard)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            if request := await self._read(reader):
                writer.write(_HEAD % b"200 OK")
                writer.write(await self._answer(*request, writer))
            else:
                writer.write(_HEAD % b"400 Bad Request")
            with suppress(ConnectionError):
                await writer.drain()
        except Exception as error:
            if not self.halt.done():
                self.halt.set_result(error)
            await asyncio.Event().wait()  # With no answer, DSH records no failure of its own.
        finally:
            writer.close()

    async def _read(self, reader: asyncio.StreamReader) -> tuple[str, bytes] | None:
        """Reads a request's session id and body. None if it is not a valid model request."""
        with suppress(EOFError, ConnectionError, asyncio.LimitOverrunError, KeyError, ValueError):
            first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
            headers = {k.lower(): v.strip() for k, v in (line.split(":", 1) for line in lines)}
            if not first.startswith("POST /v1/messages "):
                return None
            if (size := int(headers["content-length"])) > self._max_request_size:
                message = "a request is past `harness.dsh_max_request_size`."
                raise ScholarError(Code.CONTEXT_OVERFLOW, message)
            return headers.get("x-deepseek-harness-session-id", ""), await reader.readexactly(size)
        return None

    async def _answer(self, session: str, content: bytes, writer: asyncio.StreamWriter) -> bytes:
        keep_alive = asyncio.create_task(_keep_alive(writer))
        self._in_flight += 1
        try:
            return await self._meter.answer(session, content)
        except SubagentFailed as failure:
            error = {"type": "invalid_request_error", "message": str(failure)}
            event = json.dumps({"type": "error", "error": error})
            return f"event: error\ndata: {event}\n\n".encode()
        finally:
            self._in_flight -= 1
            keep_alive.cancel()


async def _keep_alive(writer: asyncio.StreamWriter) -> None:
    while not writer.is_closing():
        writer.write(b": waiting\n\n")
        await asyncio.sleep(_KEEP_ALIVE)
