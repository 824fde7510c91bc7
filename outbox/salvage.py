"""Puts a log together from what is intact in a damaged record and in copies of it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

import sqlalchemy as sa

from domain.core.errors import ScholarError
from domain.core.log import GENESIS, Entry
from outbox.database import Database
from outbox.rows import LAST_POSITION, ROWS, entry_if_intact
from outbox.tables import events

_BATCH = 50


def intact_entries(database: Database) -> Iterator[Entry]:
    """Every event that can still be read and matches its hash. A bad page costs only its batch."""
    with suppress(ScholarError), database.reading() as connection:
        last = connection.scalar(LAST_POSITION) or 0
        for first in range(1, last + 1, _BATCH):
            within = events.c.position.between(first, first + _BATCH - 1)
            with suppress(sa.exc.DBAPIError):
                yield from filter(
                    None, map(entry_if_intact, connection.execute(ROWS.where(within)))
                )


def longest_chains(entries: Iterable[Entry]) -> list[Entry]:
    """Each stream from its first event for as long as its chain holds, in the order of the log.

    Where two events follow the same one, the first that was given is kept.
    """
    following: dict[str, dict[str, Entry]] = defaultdict(dict)
    for entry in entries:
        following[entry.stream].setdefault(entry.previous, entry)
    placed = []
    for successors in following.values():
        previous, position = GENESIS, 0
        while found := successors.get(previous):
            # A copy may number its events otherwise, and a stream's own order comes first.
            previous, position = found.hash, max(position, found.position)
            placed.append((position, found))
    return [entry for _, entry in sorted(placed, key=lambda pair: pair[0])]
