"""Lets a task sleep until the log grows."""

import asyncio
import contextlib

from outbox.record import Record


class Watch:
    """A commit of this process wakes sleepers at once. One of another is seen within `interval`."""

    def __init__(self, record: Record, interval: float) -> None:
        self._record = record
        self._interval = interval
        self._loop = asyncio.get_running_loop()
        self._committed = asyncio.Event()
        record.listeners.append(self._from_thread)

    async def past(self, position: int, timeout: float | None = None) -> None:
        """Returns when the log has an event after `position`, or when the time is up."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while True:
                    committed = self._committed
                    if self._record.head() > position:
                        return
                    with contextlib.suppress(TimeoutError):
                        async with asyncio.timeout(self._interval):
                            await committed.wait()

    def _from_thread(self) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._wake)

    def _wake(self) -> None:
        self._committed.set()
        self._committed = asyncio.Event()
