"""Opening and deciding gates, and what an approval sets in motion."""

import math
from collections.abc import Iterator
from datetime import datetime

from domain import commands as c
from domain import events as e
from domain.contracts import Contract
from domain.errors import Code, ScholarError
from domain.freezing import lay_out
from domain.gates import Gate, GateKind
from domain.log import Context
from domain.project import Project
from domain.rules.guards import needs_reason
from domain.rules.jobs import withdraw
from domain.rules.lifecycle import end
from domain.states import State

_HEADROOM = 1.25


def open_gate(p: Project, kind: GateKind, target: str, now: datetime) -> e.GateOpened:
    version = 1 + sum(gate.kind == kind for gate in p.gates.values())
    return e.GateOpened(
        gate=Gate(
            id=f"{p.id}-{kind}-{version}",
            kind=kind,
            version=version,
            target=target,
            opened_at=now,
            job_hours=_hours_to_finish(p) if kind == "budget" else None,
        )
    )


def _hours_to_finish(p: Project) -> float:
    """Enough for every job left, reruns included, with headroom, rounded up to two digits."""
    assert p.contract is not None
    reruns = {"none": 0, "one": len(p.contract.cells), "all": len(p.contract.jobs)}
    left = len(p.queue) + len(p.running) + (0 if p.reruns else reruns[p.contract.plan.rerun])
    each = p.mean_job_seconds or p.spent_seconds
    hours = (p.spent_seconds + left * each * _HEADROOM) / 3600
    unit = 10.0 ** (math.floor(math.log10(hours)) - 1)
    return float(f"{math.ceil(hours / unit) * unit:.2g}")


def decide_gate(p: Project, command: c.DecideGate, context: Context) -> Iterator[e.ProjectEvent]:
    gate = check_open(p, command)
    by, now = context.actor.name, context.now
    if command.decision == "approve":
        reason = command.reason or None
        approval = e.GateApproved(gate=gate.id, by=by, at=now, basis="decision", reason=reason)
        yield from _approve(p, approval, command.job_hours)
    elif command.decision == "revise":
        yield e.GateRevised(gate=gate.id, by=by, at=now, reason=command.reason)
    else:
        yield e.GateRejected(gate=gate.id, by=by, at=now, reason=command.reason)
        if p.contract and p.agreed and not p.is_agreed:
            yield e.AmendmentWithdrawn(name=p.agreed.study.name)
        elif gate.kind == "scope":
            yield from end(p, State.STOPPED, f"The scope was rejected: {command.reason}")


def check_open(p: Project, command: c.DecideGate) -> Gate:
    """The gate that a decision is about, if that decision can be made now."""
    gate = p.gates.get(command.gate)
    if gate is None:
        raise ScholarError(Code.NOT_FOUND, f"there is no gate {command.gate}.")
    instead = f"The open gate is {p.pending.id}." if p.pending else "No gate is open."
    if gate.status == "withdrawn":
        raise ScholarError(
            Code.GATE_OUTDATED,
            f"gate {gate.id} is outdated: what it asked about has changed. {instead}",
        )
    if gate.status != "pending":
        raise ScholarError(
            Code.GATE_DECIDED,
            f"gate {gate.id} was already {gate.status} by {gate.decided_by}. {instead}",
        )
    if gate.target != command.target:
        raise ScholarError(
            Code.GATE_OUTDATED,
            f"gate {gate.id} is about {gate.target[:12]}, not {command.target[:12]}. "
            f"Look again with `scholar gate show {gate.id}`.",
        )
    if command.decision != "approve":
        needs_reason(command.reason, f"{command.decision} a gate")
    if command.job_hours is not None:
        if gate.kind != "budget" or command.decision != "approve":
            raise ScholarError(
                Code.INVALID_REQUEST, "`--job-hours` is for approving a budget gate."
            )
        if command.job_hours <= (p.job_hours or 0):
            raise ScholarError(
                Code.INVALID_REQUEST, f"`--job-hours` must be above the limit of {p.job_hours:g}."
            )
    return gate


def approve_ahead(p: Project, now: datetime) -> Iterator[e.ProjectEvent]:
    """Approves the pending gate if a PI or the policy already has. Never a budget or a release."""
    gate = p.pending
    if gate is None or gate.kind not in ("scope", "idea", "contract"):
        return
    if p.endorsed_by and p.members.get(p.endorsed_by) == "pi":
        approval = e.GateApproved(
            gate=gate.id, by=p.endorsed_by, at=now, basis="run --approve", reason=p.endorsement
        )
        yield from _approve(p, approval)
    elif p.study.mode == "full-auto":
        yield from _approve(
            p, e.GateApproved(gate=gate.id, by="policy", at=now, basis="full-auto policy")
        )


def _approve(
    p: Project, approval: e.GateApproved, job_hours: float | None = None
) -> Iterator[e.ProjectEvent]:
    gate = p.gates[approval.gate]
    yield approval
    if gate.kind == "budget":
        yield e.BudgetSet(job_hours=job_hours or gate.job_hours)
    elif gate.kind == "contract":
        yield from _freeze(p, gate, approval)


def _freeze(p: Project, gate: Gate, approval: e.GateApproved) -> Iterator[e.ProjectEvent]:
    plan, site = p.study.plan, p.study.site
    assert plan is not None and site is not None
    layout = lay_out(p, plan)
    contract = Contract(
        version=len(p.contracts) + 1,
        digest=gate.target,
        plan=plan,
        site=site,
        cells=layout.cells,
        comparisons=layout.comparisons,
        approved_by=approval.by,
        approved_at=approval.at,
        reason=approval.reason,
    )
    yield e.ContractApproved(contract=contract)
    # A limit raised at a budget gate stands until the file itself names another.
    before = p.contracts[-1].plan.budget.job_hours if p.contracts else None
    if plan.budget.job_hours != before:
        yield e.BudgetSet(job_hours=plan.budget.job_hours)
    needed = set(contract.jobs)
    yield from withdraw(p, lambda job: not job.spec.pilot and job.spec.id not in needed)
    if layout.to_run:
        yield e.JobsQueued(jobs=layout.to_run)
