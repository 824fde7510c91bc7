"""Finds which user account of this machine is at the other end of a connection.

A browser sends its cookie to every port of a host, so a server that another user runs on
127.0.0.1 receives ours. A session is therefore tied to the account that signed in, and the
operating system says which account opened each connection.
"""

import struct
import sys
from contextlib import suppress
from ipaddress import IPv6Address, ip_address
from pathlib import Path

import psutil

Address = tuple[str, int]

UNKNOWN = "unknown"
"""The account of a caller on another machine, or of one that the system does not name."""

_READINGS = 3
"""How often Linux's table is read, since it can skip a row as other connections close."""


def account_of(client: Address, server: Address) -> str:
    """The user id, as text, that owns the client's end of a connection to `server`."""
    if client[0] != server[0] and not ip_address(client[0]).is_loopback:
        return UNKNOWN
    if sys.platform != "linux":
        return owner_among_processes(client, server)
    owners = (owner_in_kernel_table(client, server) for _ in range(_READINGS))
    return next((owner for owner in owners if owner != UNKNOWN), UNKNOWN)


def owner_in_kernel_table(client: Address, server: Address) -> str:
    """Looks in Linux's tables of TCP sockets, which name the owner of each."""
    # An IPv6 socket can connect to an IPv4 address, and is then listed in the second table.
    for table, version in (("tcp", 4), ("tcp6", 6)):
        ends = f" {_as_listed(client, version)} {_as_listed(server, version)} "
        with suppress(OSError), Path("/proc/net", table).open() as rows:
            for fields in (row.split() for row in rows if ends in row):
                user, inode = fields[7], fields[9]
                if inode != "0":  # A socket that has been closed is listed as root's.
                    return user
    return UNKNOWN


def owner_among_processes(client: Address, server: Address) -> str:
    """Looks through the sockets of each process that this user may inspect, as macOS requires."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if any((c.laddr, c.raddr) == (client, server) for c in process.net_connections("tcp")):
                return str(process.uids().effective)
    return UNKNOWN


def _as_listed(address: Address, version: int) -> str:
    host = ip_address(address[0])
    if host.version < version:
        host = IPv6Address(f"::ffff:{host}")
    words = "".join(f"{word:08X}" for (word,) in struct.iter_unpack("=I", host.packed))
    return f"{words}:{address[1]:04X}"
