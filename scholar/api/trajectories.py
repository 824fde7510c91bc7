"""Routes for the tree of agents. They read the record, and wake nothing.

A `scope` is the id of a project, or of a standalone task.
"""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated, Generic, TypeVar

from fastapi import APIRouter, Query

from domain.core.errors import Code
from domain.core.people import Permission
from domain.core.values import Problem, Value
from domain.process.phases import open_assignment, shortfall
from domain.process.project import Project
from domain.trajectories.conversations import Exchange, conversation
from domain.trajectories.nodes import NodeSpend, TrajectoryNode
from outbox.nodes import children, lineage, node_ids, spend_of, standalone_tasks_of
from scholar.api.lookup import matching, single_match
from scholar.api.service import Call, Caller

router = APIRouter(tags=["trajectories"])

MOST_ITEMS = 1000

T = TypeVar("T")
After = Annotated[int, Query(ge=0, lt=2**31, description="The `cursor` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=MOST_ITEMS)]

_AT_BUDGET_GATE = Problem(
    code=Code.BUDGET_EXHAUSTED, message="the PI has to decide on a new limit."
)


class Page(Value, Generic[T]):
    items: tuple[T, ...]
    cursor: int
    """Pass it as `after` to go on, now or later."""
    more: bool
    """Whether more is there already."""


class Crumb(Value):
    id: str
    label: str


class Topology(Page[TrajectoryNode]):
    breadcrumbs: tuple[Crumb, ...]
    """The path from the assignment down to the parent of these nodes."""


class NodeView(TrajectoryNode):
    breadcrumbs: tuple[Crumb, ...]
    """The path from the assignment down to this node."""


@router.get("/errands")
def standalone_tasks(call: Caller) -> list[TrajectoryNode]:
    """The caller's work outside any project, such as a team's review of a folder."""
    return standalone_tasks_of(call.installation.record.database, call.actor.name)


@router.get("/trajectories/{scope}/spend")
def spend(call: Caller, scope: str) -> NodeSpend:
    """What all the agents of a project or a standalone task have spent."""
    admit(call, scope)
    return spend_of(call.installation.record.database, scope)


@router.get("/trajectories/{scope}/topology")
def topology(
    call: Caller, scope: str, parent: str | None = None, after: After = 0, limit: Limit = 200
) -> Topology:
    """A node's direct children, or with no `parent` the assignments."""
    p = admit(call, scope)
    line = _lineage(call, scope, parent) if parent else []
    database = call.installation.record.database
    found = children(database, scope, line[-1].id if line else None, after, limit + 1)
    return Topology(
        items=tuple(_with_current_status(p, node) for _, node in found[:limit]),
        cursor=found[:limit][-1][0] if found else after,
        more=len(found) > limit,
        breadcrumbs=_crumbs(line),
    )


@router.get("/trajectories/{scope}/nodes/{node}")
def node(call: Caller, scope: str, node: str) -> NodeView:
    """One node, by its id, an agent's name (what follows the dot) or a prefix of either."""
    p = admit(call, scope)
    line = _lineage(call, scope, node)
    return NodeView(**dict(_with_current_status(p, line[-1])), breadcrumbs=_crumbs(line))


@router.get("/trajectories/{scope}/nodes/{node}/detail")
def detail(
    call: Caller, scope: str, node: str, after: After = 0, limit: Limit = 50
) -> Page[Exchange]:
    """An agent's conversation, with prompts, arguments and results. An assignment has none."""
    admit(call, scope, "read_all")
    agent = call.installation.session(scope).agents.get(_lineage(call, scope, node)[-1].id)
    if agent is None:
        return Page(items=(), cursor=after, more=False)
    items = tuple(conversation(agent, call.installation.blobs.read, after, limit))
    cursor = items[-1].cursor if items else after
    return Page(items=items, cursor=cursor, more=cursor <= len(agent.turns))


def admit(call: Call, scope: str, permission: Permission = "read") -> Project | None:
    """The project that the caller may read, or None for their own standalone task. Else raises."""
    database = call.installation.record.database
    if not call.installation.project(scope).exists and standalone_tasks_of(
        database, call.actor.name, scope
    ):
        return None
    return call.project(scope, permission)


def _lineage(call: Call, scope: str, words: str) -> list[TrajectoryNode]:
    database = call.installation.record.database
    if line := lineage(database, scope, words):
        return line
    ids = node_ids(database, scope)
    found = [id for id in ids if _name(id) == words] or matching(ids, words)
    # Every agent's id begins with its assignment's.
    found = [id for id in found if "." not in id] or found
    found = found or [id for id in ids if _name(id).startswith(words)]
    return lineage(
        database, scope, single_match(found, "node", words, f"scholar trajectory {scope}")
    )


def _name(id: str) -> str:
    return id.partition(".")[2]


def _with_current_status(p: Project | None, node: TrajectoryNode) -> TrajectoryNode:
    hold = None
    if p and node.status == "running" and (wanted := open_assignment(p)):
        held = p.parked or (_AT_BUDGET_GATE if shortfall(p) else None)
        hold = held if wanted.id == node.assignment else None
    return node.as_of(datetime.now(UTC), hold)


def _crumbs(line: Iterable[TrajectoryNode]) -> tuple[Crumb, ...]:
    return tuple(Crumb(id=node.id, label=node.label) for node in line)
