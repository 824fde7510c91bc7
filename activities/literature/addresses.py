"""Keeps a link that came from outside away from this machine and its network."""

import asyncio
import ipaddress
import socket
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import httpx

from domain.core.errors import Code, ScholarError

_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(ip.packed[-4:]) if ip in _NAT64 else None
        ip = ip.ipv4_mapped or ip.sixtofour or translated or ip
    is_site_local = isinstance(ip, ipaddress.IPv6Address) and ip.is_site_local
    return ip.is_global and not (ip.is_multicast or ip.is_reserved or is_site_local)


@dataclass(frozen=True)
class PublicOnly:
    private_hosts: Collection[str]
    """The hosts that the profile allows although their addresses are not public."""

    async def admit(self, request: httpx.Request) -> None:
        url = request.url
        if url.scheme not in ("http", "https") or not url.host or url.userinfo:
            raise ScholarError(Code.FORBIDDEN, "the link is not a plain http or https address.")
        request.extensions.pop("trace", None)
        if url.host in map(str.lower, self.private_hosts):
            return
        host = url.raw_host.decode()
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
        if not all(is_public(str(address[0])) for *_, address in found):
            raise _not_public()
        is_direct = False

        # A name can resolve to another address the second time, so the one reached counts too.
        async def on_connecting(event: str, details: Mapping[str, Any]) -> None:
            nonlocal is_direct
            if event == "connection.connect_tcp.started":
                is_direct = details["host"] == host  # Else it is the user's proxy.
            elif event == "connection.connect_tcp.complete" and is_direct:
                stream = details["return_value"]
                if not is_public(stream.get_extra_info("server_addr")[0]):
                    await stream.aclose()
                    raise _not_public()

        request.extensions["trace"] = on_connecting


def _not_public() -> ScholarError:
    return ScholarError(
        Code.FORBIDDEN,
        "the link leads to an address that is not public. To allow its host, name it in "
        "`literature.full_text.private_hosts`.",
    )
