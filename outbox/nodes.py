"""Queries of assignments and agents. Each first brings the table of nodes up to date."""

import sqlalchemy as sa

from domain.sessions.agents import FOLLOW_UP
from domain.sessions.rules import SESSIONS
from domain.trajectories.nodes import NodeSpend, TrajectoryNode, total_spend
from outbox.database import Database
from outbox.projections import NODE_VIEW
from outbox.tables import nodes
from outbox.views import first_position

_below = nodes.alias()
_CHILDREN = (
    sa.select(sa.func.count())
    .where(_below.c.scope == nodes.c.scope, _below.c.parent == nodes.c.id)
    .scalar_subquery()
)
_NODES = sa.select(nodes.c.revision, nodes.c.node, _CHILDREN)
_STANDALONE = _NODES.where(nodes.c.giver > "")  # Unlike IS NOT NULL, this always uses the index.


def lineage(database: Database, scope: str, id: str) -> list[TrajectoryNode]:
    """The path from a node's assignment down to the node. Empty if there is no such node."""
    line: list[TrajectoryNode] = []
    wanted: str | None = id
    while wanted and (found := _read(database, _NODES.filter_by(scope=scope, id=wanted))):
        line.insert(0, found[0][1])
        wanted = line[0].parent
    return line


def children(
    database: Database, scope: str, parent: str | None, after: int, limit: int
) -> list[tuple[int, TrajectoryNode]]:
    """A page of a node's children with their cursors, oldest first. No parent gives assignments."""
    query = _NODES.filter_by(scope=scope, parent=parent).where(nodes.c.revision > after)
    return _read(database, query.order_by(nodes.c.revision).limit(limit))


def node_ids(database: Database, scope: str) -> list[str]:
    NODE_VIEW.catch_up(database)
    with database.reading() as connection:
        return list(connection.scalars(sa.select(nodes.c.id).filter_by(scope=scope)))


def spend_of(database: Database, scope: str) -> NodeSpend:
    return total_spend(node for _, node in _read(database, _NODES.filter_by(scope=scope)))


def standalone_tasks_of(
    database: Database, person: str, id: str | None = None
) -> list[TrajectoryNode]:
    """The nodes of the standalone tasks that a person requested, or of one. Oldest first."""
    query = _NODES.filter_by(giver=person).order_by(first_position(SESSIONS, nodes.c.scope))
    found = _read(database, query if id is None else query.filter_by(scope=id))
    return [node for _, node in found]


def open_standalone_tasks(database: Database) -> list[TrajectoryNode]:
    return [node for _, node in _read(database, _STANDALONE.filter_by(status="running"))]


def open_follow_ups(database: Database) -> list[tuple[str, str]]:
    """The scope and the assignment of each follow-up that is running."""
    NODE_VIEW.catch_up(database)
    query = sa.select(nodes.c.scope, nodes.c.id).filter_by(status="running", parent=None)
    with database.reading() as connection:
        found = connection.execute(query.where(nodes.c.id.startswith(FOLLOW_UP)))
        return [(scope, id) for scope, id in found]


def _read(database: Database, query: sa.Select[int, str, int]) -> list[tuple[int, TrajectoryNode]]:
    NODE_VIEW.catch_up(database)
    with database.reading() as connection:
        return [
            (revision, TrajectoryNode.model_validate_json(node).but(children=count))
            for revision, node, count in connection.execute(query)
        ]
