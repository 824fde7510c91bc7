"""Durations as people type them."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

_SECONDS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600),
    **dict.fromkeys(["d", "day", "days"], 86400),
    "ms": 0.001,
}
_TERM = re.compile(r"(\d+(?:\.\d+)?)\s*([a-z]+)\s*")


def _seconds(value: object) -> object:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    text = str(value).strip().lower()
    if isinstance(value, str) and re.fullmatch(r"\d+(\.\d+)?", text):
        return float(text)
    terms = _TERM.findall(text)
    if not terms or _TERM.sub("", text) or any(unit not in _SECONDS for _, unit in terms):
        raise ValueError(f'"{value}" is not a duration. Write one such as "90s", "10m" or "1h30m".')
    return sum(float(number) * _SECONDS[unit] for number, unit in terms)


Seconds = Annotated[float, Field(gt=0, le=10 * 365 * 86400), BeforeValidator(_seconds)]
