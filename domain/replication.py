"""Whether a job gave the same result when it was run a second time."""

import math
import sys
from collections.abc import Mapping

from domain.contracts import Cell
from domain.papers import Replication
from domain.project import Project

_ROUNDING = 1e-9


def replications(project: Project) -> tuple[Replication, ...]:
    """Of the reruns that were chosen before release."""
    reruns = (project.jobs[id] for id in project.reruns or ())
    return compare_reruns(project, {j.spec.original: j.values for j in reruns if j.spec.original})


def compare_reruns(
    project: Project, reruns: Mapping[str, Mapping[str, float]]
) -> tuple[Replication, ...]:
    """Sets new values, by original job of the contract in force, beside the recorded ones."""
    if project.contract is None:
        return ()
    plan = project.contract.plan
    found: dict[tuple[str, str], Replication] = {}
    for cell in project.contract.cells:
        ids = [id for id in cell.jobs if id in reruns]
        for metric in (m.name for m in plan.design(cell.experiment).metrics if ids):
            tolerance = plan.rerun_tolerance
            if tolerance is None:
                tolerance = _spread(project, cell, metric)
            for id in ids:
                original, rerun = project.jobs[id].values[metric], reruns[id].get(metric)
                found[id, metric] = Replication(
                    job=id,
                    metric=metric,
                    original=original,
                    rerun=rerun,
                    tolerance=tolerance,
                    matches=rerun is not None and _within(original, rerun, tolerance),
                )
    return tuple(found.values())


def _spread(project: Project, cell: Cell, metric: str) -> float:
    """The range of the cell's results over its seeds."""
    values = [project.jobs[id].values[metric] for id in cell.jobs if project.jobs[id].values]
    return min(max(values) - min(values), sys.float_info.max)


def _within(original: float, rerun: float, tolerance: float) -> bool:
    return math.isclose(original, rerun, rel_tol=_ROUNDING, abs_tol=tolerance * (1 + _ROUNDING))
