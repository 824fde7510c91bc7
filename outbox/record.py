"""The event store: the one write path, and each stream's current state."""

import hashlib
import threading
import uuid
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

import sqlalchemy as sa
from opentelemetry import trace

from domain.core.errors import Code, ScholarError
from domain.core.log import GENESIS, Aggregate, Context, Entry, Event
from domain.core.people import Actor
from domain.core.values import Value, digest, to_json_data
from outbox.database import Database
from outbox.heads import Head, Heads
from outbox.rows import (
    AFTER_REVISION,
    LAST_POSITION,
    ROWS,
    Row,
    chain_of,
    entry_if_intact,
    require_intact,
    row_of,
)
from outbox.tables import events

S = TypeVar("S")
C = TypeVar("C", bound=Value)

_STREAMS_IN_MEMORY = 2048
_OF_STREAM = events.c.stream == sa.bindparam("stream")
_LAST_OF_COMMAND = (
    sa.select(events.c.revision, events.c.command_hash)
    .where(_OF_STREAM, events.c.command_id == sa.bindparam("command_id"))
    .order_by(events.c.revision.desc())
    .limit(1)
)


@dataclass(frozen=True)
class StreamState(Generic[S]):
    """A stream's state after its event number `revision`, whose hash is `hash`."""

    state: S
    revision: int = 0
    hash: str = GENESIS
    rows_hash: bytes = b""
    """The hash of the stream's raw rows, which is far quicker to check than their chain."""


class Record:
    """The event store. It caches folded states, and each use reads only the newer events.

    So a commit costs the same however long its stream is, whichever process wrote last. Every
    event is checked against its hash as it is read, and damage raises RECORD_CORRUPT.
    """

    def __init__(self, database: Database, heads: Heads | None = None) -> None:
        """Opens the store. Without `heads`, the loss of a stream's last events goes unnoticed."""
        self.database, self.heads = database, heads
        self.listeners: list[Callable[[], None]] = []
        """Called after each commit of this process, on the committing thread."""
        self._versions: OrderedDict[str, StreamState[Any]] = OrderedDict()
        self._versions_lock = threading.Lock()

    def load(self, aggregate: Aggregate[S, C], id: str, *, recheck: bool = False) -> StreamState[S]:
        """A stream's current state. `recheck` also verifies the events folded earlier."""
        with self.database.reading() as connection:
            return self._current(connection, aggregate, id, recheck)

    def commit(
        self,
        aggregate: Aggregate[S, C],
        id: str,
        command: C,
        *,
        actor: Actor,
        command_id: str,
        expected_revision: int | None = None,
        expires_at: datetime | None = None,
    ) -> int:
        """Decides and appends in one transaction, and returns the stream's revision.

        A command id that has been committed returns its first result. A refusal writes nothing.
        A person's command, such as a release, is refused unless the whole stream is still intact.
        """
        stream = aggregate.stream(id)
        command_hash = digest([actor, type(command).__name__, command])
        with self.database.writing(stream) as connection:
            named = {"stream": stream, "command_id": command_id}
            if first := connection.execute(_LAST_OF_COMMAND, named).first():
                if first.command_hash != command_hash:
                    raise ScholarError(
                        Code.CONFLICT, f"the command id {command_id} was used for another command."
                    )
                return int(first.revision)

            now = datetime.now(UTC)
            if expires_at and now > expires_at:
                raise ScholarError(
                    Code.SIGNATURE_EXPIRED, "the command's signature has expired. Sign it again."
                )
            version = self._current(connection, aggregate, id, actor.kind == "person")
            if expected_revision not in (None, version.revision):
                raise ScholarError(
                    Code.CONFLICT,
                    f"{id} is at revision {version.revision}, not {expected_revision}. "
                    "Look at it again.",
                )
            context = Context(actor, now)
            decided = aggregate.decide(version.state, command, context)
            rows = list(_chain(decided, stream, version, context, command_id, command_hash))
            if rows:
                self.database.queue_to_append(connection)
                connection.execute(events.insert(), rows)
        if rows:
            self._note(Head(stream, rows[-1]["revision"], rows[-1]["hash"]))
            for listener in self.listeners:
                listener()
        return version.revision + len(rows)

    def entries(self, stream: str, after: int = 0, limit: int | None = None) -> list[Entry]:
        """A stream's events after a revision."""
        head = self._noted(stream)
        with self.database.reading() as connection:
            named = {"stream": stream, "after": after}
            rows = connection.execute(AFTER_REVISION.limit(limit), named).all()
        return chain_of(stream, rows, after=after, head=None if len(rows) == limit else head)

    def of_types(self, prefix: str, types: Sequence[str]) -> list[Entry]:
        """The events of some types in all streams of one kind, in the order of their commits."""
        query = ROWS.where(*_of_kind(prefix), events.c.type.in_(types)).order_by(events.c.position)
        with self.database.reading() as connection:
            return [require_intact(row) for row in connection.execute(query)]

    def streams(self) -> set[str]:
        """Every stream that the record has, or is known to have had."""
        with self.database.reading() as connection:
            stored = connection.scalars(sa.select(events.c.stream).distinct()).all()
        return {*map(str, stored), *(self.heads.all() if self.heads else ())}

    def revisions(self, prefix: str) -> dict[str, int]:
        """The latest revision of each stream of one kind."""
        latest = sa.func.max(events.c.revision)
        query = sa.select(events.c.stream, latest).where(*_of_kind(prefix))
        with self.database.reading() as connection:
            return {row[0]: row[1] for row in connection.execute(query.group_by(events.c.stream))}

    def head(self) -> int:
        """The position of the log's last event."""
        with self.database.reading() as connection:
            return connection.scalar(LAST_POSITION) or 0

    def _current(
        self, connection: sa.Connection, aggregate: Aggregate[S, C], id: str, recheck: bool
    ) -> StreamState[S]:
        stream = aggregate.stream(id)
        version = self._versions.get(stream)
        if version and recheck and not self._is_unchanged(connection, stream, version):
            with self._versions_lock:
                self._versions.pop(stream, None)
            version = None
        # The note is read first, so it cannot be of a commit that the query comes too early for.
        head = self._noted(stream) if recheck or version is None else None
        version = version or StreamState(aggregate.initial(id))
        after = version.revision
        rows = connection.execute(AFTER_REVISION, {"stream": stream, "after": after}).all()
        if newer := chain_of(stream, rows, after=after, previous=version.hash, head=head):
            state, last = aggregate.fold(version.state, newer), newer[-1]
            version = StreamState(
                state, last.revision, last.hash, _hash_of(rows, version.rows_hash)
            )
            self._note(Head(stream, last.revision, last.hash))
            with self._versions_lock:
                self._versions[stream] = version
                self._versions.move_to_end(stream)
                if len(self._versions) > _STREAMS_IN_MEMORY:
                    self._versions.popitem(last=False)
        return version

    def _is_unchanged(
        self, connection: sa.Connection, stream: str, version: StreamState[Any]
    ) -> bool:
        self.database.forget_cached_pages(connection)
        query = AFTER_REVISION.limit(version.revision)
        rows = connection.execute(query, {"stream": stream, "after": 0}).all()
        return _hash_of(rows, b"") == version.rows_hash

    def _noted(self, stream: str) -> Head | None:
        return self.heads.of(stream) if self.heads else None

    def _note(self, head: Head) -> None:
        if self.heads:
            self.heads.note(head)


def entries_after(
    connection: sa.Connection, position: int, span: int, prefix: str
) -> tuple[list[Entry], int]:
    """The events with a stream prefix among the next `span` positions, and the last position.

    They come in the order of their commits. Writers queue to append, so no lower position can
    appear later. Damaged events are passed over, so that one project's cannot hold up the others'.
    """
    last = min(position + span, connection.scalar(LAST_POSITION) or 0)
    query = ROWS.where(
        events.c.position.between(position + 1, last), events.c.stream.startswith(prefix)
    )
    rows = connection.execute(query.order_by(events.c.position))
    return list(filter(None, map(entry_if_intact, rows))), last


def _of_kind(prefix: str) -> tuple[sa.ColumnElement[bool], ...]:
    # A range, unlike LIKE, uses the index. "0" is the character after "/".
    return events.c.stream > f"{prefix}/", events.c.stream < f"{prefix}0"


def _hash_of(rows: Iterable[Row], before: bytes) -> bytes:
    for row in rows:
        before = hashlib.sha256(before + "\0".join(map(str, row)).encode()).digest()
    return before


def _chain(
    decided: Sequence[Event],
    stream: str,
    version: StreamState[Any],
    context: Context,
    command_id: str,
    command_hash: str,
) -> Iterator[dict[str, Any]]:
    span = trace.get_current_span().get_span_context()
    previous = version.hash
    for revision, event in enumerate(decided, start=version.revision + 1):
        entry = Entry(
            id=str(uuid.uuid4()),
            stream=stream,
            revision=revision,
            position=0,
            type=type(event).__name__,
            schema_version=event.schema_version,
            actor=context.actor,
            command_id=command_id,
            command_hash=command_hash,
            trace_id=trace.format_trace_id(span.trace_id) if span.is_valid else None,
            time=context.now.isoformat(timespec="microseconds"),
            payload=to_json_data(event),
            previous=previous,
            hash=GENESIS,
        )
        previous = entry.computed_hash()
        yield row_of(entry) | {"hash": previous}
