"""Feeds the log to its consumers: each from its own cursor, in order, at least once."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import NoReturn, Protocol

import sqlalchemy as sa
import structlog

from domain.core.errors import Code, ScholarError
from domain.core.log import Entry
from outbox.cursors import move_cursor, read_cursor
from outbox.database import Database
from outbox.record import entries_after
from outbox.watch import LogWatch

log = structlog.get_logger()

BATCH = 500
_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 10.0


class Consumer(Protocol):
    @property
    def name(self) -> str: ...

    async def advance(self, database: Database) -> int:
        """Takes in some of the events after its cursor, and returns the cursor."""


@dataclass(frozen=True)
class Batch:
    entries: Sequence[Entry]
    last: int
    """The last position in the log that the batch covers."""
    moves_cursor: bool
    """Whether to store the cursor: if there are entries, or a whole batch of others' events."""


def next_batch(connection: sa.Connection, consumer: str, prefix: str) -> Batch:
    cursor = read_cursor(connection, consumer)
    entries, last = entries_after(connection, cursor, BATCH, prefix)
    return Batch(entries, last, moves_cursor=bool(entries) or last == cursor + BATCH)


@dataclass(frozen=True)
class Delivery:
    """A consumer that acts outside the database. After a crash it may see a batch again."""

    name: str
    deliver: Callable[[Sequence[Entry]], Awaitable[None]]
    prefix: str = ""
    """The prefix of the streams whose events it wants."""

    async def advance(self, database: Database) -> int:
        unread = await asyncio.to_thread(self._unread, database)
        if unread.entries:
            await self.deliver(unread.entries)
        if unread.moves_cursor:
            await asyncio.to_thread(self._acknowledge, database, unread.last)
        return unread.last

    def _unread(self, database: Database) -> Batch:
        with database.reading() as connection:
            return next_batch(connection, self.name, self.prefix)

    def _acknowledge(self, database: Database, position: int) -> None:
        with database.writing(self.name) as connection:
            move_cursor(connection, self.name, position)


async def relay(database: Database, watch: LogWatch, consumer: Consumer, linger: float) -> NoReturn:
    """Feeds one consumer for ever. Each has a task of its own, so none can hold up another.

    `linger` lets commits gather before they are read, to spare the writer's lock.
    """
    pause = _FIRST_PAUSE
    while True:
        try:
            await watch.past(await consumer.advance(database))
            await asyncio.sleep(linger)
            pause = _FIRST_PAUSE
            continue
        except ScholarError as error:
            if error.code is not Code.CONFLICT:  # That leaves the batch to another host.
                log.warning(
                    "a consumer will be fed again", consumer=consumer.name, reason=str(error)
                )
        except Exception:
            log.exception("a consumer will be fed again", consumer=consumer.name)
        await asyncio.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)
