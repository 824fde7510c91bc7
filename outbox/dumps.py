"""The whole log, out of one database and into another."""

from collections.abc import Iterable, Iterator
from itertools import islice

import sqlalchemy as sa

from domain.core.errors import Code, ScholarError
from domain.core.log import GENESIS, Entry
from outbox.cursors import move_cursor
from outbox.database import Database
from outbox.rows import LAST_POSITION, ROWS, require_intact, row_of
from outbox.tables import events

_BATCH = 1000


def dump(database: Database, head: int) -> Iterator[Entry]:
    """Every event up to position `head`. The log never changes below that, so no lock is needed."""
    for position in range(0, head, _BATCH):
        with database.reading() as connection:
            within = events.c.position.between(position + 1, min(position + _BATCH, head))
            rows = connection.execute(ROWS.where(within).order_by(events.c.position)).all()
        yield from map(require_intact, rows)


def load(database: Database, entries: Iterator[Entry], caught_up: Iterable[str]) -> None:
    """Loads events into an empty log, all or nothing. The consumers in `caught_up` skip them."""
    with database.writing("a restore") as connection:
        database.queue_to_append(connection)
        require_empty(connection)
        while batch := list(islice(entries, _BATCH)):
            connection.execute(events.insert(), list(map(row_of, batch)))
        head = connection.scalar(LAST_POSITION) or 0
        for consumer in caught_up:
            move_cursor(connection, consumer, head)


def require_empty(connection: sa.Connection) -> None:
    if connection.scalar(sa.select(events.c.position).limit(1)):
        raise ScholarError(
            Code.CONFLICT,
            "the record here is not empty, and a restore never overwrites one. Restore into a new "
            "SCHOLAR_HOME or a new database, before any other command has used it.",
        )


def verify_chains(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Passes on entries of any streams, and raises at one that breaks its stream's chain."""
    last: dict[str, str] = {}
    for entry in entries:
        if (entry.previous, entry.hash) != (last.get(entry.stream, GENESIS), entry.computed_hash()):
            message = f"the chain of {entry.stream} breaks at event {entry.revision}."
            raise ScholarError(Code.RECORD_CORRUPT, message)
        last[entry.stream] = entry.hash
        yield entry
