"""One request at a time to a service, with a pause between two, among all of a home's processes."""

import fcntl
import os
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager

from activities.portable.home import Home
from domain.core.values import digest

_REST = struct.Struct("dd")
"""The layout of a lock file: when the pause began, and how long it is."""


class RequestSlot:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    @property
    def wait(self) -> float:
        """The seconds left of the last pause. A clock that was set back does not lengthen it."""
        since, seconds = _REST.unpack(os.pread(self._descriptor, _REST.size, 0).ljust(16, b"\0"))
        return float(max(min(since + seconds - time.time(), seconds), 0))

    def rest(self, seconds: float) -> None:
        """Starts a pause of `seconds`, in which nobody sends to the service."""
        os.pwrite(self._descriptor, _REST.pack(time.time(), seconds), 0)


@contextmanager
def request_slot(home: Home, service: object) -> Iterator[RequestSlot]:
    """Takes a service's lock, among threads and processes. It frees itself if its holder dies."""
    folder = home.run / "literature"
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder / digest(service)[:16], os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield RequestSlot(descriptor)
    finally:
        os.close(descriptor)
