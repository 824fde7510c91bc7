"""Says where each of a run's values came from, so that a person can see a pattern misread."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import regex

from activities.execution.scores.printed import VisibleLog
from activities.portable.supervisor.log import CUT
from domain.core.values import Value
from domain.scores.numerals import NUMBER, UnreadableError, whole_number
from domain.study.study_file import Metric

_MOST_KINDS = 3
_NEAR = 160


class Origin(Value):
    """Where one metric's value was read."""

    metric: str
    value: float
    rule: str
    """`reduce`, or `best METRIC` for `select_by`."""
    file: str | None = None
    key: str | None = None
    matches: int | None = None
    """How often the pattern matched."""
    line: str | None = None
    """The line that gave the value. For a mean, the last of those that did."""
    unlike: tuple[str, ...] = ()
    """Lines that the pattern matched too, though other words lead up to their number."""


def origins(
    metrics: Sequence[Metric], values: Mapping[str, float], log: bytes, timeout: float
) -> Iterator[Origin]:
    """The origin of each metric that has a value."""
    text = VisibleLog(log.rpartition(CUT)[2]).text if any(m.pattern for m in metrics) else ""
    for metric in (metric for metric in metrics if metric.name in values):
        rule = f"best {metric.select_by}" if metric.select_by else metric.reduce or "last"
        key = (metric.key or metric.name) if metric.file else None
        origin = Origin(
            metric=metric.name,
            value=values[metric.name],
            rule=rule,
            file=metric.file or "metrics.json",
            key=key,
        )
        with suppress(TimeoutError):  # The job's own reading passed, so the machine is busy.
            if metric.pattern:
                origin = origin.but(file=None)
                origin = _with_lines(origin, metric.pattern, text, timeout)
        yield origin


def _with_lines(origin: Origin, pattern: str, text: str, timeout: float) -> Origin:
    compiled = regex.compile(pattern, regex.MULTILINE)
    count, behind = 0, None
    kinds: dict[tuple[str, ...], str] = {}
    for match in compiled.finditer(text, concurrent=True, timeout=timeout):
        with suppress(UnreadableError):
            numeral = whole_number(text, match.span(compiled.groups), match.span())
            before = text[max(0, numeral.start - _NEAR) : numeral.start].rpartition("\n")[2]
            line = (before + text[numeral.start : numeral.end + _NEAR].partition("\n")[0]).strip()
            kind = tuple(re.findall(r"[^\W\d_]+", NUMBER.sub(" ", before)))[-3:]
            count += 1
            if len(kinds) <= _MOST_KINDS or kind in kinds:
                kinds[kind] = line
            if origin.rule.startswith("mean") or float(numeral.number) == origin.value:
                behind = kind, line
    if behind is None:  # A metric with a pattern may also be given in the metrics file.
        return origin.but(matches=count, file=None if count else "metrics.json")
    unlike = tuple(line for kind, line in kinds.items() if kind != behind[0])
    return origin.but(matches=count, line=behind[1], unlike=unlike[:_MOST_KINDS])
