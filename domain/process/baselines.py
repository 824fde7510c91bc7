"""Compares the baseline's results with what the contract expects."""

from collections.abc import Iterable
from statistics import mean

from domain.core.numbers import format_with_target
from domain.process.project import Project
from domain.study.contracts import BaselineMiss, Contract

_ROUNDING = 1e-9


def baseline_misses(p: Project, contract: Contract) -> tuple[BaselineMiss, ...]:
    """Where the mean of the baseline's finished jobs is too far from `expected`."""
    misses = []
    controls = {(design.name, design.control_arm) for design in contract.plan.experiments}
    for cell in (cell for cell in contract.cells if (cell.experiment, cell.arm) in controls):
        for metric in contract.plan.design(cell.experiment).metrics:
            if metric.expected is None or metric.tolerance is None:
                continue
            values = [p.jobs[id].values[metric.name] for id in cell.jobs if p.jobs[id].values]
            if not values:
                continue
            slack = _ROUNDING * max(abs(metric.expected), metric.tolerance)
            if abs(mean(values) - metric.expected) > metric.tolerance + slack:
                misses.append(
                    BaselineMiss(
                        experiment=cell.experiment,
                        condition=cell.condition,
                        metric=metric.name,
                        mean=mean(values),
                        expected=metric.expected,
                        tolerance=metric.tolerance,
                    )
                )
    return tuple(misses)


def misses_in_words(misses: Iterable[BaselineMiss]) -> str:
    return " ".join(
        f"The baseline's mean {m.metric}{m.condition and f' ({m.condition})'} is {found}, "
        f"and the contract expects {expected} ± {tolerance}."
        for m in misses
        for found, expected, tolerance in [format_with_target(m.mean, m.expected, m.tolerance)]
    )
