"""Lets a finished job serve a changed rule, with a value read again from its kept series.

The job's own result never changes. Each contract holds the values that were read again for it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from domain.process.project import Project
from domain.study.contracts import Cell, Contract
from domain.study.jobs import Job
from domain.study.measures import Rereading, measure_of
from domain.study.metrics import Metric
from domain.study.plans import Design, Plan


def unrecorded_metrics(p: Project, job: Job, metrics: Sequence[Metric]) -> list[Metric]:
    """Those of the metrics that the job did not read in the way that is now declared."""
    then = p.design_of(job.spec).metrics
    ways = {m.name: (m.pattern, measure_of(m, then)) for m in then}
    has_ended = job.status == "succeeded" and job.result is not None
    recorded = job.result.values if has_ended and job.result else ways
    return [
        m
        for m in metrics
        if m.name not in recorded
        or ways.get(m.name, (None, None)) != (m.pattern, measure_of(m, metrics))
    ]


def may_be_reread(p: Project, job: Job, metric: Metric, design: Design, plan: Plan) -> bool:
    """Whether a metric's value may come from a job that ran under another rule.

    A plain pattern that is new or changed may not, unless it only selects: the checks of how a
    score was printed are made as the job runs. Nor may one that two experiments read differently
    from the same runs, since a job has one value by that name.
    """
    then = {m.name: m.pattern for m in p.design_of(job.spec).metrics}
    if measure_of(metric, design.metrics) is None:
        selects = metric.name not in then and any(
            m.select_by == metric.name for m in design.metrics
        )
        if not (metric.pattern and (selects or then.get(metric.name) == metric.pattern)):
            return False
    return not any(
        m.name == metric.name
        and way_of(m, other.metrics) != way_of(metric, design.metrics)
        and _commands(other) & _commands(design)
        for other in plan.experiments
        for m in other.metrics
    )


def way_of(metric: Metric, metrics: Sequence[Metric]) -> str:
    """A rereading's `measure`. Unlike `measure_of`, it covers a plain pattern too."""
    return measure_of(metric, metrics) or measure_of(metric.but(reduce="last"), metrics) or ""


class KnownRereadings:
    """The values that were read again for the draft or for any contract."""

    def __init__(self, p: Project) -> None:
        self._p = p
        held = [*(c.rereadings for c in p.contracts), p.study.rereadings]
        self._known = {(r.job, r.metric, r.measure): r for each in held for r in each or ()}

    def get(self, job: Job, metric: Metric, design: Design) -> Rereading | None:
        return self._known.get((job.spec.id, metric.name, way_of(metric, design.metrics)))

    def cover(self, job: Job, design: Design, plan: Plan) -> bool:
        """Whether a finished job has each of the design's metrics, as declared or read again.

        Its rerun must have those that were read again too, or the two could not be compared.
        """
        p, lacking = self._p, unrecorded_metrics(self._p, job, design.metrics)
        return not lacking or all(
            may_be_reread(p, run, metric, design, plan) and self.get(run, metric, design)
            for run in _with_rerun(p, job.spec.id)
            for metric in unrecorded_metrics(p, run, design.metrics)
        )

    def used_by(self, plan: Plan, cells: Iterable[Cell]) -> tuple[Rereading, ...] | None:
        found = (
            self.get(run, metric, design)
            for cell in (cells if self._known else ())
            for design in [plan.design(cell.experiment)]
            for id in cell.jobs
            for run in _with_rerun(self._p, id)
            for metric in unrecorded_metrics(self._p, run, design.metrics)
        )
        return tuple(dict.fromkeys(filter(None, found))) or None


def with_rereadings(p: Project, contract: Contract) -> Project:
    """The project once its jobs show the values that a new contract reads from them."""
    if not any(c.rereadings for c in (*p.contracts, contract)):
        return p
    runs = [run for id in contract.jobs for run in _with_rerun(p, id)]
    shown = {job.spec.id: job for job in as_read_by(contract, runs)}
    return replace(p, jobs=p.jobs | shown)


def as_read_by(contract: Contract, jobs: Iterable[Job]) -> Iterator[Job]:
    """The jobs with the values that they have under a contract, which need not be the latest."""
    by_job = defaultdict(list)
    for rereading in contract.rereadings or ():
        by_job[rereading.job].append(rereading)
    for job in jobs:
        own = tuple(by_job.get(job.spec.id, ())) or None
        yield job if own == job.rereadings else job.but(rereadings=own)


def _with_rerun(p: Project, id: str) -> list[Job]:
    return [p.jobs[each] for each in (id, f"{id}-rerun") if each in p.jobs]


def _commands(design: Design) -> set[tuple[str, ...]]:
    cells = ((c.label, arm.name) for c in design.conditions for arm in design.arms)
    return {design.invocation(*cell, "{seed}").argv for cell in cells}
