"""Finds in the record a researcher's earlier projects on the same question."""

import bisect
import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from activities.execution.scores.shown import shown_metrics
from domain.core.values import Blob, Tree
from domain.process import earlier_projects as related
from domain.process import events as e
from domain.process.contract_results import arm_keys, results_of
from domain.process.decide import PROJECTS
from domain.process.project import Project
from domain.study.history import ContractResults, History
from domain.study.plans import Plan
from domain.study.protocols import FIRST_PILOT_SEED
from outbox.blobs import Blobs
from outbox.record import Record

_Version = tuple[str, int]
"""A project's id, and the version of one of its contracts."""


@dataclass(frozen=True)
class _Order:
    """Where in the log each contract was approved and voided. No clock has a part in it."""

    plans: Mapping[_Version, Plan]
    approved: Mapping[_Version, int]
    voided: Mapping[_Version, int]


def history_of(record: Record, blobs: Blobs, p: Project) -> History:
    """The earlier projects and shown metrics that bear on a project's last contract.

    A contract that is not in the log yet comes after all that are.
    """
    order = _order_of_contracts(record)
    end = record.head() + 1
    own = [order.approved.get((p.id, c.version), end) for c in p.contracts]
    before = {key: at for key, at in order.approved.items() if key[0] != p.id and at < own[-1]}
    candidates = {
        id
        for id, version in before
        for plan in (contract.plan for contract in p.contracts)
        if related.shares_runs(plan, order.plans[id, version])
        or related.asks_the_same(p.id, plan, id, order.plans[id, version])
        or plan.code == order.plans[id, version].code
    }
    found = {
        before[id, contract.version]: contract
        for id in sorted(candidates)
        for contract in _bearing_on(p, record.load(PROJECTS, id).state, blobs)
        if (id, contract.version) in before
    }
    positions, earlier = sorted([*own, *found]), []
    for position, contract in sorted(found.items()):
        voided = order.voided.get((contract.project or "", contract.version))
        void_from = voided and bisect.bisect(positions, voided)
        earlier.append(contract.but(place=positions.index(position), void_from=void_from))
    return History(earlier=tuple(earlier), shown=_shown_in_logs(p, blobs))


def refuse_seeds_piloted_before(record: Record, id: str, plan: Plan) -> None:
    """Refuses a plan with a seed that a pilot of the same arms used in another project."""
    if max(plan.seeds) < FIRST_PILOT_SEED:
        return
    arms = set(arm_keys(plan).values())
    for other, _, event in _events(record, e.PilotRequested):
        assert isinstance(event, e.PilotRequested)
        piloted = event.pilot.plan
        if other != id and (
            arms & set(arm_keys(piloted).values())
            or piloted.code == plan.code
            or related.asks_the_same(id, plan, other, piloted)
        ):
            related.refuse_piloted_seeds(plan, record.load(PROJECTS, other).state, is_another=True)


def _bearing_on(p: Project, other: Project, blobs: Blobs) -> Iterator[ContractResults]:
    """All the other project's contracts if it tested the same thing, and else none."""
    if not related.have_one_researcher(p, other):
        return

    @functools.cache
    def as_our_code(code: Blob) -> Blob | None:
        theirs, ours = blobs.read_value(code, Tree), [c.plan.code for c in reversed(p.contracts)]
        alike = (c for c in ours if related.is_same_program(theirs, blobs.read_value(c, Tree)))
        return code if code in ours else next(alike, None)

    @functools.cache
    def is_edit(ours: Blob, theirs: Blob) -> bool:
        one, other = blobs.read_value(ours, Tree), blobs.read_value(theirs, Tree)
        return related.is_mostly_same_program(one, other, blobs.read)

    shown = _shown_in_logs(other, blobs)
    results = [results_of(other, contract, shown) for contract in other.contracts]
    plans = [(ours.plan, theirs.plan) for ours in p.contracts for theirs in other.contracts]
    same_arms = [(ours, theirs) for ours, theirs in plans if related.shares_runs(ours, theirs)]
    edited = [(ours, theirs) for ours, theirs in same_arms if is_edit(ours.code, theirs.code)]
    counts = (
        any(as_our_code(theirs.code) for _, theirs in same_arms)
        or any(ours.seeds & theirs.seeds for ours, theirs in edited)
        or related.shares_results((results_of(p, c, {}) for c in p.contracts), results)
    )
    if counts or edited or any(related.asks_the_same(p.id, a, other.id, b) for a, b in plans):
        for contract, result in zip(other.contracts, results, strict=True):
            code = as_our_code(contract.plan.code) or contract.plan.code
            yield result.but(project=other.id, code=code.sha256, counts=counts)


def _shown_in_logs(p: Project, blobs: Blobs) -> dict[str, tuple[str, ...]]:
    return {
        attempt.id: shown_metrics(p.design_of(attempt.spec).metrics, None, blobs.read(attempt.log))
        for attempt in p.failed_attempts
        if attempt.shown is None and attempt.log
    }


def _order_of_contracts(record: Record) -> _Order:
    plans, approved, voided = {}, {}, {}
    for id, position, event in _events(record, e.ContractApproved, e.ContractVoided):
        match event:
            case e.ContractApproved(contract=contract):
                plans[id, contract.version] = contract.plan
                approved[id, contract.version] = position
            case e.ContractVoided(version=version):
                voided[id, version] = position
    return _Order(plans, approved, voided)


def _events(record: Record, *kinds: type) -> Iterator[tuple[str, int, object]]:
    """Of every project: its id, the event's position in the log, and the event."""
    names = [kind.__name__ for kind in kinds]
    for entry in record.of_types(PROJECTS.prefix, names):
        yield PROJECTS.id_in(entry.stream) or "", entry.position, PROJECTS.event_of(entry)
