"""Streams stored bytes so that a browser saves them, and never runs them as a page of ours."""

from collections.abc import Iterator
from typing import IO

from fastapi.responses import StreamingResponse


def download(
    source: IO[bytes], name: str, media_type: str, headers: dict[str, str] | None = None
) -> StreamingResponse:
    def chunks() -> Iterator[bytes]:
        with source:
            while chunk := source.read(1 << 18):
                yield chunk

    guards = {
        "Content-Disposition": f'attachment; filename="{name}"',
        "Content-Security-Policy": "sandbox",
        "X-Content-Type-Options": "nosniff",
    }
    return StreamingResponse(chunks(), media_type=media_type, headers=guards | (headers or {}))
