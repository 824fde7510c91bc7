"""Streams stored bytes so that a browser saves them, and never runs them as a page of ours."""

import base64
from collections.abc import Iterator
from typing import IO

from fastapi.responses import StreamingResponse

from domain.core.values import Blob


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


def integrity_headers(blob: Blob) -> dict[str, str]:
    """Headers by which a client can tell that a download was cut short or changed (RFC 9530)."""
    sha256 = base64.b64encode(bytes.fromhex(blob.sha256)).decode()
    return {"Content-Length": str(blob.size), "Repr-Digest": f"sha-256=:{sha256}:"}
