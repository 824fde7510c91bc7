"""Both lanes on one timeline, the tree of agents, and one agent's conversation."""

import json
from typing import Annotated

from fastapi import APIRouter, Query, Response

from domain.process.decide import PROJECTS
from domain.process.project import Project
from domain.sessions.rules import SESSIONS
from domain.trajectories.research import research_entry
from domain.trajectories.session import session_entry
from scholar.api import trajectories
from scholar.console.pages import PageRequest, Visitor

router = APIRouter()

_LINES, _NODES, _TURNS = 60, 100, 50
Cursor = Annotated[int | None, Query(ge=0, lt=2**31)]


@router.get("/trajectories/{scope}")
def timeline(
    visit: Visitor,
    scope: str,
    research: Cursor = None,
    session: Cursor = None,
    after: Cursor = None,
) -> Response:
    """The latest lines, or those up to a cursor in each lane. It reads one page of each."""
    call, record = visit.call, visit.call.installation.record
    _enter(visit, scope)
    research = record.load(PROJECTS, scope).revision if research is None else research
    session = record.load(SESSIONS, scope).revision if session is None else session
    ends = {PROJECTS.stream(scope): research, SESSIONS.stream(scope): session}
    found = [
        entry
        for stream, end in ends.items()
        for entry in record.entries(stream, max(0, end - _LINES), min(end, _LINES))
    ]
    shown = sorted(found, key=lambda entry: -entry.position)[:_LINES]
    for entry in shown:
        ends[entry.stream] = entry.revision - 1
    roots = trajectories.topology(call, scope, None, after or 0, _NODES)
    return visit.show(
        "trajectory",
        lines=[
            ("research", research_entry(e))
            if PROJECTS.id_in(e.stream)
            else ("session", session_entry(scope, e))
            for e in shown
        ],
        older=dict(zip(("research", "session"), ends.values(), strict=True))
        if any(ends.values())
        else None,
        roots=roots,
        below={
            node.id: trajectories.topology(call, scope, node.id, 0, _NODES)
            for node in roots.items
            if node.children
        },
    )


@router.get("/trajectories/{scope}/{node}")
def one_node(
    visit: Visitor, scope: str, node: str, after: Cursor = None, turn: Cursor = None
) -> Response:
    call, p = visit.call, _enter(visit, scope)
    reads_all, may_continue = (not p or call.may(p, "read_all")), (not p or call.may(p, "draft"))
    found, session = trajectories.node(call, scope, node), call.installation.session(scope)
    agent = session.agents.get(found.id)
    # A follow-up begins where the conversation that it takes up has ended.
    start = (
        len(session.agents[agent.spec.continues].turns) + 1 if agent and agent.spec.continues else 0
    )
    said = reads_all and trajectories.detail(
        call, scope, found.id, start if turn is None else turn, _TURNS
    )
    return visit.show(
        "node",
        node=found,
        children=trajectories.topology(call, scope, found.id, after or 0, _NODES),
        said=said,
        may_continue=may_continue and found.mode == "continuable" and found.status == "succeeded",
        readable=_readable,
    )


def _enter(visit: PageRequest, scope: str) -> Project | None:
    visit.watch(scope)
    return visit.project(scope) if trajectories.admit(visit.call, scope) else None


def _readable(text: str) -> str:
    """A tool's JSON arguments or result as text, with long strings unescaped."""
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return text
    if not isinstance(data, dict):
        return text
    shown = {
        k: v if isinstance(v, str) else json.dumps(v, indent=1, ensure_ascii=False)
        for k, v in data.items()
    }
    return "\n".join(
        value if len(shown) == 1 else f"{key}: {value}" for key, value in shown.items()
    )
