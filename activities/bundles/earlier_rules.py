"""How a `pattern` was read before format 3, which is how the runs of that time are verified.

A run made by these rules has no `readings`. They are frozen: stored values follow from them.
"""

import re
from collections.abc import Sequence
from contextlib import suppress

import regex

from activities.execution.scores.metrics import TIMEOUT, with_written
from activities.portable.supervisor.log import CUT
from domain.core.errors import Code, ScholarError
from domain.study.metrics import Metric

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\(B)")
_NOT_FINITE = r"(?i:nan|inf(?:inity)?)\b"
_NUMBER = re.compile(rf"(?<![\w.])[-+]?(?:(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?|{_NOT_FINITE})")


def earlier_values(
    metrics: Sequence[Metric], metrics_file: bytes | None, log: bytes
) -> dict[str, float]:
    """A run's values, as the rules before format 3 read them from its files."""
    text = _ESCAPES.sub("", log.rpartition(CUT)[2].decode("utf-8-sig", errors="replace"))
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("−", "-")
    printed = {m.name: _printed(m.name, m.pattern, text) for m in metrics if m.pattern}
    values = {name: value for name, value in printed.items() if value is not None}
    return with_written(values, metrics, metrics_file, CUT in log)


def _printed(name: str, pattern: str, text: str) -> float | None:
    with suppress(TimeoutError, ValueError, regex.error):
        compiled, last = regex.compile(pattern, regex.MULTILINE), None
        for match in compiled.finditer(text, concurrent=True, timeout=TIMEOUT):
            last = match if match[compiled.groups] else last
        if last is None:
            return None
        start, end = last.span(compiled.groups)
        around = _NUMBER.finditer(text, max(0, start - 64), end + 64)
        found = [number for number in around if number.start() < end and number.end() > start]
        if len(found) <= 1:
            return float(found[0][0] if found else text[start:end].rstrip("%. "))
    raise ScholarError(Code.METRIC_INVALID, f"the `pattern` of `{name}` gives no one number.")
