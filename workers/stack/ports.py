"""Chooses ports, and asks our own servers on them."""

import json
import socket
import zlib
from collections.abc import Sequence
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

LOOPBACK = "127.0.0.1"


def usual_ports(folder: Path) -> range:
    """Four ports that follow from a folder's path.

    Links then outlive restarts, and a process left over from one home does not meet the server
    of another. They lie below the ports that the system hands out.
    """
    first = 20_000 + zlib.crc32(bytes(folder)) % 3000 * 4
    return range(first, first + 4)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family)


def listen_failure(error: OSError) -> str:
    """Why listening failed, without the address that `create_server` appends."""
    return str(error.strerror).partition(" (while")[0]


def is_free(host: str, port: int) -> bool:
    try:
        listen(host, port).close()
    except OSError:
        return False
    return True


def free_ports(wanted: Sequence[tuple[str, int]]) -> list[int]:
    """The wanted port of each host, or another where it is taken. No two are the same."""
    held = []
    try:
        for host, port in wanted:
            try:
                held.append(listen(host, port))
            except OSError:
                held.append(listen(host, 0))
        return [server.getsockname()[1] for server in held]
    finally:
        for server in held:
            server.close()


def local_address(host: str, port: int) -> str:
    """`host:port` for reaching, from this machine, a server that listens on `host`."""
    host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def request_json(address: str, path: str, body: object = None) -> dict[str, Any]:
    """A server's JSON reply, or nothing if it is not ready. No proxy is used."""
    connection = HTTPConnection(address, timeout=2)
    try:
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body))
        connection.request(method, path, content)
        response = connection.getresponse()
        reply = json.loads(response.read(2**20))
    except (OSError, HTTPException, ValueError):
        return {}
    finally:
        connection.close()
    return reply if response.status == 200 and isinstance(reply, dict) else {}
