"""Reads from a project what the runs of each of its contracts showed."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence

from domain.core.values import digest
from domain.process.project import Project
from domain.process.rereading import as_read_by
from domain.study.arguments import command_key
from domain.study.contracts import Cell, Contract
from domain.study.history import ArmResults, ContractResults, History, SeedResult
from domain.study.jobs import FailedAttempt, Job
from domain.study.plans import Plan

MetricsByAttempt = Mapping[str, tuple[str, ...]]


def contracts_in_order(p: Project, history: History) -> list[ContractResults]:
    """The project's contracts and those of earlier projects, in the order of their approval."""
    taken = {contract.place for contract in history.earlier}
    places = list(
        itertools.islice((n for n in itertools.count() if n not in taken), len(p.contracts) + 1)
    )
    own = []
    for contract, place in zip(p.contracts, places, strict=False):
        voided_after = p.voided_after.get(contract.version)
        void_from = None if voided_after is None else places[voided_after]
        own.append(results_of(p, contract, history.shown).but(place=place, void_from=void_from))
    return sorted([*history.earlier, *own], key=lambda contract: contract.place)


def results_of(p: Project, contract: Contract, shown: MetricsByAttempt) -> ContractResults:
    """What one contract's runs showed. The caller gives it its place among others."""
    plan, keys = contract.plan, arm_keys(contract.plan)
    jobs = {job.spec.id: job for job in as_read_by(contract, (p.jobs[id] for id in contract.jobs))}
    arms = tuple(
        ArmResults(
            experiment=cell.experiment,
            condition=cell.condition,
            arm=cell.arm,
            key=key,
            code=code,
            runs=tuple(_seed_result(jobs[id], contract.version, shown) for id in cell.jobs),
        )
        for cell in contract.cells
        for key, code in [_first_alike(p, cell, keys[cell.experiment, cell.condition, cell.arm])]
    )
    return ContractResults(
        title=p.name,
        hypothesis=plan.hypothesis,
        version=contract.version,
        code=plan.code.sha256,
        arms=arms,
        comparisons=contract.comparisons,
        targets=plan.original.targets if plan.original else (),
        place=0,
        void=contract.void,
    )


def _first_alike(p: Project, cell: Cell, key: str) -> tuple[str, str | None]:
    """The key and code that an arm had before all the edits that it did not read."""
    if cell.like is None:
        return key, None
    while cell.like:
        contract = p.contracts[cell.like[0] - 1]
        cell = contract.cell(*cell.like[1:], cell.arm)
    plan = contract.plan
    return arm_keys(plan)[cell.experiment, cell.condition, cell.arm], plan.code.sha256


def arm_keys(plan: Plan) -> dict[tuple[str, str, str], str]:
    """`ArmResults.key` by experiment, condition and arm."""
    keys = {}
    for design in plan.experiments:
        data = sorted(pin.sha256 for pin in design.data)
        for condition in (c.label for c in design.conditions):
            commands = {
                arm.name: command_key(design.invocation(condition, arm.name, "{seed}"))
                for arm in design.arms
            }
            times = Counter(commands.values())
            for arm, command in commands.items():
                # Arms that share a command line differ by SCHOLAR_ARM, which is their name.
                name = arm if times[command] > 1 else None
                keys[design.name, condition, arm] = digest([data, command, name])
    return keys


def _seed_result(job: Job, version: int, shown: MetricsByAttempt) -> SeedResult:
    def metrics(attempts: Sequence[FailedAttempt]) -> tuple[str, ...]:
        return tuple(sorted({name for a in attempts for name in a.shown or shown.get(a.id, ())}))

    # A job that a later contract had to queue again did not run under this one.
    ran_under = (job.spec.contract or 0) <= version
    attempts = [a for a in job.failed_attempts if (a.spec.contract or 0) <= version]
    stopped_after = metrics([a for a in attempts if a.was_stopped])
    return SeedResult(
        seed=job.spec.seed,
        job=job.spec.id,
        values=job.values,
        finished=ran_under and (job.status == "succeeded" or job.dropped is not None),
        was_seen=bool(stopped_after) or (ran_under and job.status in ("succeeded", "running")),
        dropped=job.dropped,
        doubted={name: read for name, read in job.readings.items() if read.doubts} or None,
        stopped_after=stopped_after,
        failed_after=metrics([a for a in attempts if not a.was_stopped]),
    )
