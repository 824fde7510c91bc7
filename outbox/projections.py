"""Tables that answer questions across projects. The log can rebuild each of them."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, cast

import sqlalchemy as sa

from domain import events as e
from domain.decide import PROJECTS
from domain.log import Aggregate, Entry
from domain.sessions.events import ErrandGiven, FindingKept, SessionEvent
from domain.sessions.rules import SESSIONS
from domain.trajectories.nodes import Node, begun, changed, subject
from outbox import tables
from outbox.cursors import move_cursor
from outbox.database import Database
from outbox.relay import Batch, next_batch


@dataclass(frozen=True)
class Projection:
    """Its cursor moves in the transaction that applies the events, so each is applied once."""

    table: sa.Table
    apply: Callable[[sa.Connection, str, Entry], None]
    aggregate: Aggregate[Any, Any] = PROJECTS
    """The kind of stream that it reads."""

    @property
    def name(self) -> str:
        return self.table.name

    async def advance(self, database: Database) -> int:
        return await asyncio.to_thread(self.catch_up, database)

    def catch_up(self, database: Database) -> int:
        while True:
            with database.reading() as connection:
                if not (batch := self._next_batch(connection)).moves_cursor:
                    return batch.last
            with database.writing(self.name) as connection:
                self._apply_batch(connection)

    def rebuild(self, database: Database) -> int:
        """Returns the number of rows. Readers see the old table until the new one is whole."""
        with database.writing(self.name) as connection:
            connection.execute(self.table.delete())
            move_cursor(connection, self.name, 0)
            while self._apply_batch(connection):
                pass
            return connection.scalar(sa.select(sa.func.count()).select_from(self.table)) or 0

    def _apply_batch(self, connection: sa.Connection) -> bool:
        batch = self._next_batch(connection)
        for entry in batch.entries:
            if id := self.aggregate.id_in(entry.stream):
                self.apply(connection, id, entry)
        move_cursor(connection, self.name, batch.last)
        return batch.moves_cursor

    def _next_batch(self, connection: sa.Connection) -> Batch:
        return next_batch(connection, self.name, self.aggregate.stream(""))


def _project(connection: sa.Connection, project: str, entry: Entry) -> None:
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


def _member(connection: sa.Connection, project: str, entry: Entry) -> None:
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


def _gate(connection: sa.Connection, project: str, entry: Entry) -> None:
    table = tables.gates
    match event := PROJECTS.event_of(entry):
        case e.GateOpened(gate=gate):
            row = {"id": gate.id, "project": project, "kind": gate.kind, "status": gate.status}
            connection.execute(table.insert(), row | {"opened_at": entry.time})
        case e.GateApproved() | e.GateRejected() | e.GateRevised() | e.GateWithdrawn():
            closing = table.update().where(table.c.id == event.gate)
            connection.execute(closing.values(status=_CLOSED[type(event)]))


def _node(connection: sa.Connection, scope: str, entry: Entry) -> None:
    table, time = tables.nodes, datetime.fromisoformat(entry.time)
    event = cast(SessionEvent, SESSIONS.event_of(entry))
    key = {"scope": scope, "id": subject(scope, event)}
    if stored := connection.scalar(sa.select(table.c.node).filter_by(**key)):
        node = changed(Node.model_validate_json(stored), event, time)
        write = table.update().filter_by(**key)
        connection.execute(write, {"status": node.status, "node": node.model_dump_json()})
    elif not isinstance(event, FindingKept):
        node = begun(key["id"], event, time)
        row = {"status": node.status, "node": node.model_dump_json(), "parent": node.parent}
        giver = event.errand.by if isinstance(event, ErrandGiven) else None
        connection.execute(table.insert().values(**key, revision=entry.revision, giver=giver), row)


PROJECT_VIEW = Projection(tables.projects, _project)
MEMBER_VIEW = Projection(tables.members, _member)
GATE_VIEW = Projection(tables.gates, _gate)
NODE_VIEW = Projection(tables.nodes, _node, SESSIONS)
PROJECTIONS = (PROJECT_VIEW, MEMBER_VIEW, GATE_VIEW, NODE_VIEW)
