"""Reads a run's values from its metrics file and log. A verifier gets the same from the same."""

import json
import math
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from activities.execution.scores.printed import VisibleLog, last_printed
from activities.portable.supervisor.log import CUT
from activities.portable.written_files import METRICS_FILE
from activities.settings.jobs import JobSettings
from domain.core.errors import Code, ScholarError
from domain.core.validation import decode, nearest
from domain.scores.readings import Doubt, Reading
from domain.scores.units import contradicts
from domain.study.metrics import Metric

if TYPE_CHECKING:
    from activities.execution.series.outputs import Logged

# Not a setting: a run's values must follow from its files alone, on any machine.
_UNDECLARED_KEPT = 1000
TIMEOUT = JobSettings.model_fields["pattern_timeout"].default


class _Object(list[tuple[str, object]]):
    """A JSON object with all of its keys, repeated ones too."""


class Scores(NamedTuple):
    values: dict[str, float]
    """Every declared metric, and the other finite numbers in the metrics file."""
    readings: dict[str, Reading]
    """For each declared metric."""
    last_line: int | None
    """The number of the log's last line that gave a value, counted from its cut."""


def read_scores(
    metrics: Sequence[Metric],
    metrics_file: bytes | None,
    log: bytes,
    timeout: float = TIMEOUT,
    *,
    logged: "Logged | None" = None,
    among: Sequence[Metric] = (),
) -> Scores:
    """Reads each metric by its `pattern`, from the series of its `file`, or from the metrics file.

    `logged` holds the series of the files. `among` has the metrics that `select_by` can name, if
    only some are read.

    Raises METRIC_MISSING or METRIC_INVALID, in words that quote nothing from the log.
    """
    _, cut, end = log.rpartition(CUT)
    shown = VisibleLog(end if any(metric.pattern for metric in metrics) else b"")
    values, readings, lines = {}, {metric.name: Reading() for metric in metrics}, []
    for metric in metrics:
        if metric.pattern and (last := last_printed(metric.name, metric.pattern, shown, timeout)):
            if not metric.has_rule:
                values[metric.name] = _finite(metric.name, float(last.numeral.number))
            if contradicts(unit := last.numeral.unit, metric.unit):
                raise _invalid(
                    f"`{metric.name}` was printed in {unit}, and its `unit` is {metric.unit}. "
                    "Print it in that unit in every run"
                )
            doubts: tuple[Doubt, ...] = ("processes",) if last.differs_by_rank else ()
            readings[metric.name] = Reading(unit=unit, doubts=doubts)
            lines.append(last.line)
    if ruled := [metric for metric in metrics if metric.file or metric.has_rule]:
        from activities.execution.series.rules import RunSeries  # It imports numpy.

        run = RunSeries(shown, bool(cut), logged or {}, timeout)
        for metric in ruled:
            values[metric.name] = run.value(metric, among or metrics)
            if len(run.of(metric)) < metric.last_count:
                reading = readings[metric.name]
                readings[metric.name] = reading.but(doubts=(*reading.doubts, "short"))
    values = with_written(values, metrics, metrics_file, bool(cut))
    return Scores(values, readings, max(lines, default=None))


def with_written(
    printed: dict[str, float], metrics: Sequence[Metric], metrics_file: bytes | None, is_cut: bool
) -> dict[str, float]:
    """Adds the metrics file's numbers to those that were printed."""
    values = dict(printed)
    written: dict[str, list[object]] = {}
    try:
        for name, value in _entries(metrics_file) if metrics_file is not None else ():
            written.setdefault(_plain(name), []).append(value)
    except ScholarError:
        if len(values) < len(metrics):
            raise
    for metric in metrics:
        if metric.name not in values:
            if _plain(metric.name) not in written:
                raise _missing(metric, None if metrics_file is None else list(written), is_cut)
            values[metric.name] = _number(metric.name, written[_plain(metric.name)])
    declared = {_plain(metric.name) for metric in metrics}
    return values | dict(islice(_undeclared(written, declared), _UNDECLARED_KEPT))


def _undeclared(
    written: dict[str, list[object]], declared: set[str]
) -> Iterator[tuple[str, float]]:
    for name, found in written.items():
        if name not in declared and name.isprintable() and 0 < len(name) <= 300:
            with suppress(ScholarError):
                yield name, _number(name, found)


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip()


def _entries(content: bytes) -> Iterator[tuple[str, object]]:
    text = decode(content, METRICS_FILE, Code.METRIC_INVALID)
    try:
        document = json.loads(text, object_pairs_hook=_Object, parse_int=float)
    except json.JSONDecodeError as error:
        fault = f"line {error.lineno}: {error.msg}" if text.strip() else "it is empty"
        raise _invalid(f"{METRICS_FILE} is not one JSON document ({fault})") from None
    except RecursionError:
        raise _invalid(f"{METRICS_FILE} is nested too deeply") from None
    if not isinstance(document, _Object):
        raise _invalid(f'{METRICS_FILE} should be an object, such as {{"accuracy": 0.97}}')
    for key, value in document:
        if key == "metrics" and isinstance(value, _Object):
            yield from value
        elif key == "metrics" and isinstance(value, list):
            for row in (row for row in value if isinstance(row, _Object)):
                names = [name for field, name in row if field == "name" and isinstance(name, str)]
                found = [number for field, number in row if field == "value"] or [None]
                yield from ((name, number) for name in names for number in found)
        else:
            yield key, value


def _number(name: str, found: Sequence[object]) -> float:
    kinds = {str: "text in quotes", bool: "true or false", list: "a list", _Object: "an object"}
    numbers = set()
    for value in found:
        if not isinstance(value, float):
            kind = kinds.get(type(value), "null")
            raise _invalid(f"`{name}` in {METRICS_FILE} is {kind}. Write it as one number")
        numbers.add(_finite(name, value))
    if len(numbers) > 1:
        raise _invalid(f"{METRICS_FILE} gives `{name}` different values. Write the final one only")
    return numbers.pop()


def _finite(name: str, value: float) -> float:
    if not math.isfinite(value):
        kind = "NaN" if math.isnan(value) else "infinite"
        raise _invalid(f"`{name}` is {kind}, and a result must be finite. See `scholar logs`")
    return value + 0.0  # Canonical JSON has no negative zero.


def _missing(metric: Metric, written: list[str] | None, is_cut: bool) -> ScholarError:
    if metric.pattern and is_cut:
        why = (
            "its `pattern` matches nothing after the cut in the log. Print less, print it last, "
            "or raise `jobs.max_log_size`"
        )
    elif metric.pattern:
        why = "nothing in the log matches its `pattern`. Compare the two with `scholar logs`"
    elif written is None:
        why = (
            f"the job wrote no {METRICS_FILE} in $SCHOLAR_OUTPUT. Write one, or give the metric "
            "a `pattern` that matches what the job prints"
        )
    else:
        names = [
            name for name in written[:_UNDECLARED_KEPT] if name.isprintable() and len(name) < 99
        ]
        closest = f" The nearest name in it is `{nearest(metric.name, names)}`" if names else ""
        why = f"{METRICS_FILE} does not have it.{closest}".rstrip(".")
    return ScholarError(Code.METRIC_MISSING, f"no value for `{metric.name}`: {why}.")


def _invalid(message: str) -> ScholarError:
    return ScholarError(Code.METRIC_INVALID, f"{message}.")
