"""Lets a task sleep until the log grows."""

import asyncio
import contextlib
import time

from domain.core.errors import Code, ScholarError
from outbox.record import Record


class LogWatch:
    """Wakes tasks when the log grows: at once for this process's commits, else within `interval`.

    Note `position` before you read what you are waiting on, and no commit can slip in between.
    """

    def __init__(self, record: Record, interval: float) -> None:
        self.position = 0
        """The end of the log, when it was last looked at."""
        self._record = record
        self._interval = interval
        self._looked = 0.0
        self._loop = asyncio.get_running_loop()
        self._grown = asyncio.Event()
        self._look()
        record.listeners.append(self._from_thread)

    async def past(self, position: int, timeout: float | None = None) -> None:
        """Returns when the log has an event after `position`, or when the time is up."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while self.position <= position:
                    try:
                        async with asyncio.timeout(self._interval):
                            await self._grown.wait()
                    except TimeoutError:
                        # However many sleep, one of them looks for all.
                        if time.monotonic() - self._looked >= self._interval:
                            self._look()

    def _from_thread(self) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._look)

    def _look(self) -> None:
        self._looked = time.monotonic()
        try:
            head = self._record.head()
        except ScholarError as error:
            if error.code is Code.STORE_UNREACHABLE:  # Then nothing is being committed either.
                return
            raise
        if head > self.position:
            self.position = head
            self._grown.set()
            self._grown = asyncio.Event()
