"""Tables that answer questions across projects. The log can rebuild each of them.

Each keeps a checksum of its rows and its cursor, and is rebuilt when they no longer add up to it.
"""

import asyncio
import hashlib
import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, cast
from weakref import WeakKeyDictionary

import sqlalchemy as sa

from domain.core.errors import ScholarError
from domain.core.log import Aggregate, Entry
from domain.process import events as e
from domain.process.decide import PROJECTS
from domain.sessions.events import ErrandGiven, FindingKept, SessionEvent
from domain.sessions.rules import SESSIONS
from domain.trajectories.nodes import TrajectoryNode, new_node, node_id_of, updated_node
from outbox import tables
from outbox.cursors import move_cursor, read_cursor
from outbox.database import Database
from outbox.relay import Batch, next_batch
from outbox.rows import AFTER_REVISION, chain_of

_MODULUS = 2**63
_RELAY_TRUSTS_FOR = 60
"""The seconds between the relay's checks of a checksum. It shows the rows to nobody."""


@dataclass(frozen=True)
class Projection:
    """A table derived from the log. Its cursor moves with its rows, so each event applies once."""

    table: sa.Table
    apply: Callable[[sa.Connection, str, Entry], None]
    aggregate: Aggregate[Any, Any] = PROJECTS
    """The kind of stream that it reads."""
    trusted_for: float = 0
    """How many seconds one check of its checksum lasts. A large table is not read for each page."""
    _checked: WeakKeyDictionary[Database, float] = field(
        default_factory=WeakKeyDictionary, compare=False
    )

    @property
    def name(self) -> str:
        return self.table.name

    async def advance(self, database: Database) -> int:
        return await asyncio.to_thread(self.catch_up, database, _RELAY_TRUSTS_FOR)

    def catch_up(self, database: Database, trusted_for: float = 0) -> int:
        """Rebuilds the table if it is damaged, applies new events, and returns the cursor."""
        age = time.monotonic() - self._checked.get(database, -math.inf)
        if age >= max(trusted_for, self.trusted_for):
            self._mend(database)
            self._checked[database] = time.monotonic()
        while True:
            with database.reading() as connection:
                if not (batch := self._next_batch(connection)).moves_cursor:
                    return batch.last
            with database.writing(self.name) as connection:
                self._apply_batch(connection)

    def rebuild(self, database: Database) -> int:
        """Refills the table and returns its row count. Readers see the old one until then."""
        with database.writing(self.name) as connection:
            self._refill(connection)
            return connection.scalar(sa.select(sa.func.count()).select_from(self.table)) or 0

    @property
    def _checksum_name(self) -> str:
        """The name under which the table of cursors keeps this table's checksum."""
        return f"{self.name}/checksum"

    def _mend(self, database: Database) -> None:
        with database.reading() as connection:
            if self._checksum_matches(connection):
                return
        with database.writing(self.name) as connection:
            if not self._checksum_matches(connection):  # The first look may have straddled a write.
                self._refill(connection)

    def _checksum_matches(self, connection: sa.Connection) -> bool:
        return self._sum(connection) % _MODULUS == read_cursor(connection, self._checksum_name)

    def _refill(self, connection: sa.Connection) -> None:
        connection.execute(self.table.delete())
        for name in (self.name, self._checksum_name):
            move_cursor(connection, name, 0)
        while self._apply_batch(connection):
            pass

    def _apply_batch(self, connection: sa.Connection) -> bool:
        batch = self._next_batch(connection)
        ours = [(id, e) for e in batch.entries if (id := self.aggregate.id_in(e.stream))]
        touched = self._touched_by(ours)
        before = self._sum(connection, *touched)
        for id, entry in ours:
            try:
                self.apply(connection, id, entry)
            except Exception:  # It may rest on an earlier event that is damaged.
                if _is_whole(connection, entry.stream):
                    raise
        move_cursor(connection, self.name, batch.last)
        checksum = read_cursor(connection, self._checksum_name) + self._sum(connection, *touched)
        move_cursor(connection, self._checksum_name, (checksum - before) % _MODULUS)
        return batch.moves_cursor

    def _touched_by(self, entries: Sequence[tuple[str, Entry]]) -> list[sa.ColumnElement[bool]]:
        """Conditions that hold for every row which these events can change."""
        columns, ids = self.table.c, {id for id, _ in entries}
        if self.aggregate is not SESSIONS:
            return [columns["project" if "project" in columns else "id"].in_(ids)]
        nodes = {node_id_of(id, cast(SessionEvent, SESSIONS.event_of(e))) for id, e in entries}
        return [columns.scope.in_(ids), columns.id.in_(nodes)]

    def _sum(self, connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> int:
        """The checksum of the matching rows and of the event at the cursor, so its loss shows."""
        total = sum(map(_row_hash, connection.execute(self.table.select().where(*conditions))))
        if cursor := read_cursor(connection, self.name):
            at_cursor = sa.select(tables.events.c.hash).filter_by(position=cursor)
            total += _row_hash([cursor, connection.scalar(at_cursor)])
        return total

    def _next_batch(self, connection: sa.Connection) -> Batch:
        return next_batch(connection, self.name, self.aggregate.stream(""))


def _row_hash(row: Iterable[object]) -> int:
    return int.from_bytes(hashlib.sha256("\0".join(map(str, row)).encode()).digest()[:8])


def _is_whole(connection: sa.Connection, stream: str) -> bool:
    try:
        chain_of(stream, connection.execute(AFTER_REVISION, {"stream": stream, "after": 0}).all())
    except ScholarError:
        return False
    return True


def _apply_to_projects(connection: sa.Connection, project: str, entry: Entry) -> None:
    table = tables.projects
    row: dict[str, object] = {"revision": entry.revision, "updated_at": entry.time}
    match PROJECTS.event_of(entry):
        case e.ProjectCreated(name=name):
            row |= {"id": project, "name": name, "state": "DRAFT", "created_at": entry.time}
            connection.execute(table.insert(), row)
            return
        case e.StudySubmitted(draft=draft):
            row["name"] = draft.study.name
        case e.AmendmentWithdrawn(name=name):
            row["name"] = name
        case e.StateChanged(state=state):
            row["state"] = state
    connection.execute(table.update().where(table.c.id == project), row)


def _apply_to_members(connection: sa.Connection, project: str, entry: Entry) -> None:
    table = tables.members
    match event := PROJECTS.event_of(entry):
        case e.ProjectCreated(pi=person):
            connection.execute(table.insert().values(person=person, project=project, role="pi"))
        case e.MemberAssigned(person=person) | e.MemberRemoved(person=person):
            connection.execute(table.delete().filter_by(person=person, project=project))
            if isinstance(event, e.MemberAssigned):
                row = {"person": person, "project": project, "role": event.role}
                connection.execute(table.insert(), row)


_CLOSED = {
    e.GateApproved: "approved",
    e.GateRejected: "rejected",
    e.GateRevised: "revised",
    e.GateWithdrawn: "withdrawn",
}


def _apply_to_gates(connection: sa.Connection, project: str, entry: Entry) -> None:
    table = tables.gates
    match event := PROJECTS.event_of(entry):
        case e.GateOpened(gate=gate):
            row = {"id": gate.id, "project": project, "kind": gate.kind, "status": gate.status}
            connection.execute(table.insert(), row | {"opened_at": entry.time})
        case e.GateApproved() | e.GateRejected() | e.GateRevised() | e.GateWithdrawn():
            closing = table.update().where(table.c.id == event.gate)
            connection.execute(closing.values(status=_CLOSED[type(event)]))


def _apply_to_nodes(connection: sa.Connection, scope: str, entry: Entry) -> None:
    table, time = tables.nodes, datetime.fromisoformat(entry.time)
    event = cast(SessionEvent, SESSIONS.event_of(entry))
    key = {"scope": scope, "id": node_id_of(scope, event)}
    if stored := connection.scalar(sa.select(table.c.node).filter_by(**key)):
        node = updated_node(TrajectoryNode.model_validate_json(stored), event, time)
        write = table.update().filter_by(**key)
        connection.execute(write, {"status": node.status, "node": node.model_dump_json()})
    elif not isinstance(event, FindingKept):
        node = new_node(key["id"], event, time)
        row = {"status": node.status, "node": node.model_dump_json(), "parent": node.parent}
        giver = event.errand.by if isinstance(event, ErrandGiven) else None
        connection.execute(table.insert().values(**key, revision=entry.revision, giver=giver), row)


PROJECT_VIEW = Projection(tables.projects, _apply_to_projects)
MEMBER_VIEW = Projection(tables.members, _apply_to_members)
GATE_VIEW = Projection(tables.gates, _apply_to_gates)
NODE_VIEW = Projection(tables.nodes, _apply_to_nodes, SESSIONS, trusted_for=60)
PROJECTIONS = (PROJECT_VIEW, MEMBER_VIEW, GATE_VIEW, NODE_VIEW)
