"""Whether a job gave the same result when it was run a second time."""

import math
import sys
from collections import defaultdict
from collections.abc import Mapping

from domain.process.project import Project
from domain.process.rereading import as_read_by
from domain.study.contracts import Contract
from domain.study.papers import Replication

_ROUNDING = 1e-9


def replications(project: Project) -> tuple[Replication, ...]:
    """Compares the reruns that were chosen before release with their originals."""
    reruns = (project.jobs[id] for id in project.reruns or ())
    return compare_reruns(project, {j.spec.original: j.values for j in reruns if j.spec.original})


def missed_reruns(project: Project) -> list[Replication]:
    """Each value that a rerun did not repeat, by the tolerance of the contract that it ran under.

    So a later contract with a wider tolerance, or with no reruns, hides none.
    """
    values: defaultdict[int, dict[str, Mapping[str, float]]] = defaultdict(dict)
    for job in project.jobs.values():
        if job.spec.original and job.spec.contract and job.values:
            values[job.spec.contract][job.spec.original] = job.but(rereadings=None).values
    compared = [_compared(project, project.contracts[n - 1], new) for n, new in values.items()]
    found = (r for each in (*compared, replications(project)) for r in each)
    return list(
        {(r.job, r.metric): r for r in found if r.rerun is not None and not r.matches}.values()
    )


def compare_reruns(
    project: Project, reruns: Mapping[str, Mapping[str, float]]
) -> tuple[Replication, ...]:
    """Compares rerun values, keyed by original job, with those of the contract in force."""
    return _compared(project, project.contract, reruns) if project.contract else ()


def _compared(
    project: Project, contract: Contract, reruns: Mapping[str, Mapping[str, float]]
) -> tuple[Replication, ...]:
    plan, jobs = contract.plan, (project.jobs[id] for id in contract.jobs)
    first = {job.spec.id: job.values for job in as_read_by(contract, jobs)}
    found: dict[tuple[str, str], Replication] = {}
    for cell in contract.cells:
        ids = [id for id in cell.jobs if id in reruns]
        for metric in (m.name for m in plan.design(cell.experiment).metrics if ids):
            tolerance = plan.rerun_tolerance
            if tolerance is None:
                tolerance = _spread([first[id][metric] for id in cell.jobs if first[id]])
            for id in ids:
                original, rerun = first[id][metric], reruns[id].get(metric)
                found[id, metric] = Replication(
                    job=id,
                    metric=metric,
                    original=original,
                    rerun=rerun,
                    tolerance=tolerance,
                    matches=rerun is not None and _within(original, rerun, tolerance),
                )
    return tuple(found.values())


def _spread(values: list[float]) -> float:
    """The range of a cell's results over its seeds."""
    return min(max(values) - min(values), sys.float_info.max)


def _within(original: float, rerun: float, tolerance: float) -> bool:
    return math.isclose(original, rerun, rel_tol=_ROUNDING, abs_tol=tolerance * (1 + _ROUNDING))
