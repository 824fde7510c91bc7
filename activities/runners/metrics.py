"""Reads a run's values from its metrics file and log. A verifier gets the same from the same."""

import json
import math
import re
import time
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

import regex

from activities.runners.harvest import METRICS_FILE
from activities.runners.settings import JobSettings
from activities.runners.supervisor.log import CUT
from domain.errors import Code, ScholarError
from domain.study import Metric
from domain.validation import decode, nearest

# Not a setting: a run's values must follow from its files alone, on any machine.
_UNDECLARED_KEPT = 1000
_TIMEOUT = JobSettings.model_fields["pattern_timeout"].default

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\(B)")
_NOT_FINITE = r"(?i:nan|inf(?:inity)?)\b"
_NUMBER = re.compile(rf"(?<![\w.])[-+]?(?:(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?|{_NOT_FINITE})")
_UNUSUAL = re.compile(rf"(?<![\w.])(?:[-+]?(?:{_NOT_FINITE}|[\d.]+[eE][-+]?\d+)|-\d[\d.]*)")
_GROUPED = re.compile(r"[-+]?\d+,\d")


class _Object(list[tuple[str, object]]):
    """A JSON object with all of its keys, repeated ones too."""


def read_values(
    metrics: Sequence[Metric], metrics_file: bytes | None, log: bytes, timeout: float = _TIMEOUT
) -> dict[str, float]:
    """Every declared metric, and other finite numbers in the file. A `pattern` comes first.

    Raises METRIC_MISSING or METRIC_INVALID, in words that quote nothing from the log.
    """
    _, cut, end = log.rpartition(CUT)
    text = _as_shown(end) if any(metric.pattern for metric in metrics) else ""
    printed = {m.name: _printed(m.name, m.pattern, text, timeout) for m in metrics if m.pattern}
    values = {name: value for name, value in printed.items() if value is not None}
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
                raise _missing(metric, None if metrics_file is None else list(written), bool(cut))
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


def _as_shown(log: bytes) -> str:
    text = _ESCAPES.sub("", log.decode("utf-8-sig", errors="replace"))
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("−", "-")


def _printed(name: str, pattern: str, text: str, timeout: float) -> float | None:
    deadline = time.monotonic() + timeout
    try:
        compiled = regex.compile(pattern, regex.MULTILINE)
        last = None
        for match in compiled.finditer(text, concurrent=True, timeout=timeout):
            last = match if match[compiled.groups] else last
            if time.monotonic() > deadline:
                raise TimeoutError
        if last is None:
            return None
        # `loss: ([\d.]+)` passes over a final `loss: nan`, and would report an earlier epoch.
        rest, changed = _UNUSUAL.subn("0.0000", text[last.end() :])
        later = compiled.finditer(
            text[: last.end()] + rest, pos=last.end(), concurrent=True, timeout=timeout
        )
        if changed and any(match[compiled.groups] for match in later):
            raise _invalid(
                f"`{name}` was last printed as NaN, infinite, negative or with an exponent, which "
                r"its `pattern` does not match. (\S+) matches them all"
            )
    except TimeoutError:
        raise _invalid(
            f"the `pattern` of `{name}` took longer than `jobs.pattern_timeout`. Make it simpler: "
            "a repeat inside a repeat is the usual cause"
        ) from None
    except regex.error as error:
        raise _invalid(f"the `pattern` of `{name}` is not a regular expression: {error}") from None
    return _finite(name, _number_at(name, text, *last.span(compiled.groups)))


def _number_at(name: str, text: str, start: int, end: int) -> float:
    """The whole of the number that a match touches: `[\\d.]+` stops short in -1.5e-3."""
    around = _NUMBER.finditer(text, max(0, start - 64), end + 64)
    found = [number for number in around if number.start() < end and number.end() > start]
    if len(found) == 1 and _GROUPED.match(text, found[0].start()):
        raise _invalid(f"`{name}` was printed with a comma between digits. Print it without one")
    if len(found) <= 1:
        with suppress(ValueError):
            return float(found[0][0] if found else text[start:end].rstrip("%. "))
    raise _invalid(
        f"the `pattern` of `{name}` last matched {'several numbers' if found else 'no number'}. "
        r"Put one group around the number, as in 'accuracy: (\S+)'"
    )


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
