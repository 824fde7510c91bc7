"""Turns rows of the events table into entries, and refuses those that are damaged."""

import json
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from domain.core.errors import Code, ScholarError
from domain.core.log import GENESIS, Entry
from outbox.heads import Head
from outbox.tables import events

Row = sa.Row[Any]

_JSON = ("actor", "payload")
ROWS = sa.select(
    *(sa.cast(column, sa.Text) if column.name in _JSON else column for column in events.c)
)
"""Selects events with their JSON as text, so that one bad row cannot fail a whole query."""
AFTER_REVISION = ROWS.where(
    events.c.stream == sa.bindparam("stream"), events.c.revision > sa.bindparam("after")
).order_by(events.c.revision)
LAST_POSITION = sa.select(sa.func.max(events.c.position))
_COLUMNS = tuple(events.c.keys())

RESTORE_ADVICE = (
    "Run `scholar down`, then `scholar restore BACKUP`, which mends it from a backup or from a "
    "bundle of the project."
)


def entry_if_intact(row: Row) -> Entry | None:
    """The row's entry, or None unless it matches its own hash."""
    fields = dict(zip(_COLUMNS, row, strict=True))
    try:
        entry = Entry.model_validate(fields | {name: json.loads(fields[name]) for name in _JSON})
        return entry if entry.hash == entry.computed_hash() else None
    except (ValueError, TypeError, RecursionError):
        return None


def require_intact(row: Row) -> Entry:
    """The row's entry. Raises RECORD_CORRUPT unless it matches its own hash."""
    if (entry := entry_if_intact(row)) is None:
        raise _damaged(row.stream, f"event {row.revision} does not match its hash")
    return entry


def chain_of(
    stream: str,
    rows: Sequence[Row],
    *,
    after: int = 0,
    previous: str | None = None,
    head: Head | None = None,
) -> list[Entry]:
    """The entries of a stream that follow revision `after`, whose hash is `previous` if known.

    Raises RECORD_CORRUPT unless they form one chain, which reaches `head` if that is given.
    """
    entries, previous = [], previous if after else GENESIS
    for revision, row in enumerate(rows, start=after + 1):
        if (entry := entry_if_intact(row)) is None:
            raise _damaged(stream, f"event {revision} does not match its hash")
        if (entry.stream, entry.revision) != (stream, revision):
            raise _damaged(stream, f"event {revision} is missing")
        if previous not in (None, entry.previous):
            raise _damaged(stream, f"event {revision} does not follow the event before it")
        if head and head.revision == revision and head.hash not in ("", entry.hash):
            raise _damaged(stream, f"event {revision} is not the one that was committed")
        entries.append(entry)
        previous = entry.hash
    if head and head.revision > (last := after + len(entries)):
        raise _damaged(stream, f"it had {head.revision} events, and has {last} now")
    return entries


def row_of(entry: Entry) -> dict[str, Any]:
    """An entry as a row to insert, without its position, which the database assigns."""
    return entry.model_dump(mode="json", exclude={"position"})


def _damaged(stream: str, fault: str) -> ScholarError:
    return ScholarError(
        Code.RECORD_CORRUPT, f"the record of {stream} is damaged: {fault}.", RESTORE_ADVICE
    )
