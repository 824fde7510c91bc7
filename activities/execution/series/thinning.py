"""Shortens series for display, and sums up several seeds' as a mean and a spread."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from activities.execution.series.points import Numbers, Series


class Band(NamedTuple):
    steps: Numbers
    mean: Numbers
    sd: Numbers
    """The sample standard deviation over seeds. Zero for a single seed."""
    seeds: int


def thinned(series: Series, most: int) -> Series:
    """The finite points in order of step: one for each step, or for each of `most` equal windows.

    Points that share a step or a window give their mean.
    """
    is_finite = np.isfinite(series.values)
    steps, values = series.steps[is_finite], series.values[is_finite]
    if len(np.unique(steps[: 2 * most])) <= most and len(distinct := np.unique(steps)) <= most:
        groups = np.searchsorted(distinct, steps)
        sizes = np.bincount(groups)
        return Series(distinct, np.bincount(groups, values) / sizes, series.axis)
    low, high = steps.min(), steps.max()
    groups = np.minimum(((steps - low) / (high - low) * most).astype(np.intp), most - 1)
    sizes = np.bincount(groups)
    steps, values = (np.bincount(groups, x)[sizes > 0] / sizes[sizes > 0] for x in (steps, values))
    return Series(steps, values, series.axis)


def band_of(runs: Sequence[Series], most: int) -> Band | None:
    """The band over the steps that every run covers, so that no seed drops out along it.

    `runs` are thinned. Between its own steps a run is interpolated.
    """
    if not runs or not all(map(len, runs)):
        return None
    low, high = max(run.steps[0] for run in runs), min(run.steps[-1] for run in runs)
    steps = np.unique(np.concatenate([run.steps for run in runs]))
    if len(steps := steps[(low <= steps) & (steps <= high)]) < 2:
        return None
    if len(steps) > most:
        steps = np.linspace(low, high, most)
    values = np.array([np.interp(steps, run.steps, run.values) for run in runs])
    sd = values.std(axis=0, ddof=1) if len(runs) > 1 else np.zeros(len(steps))
    return Band(steps, values.mean(axis=0), sd, len(runs))
