"""A gate's page: what it freezes, and how that differs from the version before."""

import difflib
from functools import lru_cache

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from activities.study.briefings import briefing
from domain.briefings import Detail, readable
from domain.core.errors import Code, ScholarError
from domain.literature.works import Corpus
from domain.process.decide import PROJECTS
from domain.process.project import Project
from outbox.blobs import Blobs
from outbox.record import Record
from scholar.api import gates
from scholar.console.pages import Visitor

router = APIRouter()


@router.get("/projects/{project}/gate")
def after_conflict(visit: Visitor, project: str, missed: str) -> Response:
    """Leads to the new version of a gate, or with none to what became of that gate."""
    p = visit.project(project)
    if (gate := p.gates.get(missed)) is None:
        raise ScholarError(Code.NOT_FOUND, f"{p.id} has no such gate.")
    if p.pending and p.pending.kind == gate.kind:
        gate = p.pending
    return RedirectResponse(f"/gates/{gate.id}?conflict=1", 303)


@router.get("/gates/{gate}")
def gate(visit: Visitor, gate: str, conflict: bool = False) -> Response:
    call, blobs = visit.call, visit.call.installation.blobs
    found = gates.gate(call, gate)
    if found.id != gate:  # A project's name would mean the next gate, under the reader's hand.
        return RedirectResponse(f"/gates/{found.id}", 303)
    p, record = visit.project(found.project), call.installation.record
    earlier = [g for g in p.gates.values() if g.kind == found.kind and g.version < found.version]
    then, details, corpus = _as_opened(record, blobs, p.id, found.id)
    details = readable(p, call.actor, found.details or details)
    before = (
        readable(p, call.actor, _as_opened(record, blobs, p.id, earlier[-1].id)[1])
        if earlier
        else details
    )
    return visit.show(
        "gate",
        gate=p.gates[found.id],
        details=details,
        earlier=earlier,
        changes=_changes(before, details),
        proposal=then.proposal if found.kind == "idea" and then.study.idea is None else None,
        works={work.key: work for work in corpus.references},
        conflict=conflict,
    )


@lru_cache(maxsize=16)
def _as_opened(
    record: Record, blobs: Blobs, project: str, gate: str
) -> tuple[Project, tuple[Detail, ...], Corpus]:
    p = Project(project)
    for entry in record.entries(PROJECTS.stream(project)):
        p = PROJECTS.fold(p, [entry])
        if gate in p.gates:
            break
    corpus = blobs.read_value(p.corpus.corpus, Corpus) if p.corpus else Corpus()
    return p, briefing(p, p.gates[gate], corpus, blobs, record)[0], corpus


def _changes(
    before: tuple[Detail, ...], now: tuple[Detail, ...]
) -> dict[str, list[tuple[str, str]]]:
    """By label: each line that has gone, with `-`, or has come, with `+`."""
    changes: dict[str, list[tuple[str, str]]] = {}
    for label in dict.fromkeys(detail.label for detail in (*now, *before)):
        old, new = (
            [x for d in side if d.label == label for x in d.lines] for side in (before, now)
        )
        for kind, a, b, c, d in difflib.SequenceMatcher(None, old, new).get_opcodes():
            if kind != "equal":
                lines = changes.setdefault(label, [])
                lines += [*(("-", line) for line in old[a:b]), *(("+", line) for line in new[c:d])]
    return changes
