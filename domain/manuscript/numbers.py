"""How many digits a number deserves, and whether a printed number is true to its value."""

import math
import re
from collections.abc import Sequence
from decimal import ROUND_HALF_EVEN, Context, Decimal
from statistics import median_low

MISSING = "n/a"
_MOST_DIGITS = 9
_EXACT = Context(prec=1500, rounding=ROUND_HALF_EVEN)
_NUMBER = re.compile(r"(-?\d{1,400}(?:\.\d{1,400})?)(?:e(-?\d{1,3}))?")


def magnitude(value: float) -> int:
    """The power of ten of the first digit."""
    return Decimal(repr(float(value))).adjusted()


def last_place(means: Sequence[float], sds: Sequence[float]) -> int:
    """The power of ten of the last digit worth printing in a table of means.

    The largest mean gets three digits, and a typical standard deviation two.
    """
    first = magnitude(max(map(abs, [*means, *sds]), default=0) or 1)
    spreads = [magnitude(sd) - 1 for sd in sds if sd]
    meaningful = [place for place in spreads if place > first - _MOST_DIGITS]
    return min(first - 2, median_low(meaningful) if meaningful else first - 3)


def fixed(value: float | None, place: int, scientific: bool = False) -> str:
    """Rounded at a power of ten. Nothing before the point is rounded away, unless `scientific`."""
    if value is None:
        return MISSING
    if scientific:
        digits = min(max(magnitude(value) - place, 1), _MOST_DIGITS)
        return _with_exponent(value, digits + 1) if value else "0"
    return f"{value:z.{max(0, -place)}f}"


def needs_exponent(largest: float, place: int) -> bool:
    return abs(largest) >= 1e7 or (place < -6 and abs(largest) < 1e-3) or place < -_MOST_DIGITS


def probability(p: float | None, alpha: float, least: int = 2) -> str:
    """So many digits, or as many more as it takes to show which side of alpha it is on."""
    if p is None:
        return MISSING
    if not p:
        return "0"
    for digits in range(least, 18):
        text = _with_exponent(p, digits) if p < 1e-4 else f"{p:#.{digits}g}"
        if (float(text) < alpha) == (p < alpha):
            break
    return text


def as_given(value: float) -> str:
    """A number that somebody wrote, such as a margin."""
    return f"{value:.12g}".replace("-", "−", value < 0)


def parts(text: str) -> tuple[str, str | None] | None:
    """The digits and the exponent of a printed number. None for a word."""
    number = _NUMBER.fullmatch(text)
    return (number[1], number[2]) if number else None


def is_rounding(text: str, value: float | str | None) -> bool:
    """Whether `text` is `value`, to the last digit that it prints."""
    if value is None or isinstance(value, str):
        return text == (MISSING if value is None else value)
    if parts(text) is None or not math.isfinite(value):
        return False
    printed = Decimal(text)
    return _EXACT.quantize(Decimal(value), printed) == printed


def _with_exponent(value: float, digits: int) -> str:
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return f"{mantissa}e{int(exponent)}"
