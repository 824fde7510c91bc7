"""Routes that show gates, decide them, and sign a decision to be sent through Temporal."""

import asyncio
from pathlib import Path
from typing import get_args

from fastapi import APIRouter
from pydantic import Field

from activities.study.briefings import briefing
from domain.briefings import Detail, PilotEstimate, readable
from domain.core.errors import Code, ScholarError
from domain.core.signatures import Signed
from domain.core.values import Sha256
from domain.literature.works import Corpus
from domain.process.commands import DecideGate, Reason
from domain.process.project import Project
from domain.process.rules.gates import check_open
from domain.study.gates import Decision, Gate, GateKind
from outbox.views import list_gates
from scholar.api.lookup import find_project, matching, single_match
from scholar.api.service import Call, Caller, RequestBody
from scholar.api.status import Status, status_of

router = APIRouter(tags=["gates"])


class GateView(Gate):
    project: str
    project_name: str
    details: tuple[Detail, ...] = ()
    """What the decision rests on. Given for one pending gate at a time."""
    estimate: PilotEstimate | None = None
    ideas: int = 0
    """How many ideas there are to choose from, if agents proposed them."""


class GateDecision(RequestBody):
    decision: Decision
    reason: Reason = ""
    target: Sha256 | None = None
    """The hash of what is decided. If given, it must be the gate's, which never changes."""
    job_hours: float | None = Field(default=None, gt=0)
    tokens: int | None = Field(default=None, gt=0, lt=2**53)
    usd: float | None = Field(default=None, gt=0)
    idea: int | None = Field(default=None, ge=1, le=1000)


@router.get("/gates")
def gates(call: Caller, project: str | None = None, all: bool = False) -> list[GateView]:
    """The pending gates, or with `all` the decided and withdrawn ones too."""
    found = list_gates(call.installation.record.database, call.actor.name, pending=not all)
    wanted = project and call.project(project).id
    return [_view(call.project(of), id) for id, of in found.items() if wanted in (None, of)]


@router.get("/gates/{gate}")
def gate(call: Caller, gate: str, folder: Path | None = None) -> GateView:
    """One gate, by its id, a unique prefix, its project if pending, or its kind with `folder`."""
    p, found = _find(call, gate, folder)
    if found != p.pending:
        return _view(p, found.id)
    blobs = call.installation.blobs
    is_idea = found.kind == "idea"
    corpus = blobs.read_value(p.corpus.corpus, Corpus) if is_idea and p.corpus else Corpus()
    ideas = len(p.proposal.ideas) if is_idea and p.proposal and not p.study.idea else 0
    details, estimate = briefing(p, found, corpus, blobs, call.installation.record)
    details = readable(p, call.actor, details)
    return _view(p, found.id).but(details=details, estimate=estimate, ideas=ideas)


@router.post("/gates/{gate}/decision")
async def decide(call: Caller, gate: str, verdict: GateDecision) -> Status:
    p, command = await asyncio.to_thread(_command, call, gate, verdict)
    await call.send(p.id, p.name, command)
    return await asyncio.to_thread(status_of, call, p.id)


@router.post("/gates/{gate}/signature")
def sign(call: Caller, gate: str, verdict: GateDecision) -> Signed:
    """The input of the `decide_gate` Signal, good for this decision on this gate alone."""
    p, command = _command(call, gate, verdict)
    check_open(p, command)
    return call.sign(p.id, command, call.service.settings.api.gate_signature_lifetime)[1]


def _command(call: Call, id: str, verdict: GateDecision) -> tuple[Project, DecideGate]:
    """The command for a decision. It needs the gate's whole id, so cannot hit a newer version."""
    known = list_gates(call.installation.record.database, call.actor.name, pending=False)
    p = call.project(
        known[single_match([id] if id in known else [], "gate", id, "scholar gate list")], "decide"
    )
    return p, DecideGate(gate=id, **dict(verdict.but(target=verdict.target or p.gates[id].target)))


def _find(call: Call, words: str, folder: Path | None) -> tuple[Project, Gate]:
    known = list_gates(call.installation.record.database, call.actor.name, pending=False)
    if words in known:
        p = call.project(known[words])
        return p, p.gates[words]
    if folder and words in get_args(GateKind):
        p = call.project(find_project(call, None, folder))
        latest = [gate.id for gate in p.gates.values() if gate.kind == words][-1:]
        return p, p.gates[single_match(latest, "gate", words, "scholar gate list")]
    try:
        p = call.project(find_project(call, words))
    except ScholarError as error:
        if error.code is not Code.NOT_FOUND:
            raise
        return _find(
            call, single_match(matching(known, words), "gate", words, "scholar gate list"), None
        )
    if p.pending is None:
        raise ScholarError(Code.NOT_FOUND, f"no gate of {p.id} is open. See `scholar status`.")
    return p, p.pending


def _view(p: Project, id: str) -> GateView:
    return GateView(project=p.id, project_name=p.name, **dict(p.gates[id]))
