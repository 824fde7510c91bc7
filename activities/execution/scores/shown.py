"""Tells which metrics an attempt had shown before it ended without a result.

`verify` repeats this on stored logs, so what it accepts is part of the bundle's format.
"""

import re
from collections.abc import Sequence

import regex

from domain.study.metrics import Metric

_COLOURS = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_TIMEOUT = 60


def shown_metrics(
    metrics: Sequence[Metric], metrics_file: bytes | None, log: bytes
) -> tuple[str, ...]:
    """The names of the metrics for which a person could have read any value, final or not.

    That is so if the metrics file names one, or its `pattern` matches the log. A metric with no
    pattern was also shown if the log has its name followed by a number.
    """
    printed = _COLOURS.sub("", log.decode(errors="replace")).replace("\r", "\n")
    written = (metrics_file or b"").decode(errors="replace")
    return tuple(m.name for m in metrics if _is_written(m, written) or _is_printed(m, printed))


def _is_written(metric: Metric, written: str) -> bool:
    escaped = metric.name.encode("unicode_escape").decode().replace("\\x", "\\u00")
    return f'"{metric.name}"' in written or f'"{escaped}"' in written


def _is_printed(metric: Metric, printed: str) -> bool:
    name = r"[\W_]".join(map(regex.escape, re.split(r"[\W_]", metric.name)))
    pattern = metric.pattern or rf"(?i)(?<![^\W_]){name}[^\w\n]{{1,8}}\d"
    try:
        found = regex.finditer(pattern, printed, regex.MULTILINE, timeout=_TIMEOUT)
        return any(re.search(r"(?i)\d|nan|inf", match[0]) for match in found)
    except TimeoutError:
        return True
