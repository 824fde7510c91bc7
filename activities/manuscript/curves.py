"""Gathers the learning curves of a project's runs. One run's series are in memory at a time."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from activities.execution.series.points import COUNTED, Series
from activities.execution.series.recorded import readable_series, recorded_sources
from activities.execution.series.thinning import band_of, thinned
from domain.manuscript.curves import ArmCurve, Curves, Smoothing, curves_figure
from domain.manuscript.document import printable
from domain.manuscript.results import Results
from domain.study.metrics import Metric
from domain.study.plans import Condition, Design
from outbox.blobs import Blobs

_WINDOWS = 200
_FEWEST_POINTS = 3
"""A score that is printed once or twice is no curve."""
_LARGEST = 1e150
"""Beyond this a standard deviation overflows."""


@dataclass(frozen=True)
class _Run:
    thin: Series
    is_averaged: bool
    is_finite: bool


def curves_of(results: Results, blobs: Blobs) -> Iterator[Curves]:
    """A figure for each metric and condition whose runs logged a series."""
    for design in (d for d in results.designs if any(m.has_series for m in d.metrics)):
        for condition in design.conditions:
            runs = _runs(results, design, condition, blobs)
            for metric in design.metrics:
                if curves := _curves(results, design, metric, condition, runs[metric.name]):
                    yield printable(curves)


def _runs(
    results: Results, design: Design, condition: Condition, blobs: Blobs
) -> dict[str, dict[str, list[_Run]]]:
    """By metric and arm."""
    found: dict[str, dict[str, list[_Run]]] = defaultdict(lambda: defaultdict(list))
    for arm in design.arms:
        for id in results.contract.cell(design.name, condition.label, arm.name).jobs:
            if (job := results.project.jobs[id]).values and job.result:
                sources = recorded_sources(job.result, design.metrics, blobs)
                for name, series in readable_series(design.metrics, *sources).items():
                    is_finite = bool(np.isfinite(series.values).all())
                    thin = thinned(series, _WINDOWS)
                    is_averaged = not np.isin(series.steps[:_WINDOWS], thin.steps).all()
                    is_averaged &= len(series) > _WINDOWS
                    found[name][arm.name].append(_Run(thin, is_averaged, is_finite))
    return found


def _curves(
    results: Results,
    design: Design,
    metric: Metric,
    condition: Condition,
    by_arm: dict[str, list[_Run]],
) -> Curves | None:
    runs = [run for each in by_arm.values() for run in each]
    axes = {run.thin.axis for run in runs}
    if len(axes) != 1 or all(len(run.thin) < _FEWEST_POINTS for run in runs):
        return None
    if not all((np.abs(run.thin.values) < _LARGEST).all() for run in runs):
        return None
    arms = []
    for place, arm in enumerate(design.arms):
        if band := band_of([run.thin for run in by_arm.get(arm.name, ())], _WINDOWS):
            label = results.labels.arm(design.name, arm.name)
            steps, mean, sd = (tuple(x.tolist()) for x in (band.steps, band.mean, band.sd))
            arms.append(ArmCurve(arm.name, label, place, band.seeds, steps, mean, sd))
    smoothing = Smoothing(
        windows=_WINDOWS if any(run.is_averaged for run in runs) else None,
        is_aligned=all(
            np.array_equal(run.thin.steps, each[0].thin.steps)
            for each in by_arm.values()
            for run in each
        ),
        is_finite=all(run.is_finite for run in runs),
    )
    axis = "Evaluation" if axes == {COUNTED} else axes.pop().rpartition("/")[2]
    axis = axis.replace("_", " ").strip().capitalize()
    return (
        curves_figure(results, design, metric, condition, axis, arms, smoothing) if arms else None
    )
