"""The units that follow a printed score, and which of them mean the same."""

import re
from decimal import Decimal
from typing import NamedTuple


class Unit(NamedTuple):
    kind: str
    size: Decimal


_PREFIXES = {"n": -9, "u": -6, "µ": -6, "μ": -6, "m": -3, "": 0, "k": 3, "K": 3, "M": 6, "G": 9}
_PREFIXES |= {"T": 12, "P": 15}
_WORDS = {
    "s": {
        "nanosecond nanoseconds nsec 纳秒": "1e-9",
        "microsecond microseconds usec usecs 微秒": "1e-6",
        "millisecond milliseconds msec msecs millis 毫秒": "1e-3",
        "second seconds sec secs 秒": "1",
        "minute minutes min mins 分钟 分": "60",
        "hour hours h hr hrs 小时": "3600",
        "day days": "86400",
    },
    "count": {
        "k K thousand": "1e3",
        "万": "1e4",
        "M million": "1e6",
        "亿": "1e8",
        "G bn billion": "1e9",
        "T trillion": "1e12",
    },
    "share": {"% ％ percent pct": "1e-2", "‰": "1e-3", "ppm": "1e-6"},
    "B": {"byte bytes": "1", "KiB": "1024", "MiB": "1048576", "GiB": str(2**30), "TiB": str(2**40)},
    "m": {"mm": "1e-3", "cm": "1e-2", "km": "1e3"},
}
_UNITS = {
    **{
        prefix + base: Unit(base.upper() if "FLOP" in base else base, Decimal(10) ** power)
        for base in ("s", "B", "b", "bit", "bps", "J", "W", "Wh", "Hz", "FLOPs", "FLOPS", "MACs")
        for prefix, power in _PREFIXES.items()
        if power <= 0 or base != "s"
    },
    **{
        name: Unit(kind, Decimal(size))
        for kind, sizes in _WORDS.items()
        for names, size in sizes.items()
        for name in names.split()
    },
    # Minutes, metres or millions, and bytes or billions. These contradict no other unit.
    "m": Unit("m?", Decimal(1)),
    "B": Unit("B?", Decimal(1)),
}
_NAMES = "|".join(sorted(map(re.escape, _UNITS), key=len, reverse=True))
UNIT = rf"(?:(?:{_NAMES})(?:/[A-Za-z]+)?|[A-Za-z]+/(?:{_NAMES}))(?![A-Za-z_])"
"""A regular expression for a known unit or a rate, such as `ms`, `s/it` or `tokens/s`."""


def is_time(name: str) -> bool:
    return name in _UNITS and _UNITS[name].kind in ("s", "m?")


def meaning(name: str) -> tuple[Unit | str, ...]:
    """What a unit stands for, so that `s` equals `seconds` and `step/s` equals `steps/sec`."""
    return tuple(_UNITS.get(part) or part.lower().removesuffix("s") for part in name.split("/"))


def contradicts(printed: str, declared: str) -> bool:
    """Whether two units measure the same thing at different scales, as `ms` and `s` do."""
    one, other = meaning(printed)[0], meaning(declared.strip())[0]
    if not (isinstance(one, Unit) and isinstance(other, Unit)):
        return False
    return one.kind == other.kind and one.size != other.size
