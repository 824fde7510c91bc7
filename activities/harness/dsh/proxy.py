"""The one way out of a runtime's sandbox: `POST /v1/messages`, on a Unix socket."""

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
"""DSH gives up on a stream that is silent for five minutes."""


class Proxy:
    def __init__(self, meter: MeteredModel, max_request_size: int) -> None:
        self._meter, self._most = meter, max_request_size
        self._visits: set[asyncio.Task[None]] = set()
        self._answers = 0
        self.halt: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        """Set to the first reason why the rollout cannot go on."""

    @property
    def is_busy(self) -> bool:
        return bool(self._answers)

    @asynccontextmanager
    async def listening(self, socket: Path) -> AsyncIterator[None]:
        # A socket's whole path may have about a hundred bytes, which a home can pass.
        folder = os.open(socket.parent, os.O_PATH)
        try:
            path = f"/proc/self/fd/{folder}/{socket.name}"
            server = await asyncio.start_unix_server(self._admit, path)
            try:
                yield
            finally:
                server.close()
                for visit in self._visits:
                    visit.cancel()
                await asyncio.gather(*self._visits, return_exceptions=True)
        finally:
            os.close(folder)

    def _admit(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._visits.add(visit := asyncio.create_task(self._serve(reader, writer)))
        visit.add_done_callback(self._visits.discard)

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
        """Its session and its body."""
        with suppress(EOFError, ConnectionError, asyncio.LimitOverrunError, KeyError, ValueError):
            first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
            headers = {k.lower(): v.strip() for k, v in (line.split(":", 1) for line in lines)}
            if not first.startswith("POST /v1/messages "):
                return None
            if (size := int(headers["content-length"])) > self._most:
                message = "a request is past `harness.dsh_max_request_size`."
                raise ScholarError(Code.CONTEXT_OVERFLOW, message)
            return headers.get("x-deepseek-harness-session-id", ""), await reader.readexactly(size)
        return None

    async def _answer(self, session: str, content: bytes, writer: asyncio.StreamWriter) -> bytes:
        pulse = asyncio.create_task(_keep_alive(writer))
        self._answers += 1
        try:
            return await self._meter.answer(session, content)
        except SubagentFailed as failure:
            error = {"type": "invalid_request_error", "message": str(failure)}
            event = json.dumps({"type": "error", "error": error})
            return f"event: error\ndata: {event}\n\n".encode()
        finally:
            self._answers -= 1
            pulse.cancel()


async def _keep_alive(writer: asyncio.StreamWriter) -> None:
    while not writer.is_closing():
        writer.write(b": waiting\n\n")
        await asyncio.sleep(_KEEP_ALIVE)
