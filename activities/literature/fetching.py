"""One HTTP exchange, within a time and a size. No message or log line holds its URL."""

import asyncio
import logging
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import httpx
from pydantic import ByteSize

from activities.literature.addresses import PublicOnly
from domain.core.errors import Code, ScholarError

# They log each URL and header, which hold OpenAlex's key and words from the brief.
logging.getLogger("httpx").addFilter(lambda record: record.levelno >= logging.WARNING)
logging.getLogger("httpcore").setLevel(logging.WARNING)

_REDIRECTS = 5
_HEADERS = {"user-agent": "durable-scholar", "accept-encoding": "gzip"}


class Unanswered(ScholarError):
    """A failure that a retry may mend, after `wait` seconds if the service says so."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(Code.LITERATURE_UNAVAILABLE, message)
        self.wait = wait


class ServiceRefused(ScholarError):
    """A failure of the whole service, after which it is asked nothing more."""

    def __init__(self, message: str) -> None:
        super().__init__(Code.LITERATURE_UNAVAILABLE, message)


def unusable_reply(message: str) -> ScholarError:
    """The error for a request that no retry can mend, though other requests may work."""
    return ScholarError(Code.LITERATURE_UNAVAILABLE, message)


@dataclass(frozen=True)
class HttpReply:
    status: int
    headers: Mapping[str, str]
    content: bytes


@dataclass(frozen=True)
class FetchLimits:
    seconds: float
    size: ByteSize
    size_setting: str
    guard: PublicOnly | None = None
    """The check on a link from outside. Without one, a redirect must stay on the same host."""


def fetch(
    url: str,
    bounds: FetchLimits,
    *,
    query: Mapping[str, str | int] | None = None,
    headers: Mapping[str, str] | None = None,
    body: object = None,
) -> HttpReply:
    """Sends a GET, or a POST of JSON if there is a `body`. It blocks, so call it in a thread."""

    # httpx's own timeouts begin anew with each byte, so they never end a reply that trickles.
    async def exchange() -> HttpReply:
        async with asyncio.timeout(bounds.seconds), _client() as client:
            method = "GET" if body is None else "POST"
            request = client.build_request(method, url, params=query, headers=headers, json=body)
            return await _follow(client, request, bounds)

    try:
        return asyncio.run(exchange())
    except TimeoutError:
        raise Unanswered(f"it did not answer in full within {bounds.seconds:g} s.") from None
    except httpx.ConnectError:
        raise Unanswered(
            f"{httpx.URL(url).host} cannot be reached. Check the network, and any proxy."
        ) from None
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, UnicodeError):
        raise unusable_reply("its address or its key holds what HTTP does not allow.") from None
    except (httpx.HTTPError, OSError) as error:
        raise Unanswered(f"the exchange broke off ({type(error).__name__}).") from None


def _client() -> httpx.AsyncClient:
    try:
        return httpx.AsyncClient(headers=_HEADERS, timeout=None, verify=_ssl_context())
    except (ImportError, ValueError):
        raise ServiceRefused("the proxy that the environment names is not an HTTP proxy.") from None


async def _follow(
    client: httpx.AsyncClient, request: httpx.Request, bounds: FetchLimits
) -> HttpReply:
    first = request.url
    for _ in range(1 + _REDIRECTS):
        if not 0 <= (request.url.port or 0) < 2**16:
            raise httpx.InvalidURL("no such port")
        if bounds.guard:
            await bounds.guard.admit(request)
        elif request.url.host != first.host or request.url.scheme not in (first.scheme, "https"):
            raise ServiceRefused(
                "it redirects to another address. If that is right, set `base_url`."
            )
        response = await client.send(request, stream=True)
        try:
            if response.next_request is None:
                return HttpReply(
                    response.status_code, response.headers, await _read(response, bounds)
                )
            request = response.next_request
        finally:
            await response.aclose()
    raise unusable_reply(f"it redirects more than {_REDIRECTS} times.")


async def _read(response: httpx.Response, bounds: FetchLimits) -> bytes:
    too_large = unusable_reply(
        f"its reply is larger than {bounds.size.human_readable()} (`{bounds.size_setting}`)."
    )
    # Packed twice or more tightly, one chunk could fill the memory before it is counted.
    if response.headers.get("content-encoding", "").lower() not in ("", "identity", "gzip"):
        raise unusable_reply("its reply is packed in a way that was not asked for.")
    length = response.headers.get("content-length", "")
    if length.isdecimal() and int(length) > bounds.size:
        raise too_large
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > bounds.size:
            raise too_large
    return bytes(content)


@cache
def _ssl_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()
