"""Says where each of a run's values came from, so that a person can see a pattern misread."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from activities.execution.scores.printed import VisibleLog
from activities.portable.supervisor.log import CUT
from domain.core.errors import ScholarError
from domain.core.values import Value
from domain.scores.numerals import NUMBER
from domain.study.metrics import Metric

if TYPE_CHECKING:
    from activities.execution.series.outputs import Logged

_MOST_KINDS = 3
_LONGEST_LINE = 300


class Origin(Value):
    """Where one metric's value was read."""

    metric: str
    value: float
    rule: str
    """`reduce`, or `best METRIC` for `select_by`."""
    file: str | None = None
    key: str | None = None
    matches: int | None = None
    """How often the pattern matched, or how many values the key has."""
    step: float | None = None
    """For a file, the step of the value. For a mean, that of the last one in it."""
    line: str | None = None
    """For a pattern, the line of the value. For a mean, that of the last one in it."""
    unlike: tuple[str, ...] = ()
    """Lines that the pattern matched too, though they start with other words."""


def origins(
    metrics: Sequence[Metric],
    values: Mapping[str, float],
    log: bytes,
    logged: "Logged",
    timeout: float,
) -> Iterator[Origin]:
    """The origin of each metric that has a value. Of a log that was cut, the end is read."""
    from activities.execution.series.rules import RunSeries  # It imports numpy.

    _, cut, end = log.rpartition(CUT)
    run = RunSeries(VisibleLog(end), bool(cut), logged, timeout)
    for metric in (metric for metric in metrics if metric.name in values):
        rule = f"best {metric.select_by}" if metric.select_by else metric.reduce or "last"
        origin = Origin(metric=metric.name, value=values[metric.name], rule=rule)
        if not metric.pattern:
            key = metric.file_key if metric.file else None
            origin = origin.but(file=metric.file or "metrics.json", key=key)
        # With no series, there is no more to say. A last value can be read where others cannot.
        with suppress(ScholarError):
            series = run.of(metric)
            place = min(run.first_taken(metric, metrics) + metric.last_count, len(series)) - 1
            origin = origin.but(matches=len(series))
            if metric.pattern:
                lines = run.lines(metric)
                origin = origin.but(line=_brief(lines[place]), unlike=_unlike(lines, lines[place]))
            else:
                origin = origin.but(step=float(series.steps[place]))
        yield origin


def _unlike(lines: Sequence[str], chosen: str) -> tuple[str, ...]:
    def kind(line: str) -> tuple[str, ...]:
        return tuple(re.findall(r"[^\W\d_]+", NUMBER.sub(" ", line[:_LONGEST_LINE]))[:3])

    kinds = {kind(line): line for line in lines}
    del kinds[kind(chosen)]
    return tuple(map(_brief, list(kinds.values())[:_MOST_KINDS]))


def _brief(line: str) -> str:
    line, half = line.strip(), _LONGEST_LINE // 2
    return line if len(line) <= _LONGEST_LINE else f"{line[:half]}…{line[-half:]}"
