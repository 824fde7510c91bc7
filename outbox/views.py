"""Queries across projects. Each catches its table up first, so a caller reads its own writes."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from domain.core.log import Aggregate
from domain.process.decide import PROJECTS
from domain.process.events import GateOpened
from outbox.database import Database
from outbox.heads import Head
from outbox.projections import GATE_VIEW, MEMBER_VIEW, PROJECT_VIEW
from outbox.record import Record
from outbox.tables import events, gates, members, projects


@dataclass(frozen=True)
class ProjectRow:
    id: str
    name: str
    revision: int


def list_projects(database: Database, member: str | None = None) -> list[ProjectRow]:
    """All projects, or those of one member, oldest first."""
    PROJECT_VIEW.catch_up(database)
    query = sa.select(projects.c.id, projects.c.name, projects.c.revision)
    if member is not None:
        MEMBER_VIEW.catch_up(database)
        query = query.where(projects.c.id.in_(_projects_of(member)))
    with database.reading() as connection:
        rows = connection.execute(query.order_by(first_position(PROJECTS, projects.c.id)))
        return [ProjectRow(*row) for row in rows]


def list_every_project(record: Record, member: str) -> list[ProjectRow]:
    """Like `list_projects`, but raises RECORD_CORRUPT if damage has taken one off the list."""
    noted = record.heads.all() if record.heads else {}
    listed = {PROJECTS.stream(row.id) for row in list_projects(record.database)}
    for stream in noted.keys() | record.revisions(PROJECTS.prefix).keys():
        if PROJECTS.id_in(stream) and stream not in listed:
            record.entries(stream)
    return list_projects(record.database, member)


def listed_heads(database: Database) -> list[Head]:
    """How far each project had come when the table of projects was last written."""
    with database.reading() as connection:
        if not sa.inspect(connection).has_table(projects.name):
            return []
        rows = connection.execute(sa.select(projects.c.id, projects.c.revision))
        return [Head(PROJECTS.stream(id), revision) for id, revision in rows]


def list_gates(database: Database, member: str, *, pending: bool) -> dict[str, str]:
    """The project of each gate that a person can see, by the gate's id, oldest first."""
    GATE_VIEW.catch_up(database)
    MEMBER_VIEW.catch_up(database)
    query = sa.select(gates.c.id, gates.c.project).where(gates.c.project.in_(_projects_of(member)))
    if pending:
        query = query.where(gates.c.status == "pending")
    opening = (
        sa.select(events.c.position)
        .where(events.c.stream == PROJECTS.stream("") + gates.c.project)
        .where(events.c.type == GateOpened.__name__, events.c.time == gates.c.opened_at)
        .order_by(events.c.revision.desc())
        .limit(1)
    )
    with database.reading() as connection:
        rows = connection.execute(query.order_by(opening.scalar_subquery(), gates.c.id))
        return {row.id: row.project for row in rows}


def waiting_gates(database: Database) -> list[tuple[str, int, str]]:
    """For each kind of pending gate: the kind, how many there are, and when the oldest opened."""
    GATE_VIEW.catch_up(database)
    query = sa.select(gates.c.kind, sa.func.count(), sa.func.min(gates.c.opened_at))
    with database.reading() as connection:
        rows = connection.execute(query.where(gates.c.status == "pending").group_by(gates.c.kind))
        return list(rows.all())


def first_position(aggregate: Aggregate[Any, Any], id: sa.Column[str]) -> sa.ScalarSelect[int]:
    """Where a stream begins in the log. Lists sort by this, since a clock can be set back."""
    query = sa.select(events.c.position).where(events.c.stream == aggregate.stream("") + id)
    return query.where(events.c.revision == 1).scalar_subquery()


def _projects_of(person: str) -> sa.Select[str]:
    return sa.select(members.c.project).where(members.c.person == person)
