"""Takes a metric's one value from its series, by its `reduce` or `select_by`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import mean

import numpy as np

from activities.execution.scores.printed import VisibleLog, all_printed
from activities.execution.series.points import COUNTED, Series, unreadable
from domain.core.errors import Code, ScholarError
from domain.study.measures import selector_of
from domain.study.metrics import Metric


@dataclass(frozen=True)
class RunSeries:
    """The series of one run: those in its log, and those that its files gave."""

    shown: VisibleLog
    is_cut: bool
    """Whether the log lost its middle, so that `shown` is only its end."""
    logged: Mapping[tuple[str, str], Series]
    timeout: float
    _printed: dict[str, tuple[Series, Series]] = field(default_factory=dict)

    def of(self, metric: Metric) -> Series:
        """Raises METRIC_MISSING or METRIC_INVALID."""
        if metric.pattern:
            return self._in_log(metric)[0]
        if (series := self.logged.get((metric.file or "", metric.file_key))) is None:
            raise ScholarError(Code.METRIC_MISSING, f"no series of `{metric.name}` was kept.")
        return series

    def value(self, metric: Metric, metrics: Sequence[Metric]) -> float:
        """The metric's value, which is finite. Of equally good steps, the first is chosen."""
        series, by = self.of(metric), selector_of(metric, metrics)
        if (
            self.is_cut
            and metric.pattern
            and (by or metric.reduce in ("max", "min") or len(series) < metric.last_count)
        ):
            raise unreadable(
                f"the rule of `{metric.name}` needs values from before the cut in the log. Print "
                "less, or raise `jobs.max_log_size`"
            )
        first = self.first_taken(metric, metrics)
        taken: list[float] = series.values[first : first + metric.last_count].tolist()
        for place, value in enumerate(taken, start=first):
            if not math.isfinite(value):
                raise _not_finite(metric, series, place)
        return mean(taken) + 0.0  # It is exact, so every machine gets the same.

    def first_taken(self, metric: Metric, metrics: Sequence[Metric]) -> int:
        """The place in the metric's series of the first value that its rule takes."""
        if by := selector_of(metric, metrics):
            return self._selected(metric, by)
        if metric.reduce in ("max", "min"):
            return _best(metric, self.of(metric), metric.reduce == "max")
        return max(0, len(self.of(metric)) - metric.last_count)

    def lines(self, metric: Metric) -> list[str]:
        """The line of the log behind each value of a metric that has a pattern."""
        return [self.shown.lines[int(number)] for number in self._in_log(metric)[1].values]

    def _selected(self, metric: Metric, by: Metric) -> int:
        """The place in the metric's series of the step at which the other was best."""
        ours, theirs = self.of(metric), self.of(by)
        best = _best(by, theirs, by.better == "higher")
        if metric.pattern and len(ours) != len(theirs):
            our_lines, their_lines = (self._in_log(m)[1].values for m in (metric, by))
            if len(places := np.flatnonzero(our_lines == their_lines[best])) != 1:
                raise unreadable(
                    f"`{metric.name}` was printed {len(ours)} times and `{by.name}` {len(theirs)} "
                    f"times, and the line with the best `{by.name}` has no one `{metric.name}`. "
                    "Print both equally often, or on one line"
                )
            return int(places[0])
        if ours.axis == theirs.axis and np.array_equal(ours.steps, theirs.steps):
            return best
        if ours.axis != theirs.axis or (ours.axis == COUNTED and metric.file != by.file):
            raise unreadable(
                f"`{metric.name}` is logged by {ours.axis} and `{by.name}` by {theirs.axis}, so "
                "they share no steps. Log both with the same step"
            )
        places, twins = (np.flatnonzero(s.steps == theirs.steps[best]) for s in (ours, theirs))
        if len(places) == len(twins):
            return int(places[np.searchsorted(twins, best)])
        if len(np.unique(ours.values[places])) != 1:
            raise unreadable(
                f"`{by.name}` was best at {_step(theirs, best)}, where `{metric.name}` has "
                f"{len(places) or 'no'} values. Log it once each time that `{by.name}` is logged"
            )
        return int(places[0])

    def _in_log(self, metric: Metric) -> tuple[Series, Series]:
        """The value of each match of the metric's pattern, and the number of its line."""
        assert metric.pattern is not None
        if metric.pattern not in self._printed:
            values, lines = all_printed(metric.name, metric.pattern, self.shown, self.timeout)
            if not values:
                raise ScholarError(
                    Code.METRIC_MISSING,
                    f"no value for `{metric.name}`: nothing in the log matches its `pattern`. "
                    "Compare the two with `scholar logs`.",
                )
            self._printed[metric.pattern] = Series.counted(values), Series.counted(lines)
        return self._printed[metric.pattern]


def _best(metric: Metric, series: Series, is_highest: bool) -> int:
    """The place of the highest or lowest value. NaN is neither, so it is passed over."""
    values = series.values
    extreme = (np.fmax if is_highest else np.fmin).reduce(values)
    place = int(np.argmax(values == extreme))
    if not math.isfinite(extreme):
        raise _not_finite(metric, series, place)
    return place


def _not_finite(metric: Metric, series: Series, place: int) -> ScholarError:
    kind = "NaN" if math.isnan(series.values[place]) else "infinite"
    return unreadable(
        f"`{metric.name}` is {kind} at {_step(series, place)}, and a result must be finite. See "
        "`scholar series`"
    )


def _step(series: Series, place: int) -> str:
    return f"{series.axis} {series.steps[place]:.15g}"
