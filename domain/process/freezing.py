"""Turns a plan into a contract: which runs it reuses, and which comparisons can confirm."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from domain.core.values import digest, slug
from domain.process.events import JobsQueued
from domain.process.evolve_jobs import evolve_jobs
from domain.process.project import Project
from domain.process.rereading import KnownRereadings, with_rereadings
from domain.statistics.registry import chosen_test, stored_name
from domain.study.arguments import command_key
from domain.study.contracts import Cell, Comparison, Contract
from domain.study.jobs import Job, JobSpec
from domain.study.measures import measure_of
from domain.study.plans import Design, Plan, ReproductionTarget
from domain.study.study_file import Metric


@dataclass(frozen=True)
class ContractLayout:
    cells: tuple[Cell, ...]
    comparisons: tuple[Comparison, ...]
    to_run: tuple[JobSpec, ...]
    foreseen: tuple[ReproductionTarget, ...]


def lay_out_contract(p: Project, plan: Plan) -> ContractLayout:
    """The layout that a plan would have as the project's next contract."""
    done = defaultdict(list)
    for job in p.jobs.values():
        if job.spec.purpose == "formal" and job.status == "succeeded":
            done[job.spec.inputs].append(job)

    cells, to_run, reread = {}, [], KnownRereadings(p)
    for design in plan.experiments:
        for condition in design.conditions:
            for arm in design.arms:
                ids = []
                for seed in design.seeds:
                    spec = _spec(p, plan, design, condition.label, arm.name, seed)
                    reusable = (j for j in done[spec.inputs] if reread.cover(j, design, plan))
                    earlier = next(reusable, None) or p.jobs.get(spec.id)
                    if earlier is None or not _needs_no_new_run(p, earlier, design):
                        to_run.append(spec)
                    ids.append(earlier.spec.id if earlier else spec.id)
                cells[design.name, condition.label, arm.name] = Cell(
                    experiment=design.name, condition=condition.label, arm=arm.name, jobs=tuple(ids)
                )
    foreseen = tuple(_late_targets(p, plan, cells))
    return ContractLayout(
        tuple(cells.values()), _comparisons(p, plan, cells), tuple(to_run), foreseen
    )


def contract_for(p: Project, plan: Plan, layout: ContractLayout, by: str, at: datetime) -> Contract:
    """The contract that approving the plan makes."""
    assert p.study.site is not None
    return Contract(
        version=len(p.contracts) + 1,
        digest=digest(plan),
        plan=plan,
        site=p.study.site,
        cells=layout.cells,
        comparisons=layout.comparisons,
        rereadings=KnownRereadings(p).used_by(plan, layout.cells),
        approved_by=by,
        approved_at=at,
    )


def as_if_approved(p: Project, plan: Plan, layout: ContractLayout) -> Project:
    """The project with the plan as its last contract, so that a gate can say what would follow."""
    assert p.created_at is not None
    contract = contract_for(p, plan, layout, "", p.created_at)
    queued = evolve_jobs(p, JobsQueued(jobs=layout.to_run))
    return with_rereadings(replace(queued, contracts=(*p.contracts, contract)), contract)


def rerun_originals(plan: Plan, cells: tuple[Cell, ...]) -> dict[str, tuple[Cell, int]]:
    """The jobs that are run a second time before release, each with its cell and seed."""
    count = {"none": 0, "one": 1, "all": None}[plan.rerun]
    return {
        job: (cell, seed)
        for cell in cells
        for job, seed in zip(cell.jobs[:count], plan.design(cell.experiment).seeds, strict=False)
    }


def _spec(p: Project, plan: Plan, design: Design, condition: str, arm: str, seed: int) -> JobSpec:
    inputs = plan.inputs(design.name, condition, arm, seed)
    readers = [(m.name, measure_of(m, design.metrics) or m.pattern) for m in design.metrics]
    return JobSpec(
        id=f"{slug(arm, 'arm')}-{seed}-{digest([design.name, condition, inputs, readers])[:8]}",
        purpose="formal",
        contract=len(p.contracts) + 1,
        experiment=design.name,
        condition=condition,
        arm=arm,
        seed=seed,
        inputs=inputs,
    )


def _needs_no_new_run(p: Project, job: Job, design: Design) -> bool:
    """Whether an earlier job needs no new start. A dropped one needs it if its limits changed."""
    if job.dropped:
        then = p.design_of(job.spec)
        limits = ("timeout", "memory", "shared_memory")
        return all(getattr(then, limit) == getattr(design, limit) for limit in limits)
    return job.status in ("succeeded", "running")


def _comparisons(
    p: Project, plan: Plan, cells: dict[tuple[str, str, str], Cell]
) -> tuple[Comparison, ...]:
    registered = {c.id for k in p.contracts if not k.void for c in k.comparisons if c.confirmatory}
    seen = _SeenResults(p)
    comparisons = []
    for design in plan.experiments:
        for condition in (c.label for c in design.conditions):
            for arm, against in design.compare:
                runs = [cells[design.name, condition, name].jobs for name in (arm, against)]
                one, other = (
                    {seed for seed in design.seeds if seen.has(design, condition, name, seed)}
                    for name in (arm, against)
                )
                for metric in design.tested_metrics:
                    fresh = not (one & other or (one | other) & seen.seeds_seen_in_reverse(metric))
                    pairs = sorted(zip(*runs, strict=True))
                    test = stored_name(chosen_test(design, metric))
                    terms = [metric.name, metric.better, metric.margin, design.alpha]
                    id = digest(
                        [pairs, *terms, *filter(None, [test, measure_of(metric, design.metrics)])]
                    )
                    comparisons.append(
                        Comparison(
                            id=id[:12],
                            experiment=design.name,
                            condition=condition,
                            arm=arm,
                            against=against,
                            metric=metric,
                            alpha=design.alpha,
                            test=test,
                            confirmatory=fresh or id[:12] in registered,
                        )
                    )
    return tuple(comparisons)


def _late_targets(
    p: Project, plan: Plan, cells: dict[tuple[str, str, str], Cell]
) -> Iterator[ReproductionTarget]:
    def question(plan: Plan, target: ReproductionTarget, cell: Cell) -> object:
        return target, frozenset(cell.jobs), plan.design(target.experiment).alpha

    registered = {
        question(k.plan, target, k.cell(*target.place[:3]))
        for k in p.contracts
        if k.plan.original and not k.void
        for target in k.plan.original.targets
        if target not in (k.foreseen or ())
    }
    seen = _SeenResults(p)
    for target in plan.original.targets if plan.original else ():
        design = plan.design(target.experiment)
        is_known = any(seen.has(design, target.condition, target.arm, s) for s in design.seeds)
        if is_known and question(plan, target, cells[target.place[:3]]) not in registered:
            yield target


class _SeenResults:
    """The results that the researcher has had the chance to look at, voided ones included.

    A run is recognised by its names, so changing its code does not hide it, and also by its
    command line in any spelling, so renaming its arm or experiment does not.
    """

    def __init__(self, p: Project) -> None:
        self._names: set[tuple[str, str, str, int]] = set()
        self._commands: defaultdict[tuple[str, int], set[str]] = defaultdict(set)
        self._compared: list[tuple[Metric, set[int]]] = []
        for contract in p.contracts:
            seeds: defaultdict[tuple[str, str, str], set[int]] = defaultdict(set)
            for cell in contract.cells:
                design = contract.plan.design(cell.experiment)
                command = _command(design, cell.condition, cell.arm)
                for id, seed in zip(cell.jobs, design.seeds, strict=True):
                    if p.jobs[id].was_seen:
                        self._names.add((cell.experiment, cell.condition, cell.arm, seed))
                        self._commands[command, seed].add(cell.arm)
                        seeds[cell.experiment, cell.condition, cell.arm].add(seed)
            for c in contract.comparisons:
                one, other = (seeds[c.experiment, c.condition, arm] for arm in (c.arm, c.against))
                self._compared.append((c.metric, one & other))

    def has(self, design: Design, condition: str, arm: str, seed: int) -> bool:
        if (design.name, condition, arm, seed) in self._names:
            return True
        # Arms may share a command line and differ by SCHOLAR_ARM: a sibling is not a new name.
        siblings = {other.name for other in design.arms} - {arm}
        names = self._commands and self._commands.get((_command(design, condition, arm), seed))
        return bool(names and names - siblings)

    def seeds_seen_in_reverse(self, metric: Metric) -> set[int]:
        """The seeds on which a comparison was seen while the metric had the opposite direction."""
        flipped = (
            seeds
            for then, seeds in self._compared
            if then.is_same_quantity(metric) and then.better != metric.better
        )
        return set().union(*flipped)


def _command(design: Design, condition: str, arm: str) -> str:
    return command_key(design.invocation(condition, arm, "{seed}"))
