"""Opening and deciding gates, and what an approval sets in motion."""

import math
from collections.abc import Iterator
from datetime import datetime

from domain.core.errors import Code, ScholarError
from domain.core.log import Context
from domain.process import commands as c
from domain.process import events as e
from domain.process.freezing import contract_for, lay_out_contract
from domain.process.phases import shortfall
from domain.process.project import Project
from domain.process.rules.guards import require_reason
from domain.process.rules.jobs import withdraw
from domain.process.rules.lifecycle import end
from domain.study.contracts import Keeping
from domain.study.gates import Gate, GateKind
from domain.study.states import State

_HEADROOM = 1.25


def open_gate(p: Project, kind: GateKind, target: str, now: datetime) -> e.GateOpened:
    version = 1 + sum(gate.kind == kind for gate in p.gates.values())
    short = shortfall(p) if kind == "budget" else None
    return e.GateOpened(
        gate=Gate(
            id=f"{p.id}-{kind}-{version}",
            kind=kind,
            version=version,
            target=target,
            opened_at=now,
            job_hours=_hours_to_finish(p) if kind == "budget" and not short else None,
            limits=short.proposal() if short else None,
        )
    )


def _hours_to_finish(p: Project) -> float:
    """The job hours to propose: enough for all jobs and reruns, with headroom, rounded up."""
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
        yield from _approve(p, approval, command)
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
        cause = f"the project's {gate.kind} or state has changed since it opened"
        raise ScholarError(Code.GATE_OUTDATED, f"gate {gate.id} is outdated: {cause}. {instead}")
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
        require_reason(command.reason, f"{command.decision} a gate")
    _check_choices(p, gate, command)
    return gate


def _check_choices(p: Project, gate: Gate, command: c.DecideGate) -> None:
    """Refuses an option that does not fit this gate and decision, or that would change nothing."""
    short, proposal = shortfall(p), p.proposal if _is_a_proposal(p, gate) else None
    limits = short.limits if short and gate.limits else None
    for flag, value, fits, purpose in (
        ("job-hours", command.job_hours, gate.job_hours, "a budget gate about jobs"),
        ("tokens", command.tokens, limits, "a budget gate about agents"),
        ("usd", command.usd, limits, "a budget gate about agents"),
        ("idea", command.idea, proposal, "one of the ideas that agents proposed"),
    ):
        if value is not None and (not fits or command.decision != "approve"):
            raise ScholarError(Code.INVALID_REQUEST, f"`--{flag}` is for approving {purpose}.")
    for flag, value, limit in (
        ("job-hours", command.job_hours, p.job_hours),
        ("tokens", command.tokens, limits and limits.tokens),
        ("usd", command.usd, limits and limits.usd),
    ):
        if value is not None and value <= (limit or 0):
            raise ScholarError(
                Code.INVALID_REQUEST, f"`--{flag}` must be above the limit of {limit:,.12g}."
            )
    if proposal and (command.idea or 1) > len(proposal.ideas):
        raise ScholarError(Code.INVALID_REQUEST, f"`--idea` is at most {len(proposal.ideas)}.")


def _is_a_proposal(p: Project, gate: Gate) -> bool:
    return gate.kind == "idea" and p.study.idea is None


def approve_ahead(p: Project, now: datetime) -> Iterator[e.ProjectEvent]:
    """Approves the pending gate if a PI or the policy already has. Never a budget or a release."""
    gate = p.pending
    if gate is None or gate.kind not in ("scope", "idea", "contract"):
        return
    # What a PI approved ahead is the file, and never a model's words or code.
    is_agents = _is_a_proposal(p, gate) or (gate.kind == "contract" and p.study.repository)
    if not is_agents and p.endorsed_by and p.members.get(p.endorsed_by) == "pi":
        approval = e.GateApproved(
            gate=gate.id, by=p.endorsed_by, at=now, basis="run --approve", reason=p.endorsement
        )
        yield from _approve(p, approval)
    elif p.study.mode == "full-auto":
        yield from _approve(
            p, e.GateApproved(gate=gate.id, by="policy", at=now, basis="full-auto policy")
        )


def _approve(
    p: Project, approval: e.GateApproved, choices: c.DecideGate | None = None
) -> Iterator[e.ProjectEvent]:
    gate = p.gates[approval.gate]
    yield approval
    if choices and gate.limits:
        named = choices.model_dump(include={"tokens", "usd"}, exclude_none=True)
        yield e.ModelBudgetSet(limits=gate.limits.but(**named))
    elif choices and gate.kind == "budget":
        yield e.BudgetSet(job_hours=choices.job_hours or gate.job_hours)
    elif _is_a_proposal(p, gate):
        yield e.IdeaChosen(number=(choices.idea if choices else None) or 1)
    elif gate.kind == "contract":
        yield from _freeze(p, gate, approval)


def _freeze(p: Project, gate: Gate, approval: e.GateApproved) -> Iterator[e.ProjectEvent]:
    plan = p.study.plan
    assert plan is not None
    layout = lay_out_contract(p, plan)
    reasons = dict.fromkeys(filter(None, [p.study.keep_runs, approval.reason]))
    contract = contract_for(p, plan, layout, approval.by, approval.at).but(
        digest=gate.target, foreseen=layout.foreseen or None, reason=" ".join(reasons) or None
    )
    # Until its checks pass, a contract is laid out as if no run were kept.
    kept = lay_out_contract(p, plan, keep_runs=True) if p.study.keep_runs else layout
    if kept.checks:
        keeping = Keeping(
            jobs=kept.kept,
            checks=tuple(check.id for check in kept.checks),
            cells=kept.cells,
            comparisons=kept.comparisons,
            foreseen=kept.foreseen or None,
        )
        contract = contract.but(keeping=keeping)
    yield e.ContractApproved(contract=contract)
    # A limit raised at a budget gate stands until the file itself names another.
    before = p.contracts[-1].plan.budget.job_hours if p.contracts else None
    if plan.budget.job_hours != before:
        yield e.BudgetSet(job_hours=plan.budget.job_hours)
    needed = set(contract.jobs)
    yield from withdraw(p, lambda job: not job.spec.pilot and job.spec.id not in needed)
    if jobs := (*kept.checks, *layout.to_run):
        yield e.JobsQueued(jobs=jobs)
