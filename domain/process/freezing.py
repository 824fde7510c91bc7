"""Turns a plan into a contract: which runs it reuses, and which comparisons can confirm."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from domain.core.values import digest, slug
from domain.process.events import JobsQueued
from domain.process.evolve_jobs import evolve_jobs
from domain.process.keeping import checks_of
from domain.process.project import Project
from domain.process.rereading import KnownRereadings, unrecorded_metrics, with_rereadings
from domain.process.reuse import EarlierRuns, setting, unchanged_cells
from domain.statistics.registry import chosen_test, stored_name
from domain.study.arguments import command_key
from domain.study.contracts import Cell, Comparison, Contract
from domain.study.jobs import Job, JobSpec
from domain.study.measures import measure_of
from domain.study.metrics import Metric
from domain.study.plans import Design, Plan, ReproductionTarget


@dataclass(frozen=True)
class ContractLayout:
    cells: tuple[Cell, ...]
    comparisons: tuple[Comparison, ...]
    to_run: tuple[JobSpec, ...]
    foreseen: tuple[ReproductionTarget, ...]
    kept: tuple[str, ...] = ()
    """The runs that it cites only if the `checks` pass."""
    checks: tuple[JobSpec, ...] = ()


def lay_out_contract(p: Project, plan: Plan, *, keep_runs: bool = False) -> ContractLayout:
    """The layout that a plan would have as the project's next contract."""
    version, unread = len(p.contracts) + 1, p.study.unread
    runs, alike = EarlierRuns(p, plan, unread, version), unchanged_cells(p, plan, unread, version)
    kept = []
    cells, to_run, reread = {}, [], KnownRereadings(p)
    for design in plan.experiments:
        for condition in design.conditions:
            for arm in design.arms:
                ids = []
                for seed in design.seeds:
                    spec = _spec(p, plan, design, condition.label, arm.name, seed)
                    place = design.name, condition.label, arm.name, seed
                    standing = (j for j in runs.standing(*place) if reread.cover(j, design, plan))
                    earlier = next(standing, None)
                    if keep_runs and earlier is None:
                        earlier = _to_keep(p, runs.keepable(*place), design)
                        kept += [earlier.spec.id] if earlier else []
                    earlier = earlier or p.jobs.get(spec.id)
                    if earlier is None or not _needs_no_new_run(p, earlier, design):
                        to_run.append(spec)
                    ids.append(earlier.spec.id if earlier else spec.id)
                where = design.name, condition.label, arm.name
                cells[where] = Cell(
                    experiment=design.name,
                    condition=condition.label,
                    arm=arm.name,
                    jobs=tuple(ids),
                    like=_last_to_cite(p, set(kept).intersection(ids)) or alike.get(where),
                )
    return ContractLayout(
        cells=tuple(cells.values()),
        comparisons=_comparisons(p, plan, cells),
        to_run=tuple(to_run),
        foreseen=tuple(_late_targets(p, plan, cells)),
        kept=tuple(dict.fromkeys(kept)),
        checks=checks_of(p, plan, tuple(cells.values()), kept),
    )


def _to_keep(p: Project, jobs: list[Job], design: Design) -> Job | None:
    """The latest of the runs that recorded every metric, under a contract that is not void."""
    valid = (job for job in jobs if not p.contracts[(job.spec.contract or 0) - 1].void)
    usable = (job for job in valid if not unrecorded_metrics(p, job, design.metrics))
    return max(usable, key=lambda job: job.spec.contract or 0, default=None)


def _last_to_cite(p: Project, kept: set[str]) -> tuple[int, str, str] | None:
    """`Cell.like` for an arm with kept runs: the latest cell that held any of them."""
    cells = ((k, cell) for k in reversed(p.contracts if kept else ()) for cell in k.cells)
    return next(
        ((k.version, c.experiment, c.condition) for k, c in cells if kept.intersection(c.jobs)),
        None,
    )


def _before_unread_edits(p: Project, plan: Plan, sides: list[Cell]) -> list[tuple[str, ...]]:
    """The jobs that these arms had in an earlier contract, if only unread edits lie between.

    Jobs that had not run by then have new ids now, and that makes no new test. An arm of which
    nothing had been seen goes with the other.
    """
    own = [cell.jobs for cell in sides]
    if (like := max((cell.like for cell in sides if cell.like), default=None)) is None:
        return own
    then, seeds = p.contracts[like[0] - 1], plan.design(sides[0].experiment).seeds
    olds = {old.arm: old for old in then.cells if (old.experiment, old.condition) == like[1:]}

    def is_the_same(cell: Cell, old: Cell | None) -> bool:
        if old is None or cell.like == like:
            return old is not None
        now = setting(plan, cell.experiment, cell.condition, cell.arm, seeds[0])
        is_unseen = not any(p.jobs[id].was_seen for id in old.jobs)
        return is_unseen and now == setting(then.plan, *like[1:], old.arm, seeds[0])

    is_same = all(is_the_same(cell, olds.get(cell.arm)) for cell in sides)
    if is_same and then.plan.design(like[1]).seeds == seeds:
        return [olds[cell.arm].jobs for cell in sides]
    return own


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
        unread=p.study.unread,
    )


def as_if_approved(p: Project, plan: Plan, layout: ContractLayout) -> Project:
    """The project with the plan as its last contract, so that a gate can say what would follow."""
    assert p.created_at is not None
    contract = contract_for(p, plan, layout, "", p.created_at)
    approved = replace(p, contracts=(*p.contracts, contract))
    return with_rereadings(evolve_jobs(approved, JobsQueued(jobs=layout.to_run)), contract)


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
    carried_on = {c.own_id: c.id for k in p.contracts for c in k.comparisons if c.own_id}
    seen = _SeenResults(p)
    comparisons = []
    for design in plan.experiments:
        for condition in (c.label for c in design.conditions):
            for arm, against in design.compare:
                sides = [cells[design.name, condition, name] for name in (arm, against)]
                runs = [cell.jobs for cell in sides], _before_unread_edits(p, plan, sides)
                one, other = (
                    {seed for seed in design.seeds if seen.has(design, condition, name, seed)}
                    for name in (arm, against)
                )
                for metric in design.tested_metrics:
                    fresh = not (one & other or (one | other) & seen.seeds_seen_in_reverse(metric))
                    test = stored_name(chosen_test(design, metric))
                    terms = [metric.name, metric.better, metric.margin, design.alpha]
                    terms += filter(None, [test, measure_of(metric, design.metrics)])
                    own, id = (digest([sorted(zip(*r, strict=True)), *terms])[:12] for r in runs)
                    id = carried_on.get(id, id)
                    comparisons.append(
                        Comparison(
                            id=id,
                            own_id=own if own != id else None,
                            experiment=design.name,
                            condition=condition,
                            arm=arm,
                            against=against,
                            metric=metric,
                            alpha=design.alpha,
                            test=test,
                            confirmatory=fresh or id in registered,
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
        cell = cells[target.place[:3]]
        versions = cell, cell.but(jobs=_before_unread_edits(p, plan, [cell])[0])
        if is_known and not any(question(plan, target, each) in registered for each in versions):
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
