"""The route that gives a job's series, while it runs and after."""

import math
from typing import Annotated

from fastapi import APIRouter, Query

from activities.installation.outputs import open_log
from domain.core.errors import Code, ScholarError
from domain.core.values import Value
from domain.process.project import Project
from domain.process.rules.jobs import find
from domain.study.changes import join_words
from domain.study.jobs import Job, JobStatus
from domain.study.plans import Design
from scholar.api.service import Caller

router = APIRouter(tags=["jobs"])


class MetricSeries(Value):
    metric: str
    axis: str
    """What the steps count. It is `entry` where the source names no steps."""
    count: int
    """How many points there are. `steps` and `values` hold at most the `points` asked for."""
    steps: tuple[float, ...]
    values: tuple[float | None, ...]
    """Null stands for a value that is not finite."""


class JobSeries(Value):
    job: str
    status: JobStatus
    series: tuple[MetricSeries, ...]
    """One for each metric with a `pattern` or a `file`. It is empty until a value is logged."""


@router.get("/projects/{project}/jobs/{job}/series")
def series(
    call: Caller,
    project: str,
    job: str,
    metric: str | None = None,
    points: Annotated[int, Query(ge=2, le=10**6)] = 1000,
) -> JobSeries:
    """A job's series so far. Of a longer one, evenly spaced points, with the first and the last."""
    import numpy as np

    from activities.execution.series.attempts import logged_so_far
    from activities.execution.series.points import Series
    from activities.execution.series.recorded import readable_series, recorded_sources

    p, installation = call.project(project, "read_logs"), call.installation
    found = find(p, job)
    design = _design(p, found)
    names = [m.name for m in design.metrics if m.has_series]
    if metric is not None and metric not in names:
        raise ScholarError(
            Code.NOT_FOUND,
            f"job {job} has no series of that name. The metrics with a `pattern` or a `file` are: "
            f"{join_words(names, 20) if names else 'none'}.",
        )
    metrics = tuple(m for m in design.metrics if m.has_series and metric in (None, m.name))
    if found.result:
        log, logged = recorded_sources(found.result, metrics, installation.blobs)
    else:
        with open_log(installation, p.id, found) as source:
            log, logged = source.read() if any(m.pattern for m in metrics) else b"", {}
        log = log[: max(map(log.rfind, (b"\n", b"\r"))) + 1]  # A number may be half written.
    folder = installation.attempt_folder(p.id, found.spec.id, found.attempt)
    logged = logged or logged_so_far(folder, design.but(metrics=metrics), found.spec)
    read, views = readable_series(metrics, log, logged), []
    for name in (m.name for m in metrics):
        each = read.get(name, Series.counted(()))
        shown = np.linspace(0, len(each) - 1, min(points, len(each))).round().astype(int)
        views.append(
            MetricSeries(
                metric=name,
                axis=each.axis,
                count=len(each),
                steps=tuple(each.steps[shown].tolist()),
                values=tuple(v if math.isfinite(v) else None for v in each.values[shown].tolist()),
            )
        )
    return JobSeries(job=found.spec.id, status=found.status, series=tuple(views))


def _design(p: Project, job: Job) -> Design:
    """The job's experiment, with the metrics of the latest contract that uses it."""
    cells = ((contract, cell) for contract in reversed(p.contracts) for cell in contract.cells)
    using = (k.plan.design(cell.experiment) for k, cell in cells if job.spec.id in cell.jobs)
    own = p.design_of(job.spec)
    return own.but(metrics=next(using, own).metrics)
