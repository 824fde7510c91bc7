"""Reads series from the record: for curves, and for a rule that changed after a job had run."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from activities.execution.scores.metrics import TIMEOUT, read_scores
from activities.execution.scores.printed import VisibleLog
from activities.execution.series.kept import kept_in
from activities.execution.series.outputs import Logged
from activities.execution.series.points import Series
from activities.execution.series.rules import RunSeries
from activities.portable.supervisor.log import CUT
from domain.core.errors import Code, ScholarError
from domain.core.signatures import Signed
from domain.process.project import Project
from domain.process.rereading import KnownRereadings, may_be_reread, unrecorded_metrics, way_of
from domain.study.jobs import Job, JobResult
from domain.study.measures import Rereading, selector_of
from domain.study.metrics import Metric
from domain.study.plans import Plan
from domain.study.runs import Manifest
from outbox.blobs import Blobs

_OF_METRICS = (Code.METRIC_MISSING, Code.METRIC_INVALID)


def readable_series(metrics: Sequence[Metric], log: bytes, logged: Logged) -> dict[str, Series]:
    """The series by metric, of those that have one. Of a log that was cut, it is the start."""
    shown = VisibleLog(log.partition(CUT)[0] if any(m.pattern for m in metrics) else b"")
    run, found = RunSeries(shown, False, logged, TIMEOUT), {}
    for metric in (metric for metric in metrics if metric.has_series):
        with suppress(ScholarError):
            found[metric.name] = run.of(metric)
    return found


def recorded_sources(
    result: JobResult, metrics: Sequence[Metric], blobs: Blobs
) -> tuple[bytes, Logged]:
    """The log and the kept series of a run, as far as the metrics need them."""
    log = blobs.read(result.log) if any(metric.pattern for metric in metrics) else b""
    if not any(metric.file for metric in metrics):
        return log, {}
    run = Manifest.model_validate(blobs.read_value(result.manifest, Signed).body).run
    return log, kept_in(blobs, run.series, metrics)


def reread(
    job: Job, metric: Metric, metrics: Sequence[Metric], log: bytes, logged: Logged
) -> Rereading:
    """A metric's value by its present rule. Raises METRIC_MISSING or METRIC_INVALID."""
    values, readings, _ = read_scores([metric], None, log, logged=logged, among=metrics)
    # What was doubted of the job's processes is as true of another value from them.
    own = (job.result and job.result.readings) or {}
    held = (doubt for read in own.values() for doubt in read.doubts if doubt != "short")
    reading = readings[metric.name]
    return Rereading(
        job=job.spec.id,
        metric=metric.name,
        measure=way_of(metric, metrics),
        value=values[metric.name],
        reading=reading.but(doubts=tuple(dict.fromkeys([*reading.doubts, *held]))),
    )


def rereadings_for(p: Project, plan: Plan, blobs: Blobs) -> Iterator[Rereading]:
    """The values that finished jobs give by a plan's rules, where they ran under other ones."""
    known = KnownRereadings(p)
    for job in p.jobs.values():
        if job.status != "succeeded" or job.result is None or job.spec.pilot:
            continue
        for design in plan.experiments:
            if job.spec.seed not in design.seeds or all(
                a.name != job.spec.arm for a in design.arms
            ):
                continue
            lacking = unrecorded_metrics(p, job, design.metrics)
            if not lacking or not all(may_be_reread(p, job, m, design, plan) for m in lacking):
                continue
            yield from filter(None, (known.get(job, metric, design) for metric in lacking))
            lacking = [metric for metric in lacking if not known.get(job, metric, design)]
            selectors = filter(None, (selector_of(m, design.metrics) for m in lacking))
            log, logged = recorded_sources(job.result, [*lacking, *selectors], blobs)
            for metric in lacking:
                try:
                    yield reread(job, metric, design.metrics, log, logged)
                except ScholarError as error:  # The job then runs again, and says what is wrong.
                    if error.code not in _OF_METRICS:
                        raise
