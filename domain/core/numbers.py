"""Prints measured numbers, for the paper, the terminal, the console and `verify` alike.

Rounding never changes what a reader would conclude: a number keeps its sign, its order among the
numbers beside it, and its side of any threshold. Imports nothing heavy: the command line loads it.
"""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_EVEN, Context, Decimal
from itertools import pairwise

MISSING = "n/a"
PERFECT_SCORES = (1, 100)
"""Thresholds for every measured value, so that 0.99996 does not pass for a perfect score."""

_MOST_DIGITS = 9
_NOISE = 1e-12
"""Values that agree to this share of their size are equal, as they are in the analysis."""
_EXACT = Context(prec=1500, rounding=ROUND_HALF_EVEN)
_NUMBER = re.compile(r"(-?\d{1,400}(?:\.\d{1,400})?)(?:e(-?\d{1,3}))?")


@dataclass(eq=False)
class Rounded:
    """A value and the power of ten of its last printed digit, which `keep_apart` may lower."""

    value: float
    place: int
    scientific: bool = False
    thresholds: Sequence[float] = ()
    """The values that rounding must not carry the number across, besides zero."""

    def __post_init__(self) -> None:
        if self.scientific:
            first = magnitude(self.value)
            self.place = min(max(self.place, first - _MOST_DIGITS), first - 1)
        else:
            self.place = min(self.place, 0)
        self._respect_thresholds()

    @classmethod
    def to_digits(cls, value: float, digits: int, thresholds: Sequence[float] = ()) -> "Rounded":
        """Rounds a value to at least `digits` significant digits."""
        first = magnitude(value) if value else 0
        return cls(value, first - digits + 1, not -4 <= first < 7, thresholds)

    @property
    def text(self) -> str:
        """The rounded number in ASCII, such as `-1.2e-5`."""
        if not self.scientific:
            return f"{self.value:z.{-self.place}f}"
        if not self.value:
            return "0"
        mantissa, exponent = f"{self.value:.{magnitude(self.value) - self.place}e}".split("e")
        return f"{mantissa}e{int(exponent)}"

    def show_more(self) -> None:
        """Adds a digit, unless the value is already printed in full."""
        if float(self.text) != self.value:
            self._add_digit()
            self._respect_thresholds()

    def _add_digit(self) -> None:
        self.place -= 1
        if not self.scientific and self.place < -6 and abs(self.value) < 1e-4:
            self.scientific, self.place = True, min(self.place, magnitude(self.value) - 1)

    def _respect_thresholds(self) -> None:
        marks = (0, *self.thresholds)
        while any(_order(float(self.text), mark) != _order(self.value, mark) for mark in marks):
            self._add_digit()


def keep_apart(groups: Iterable[Iterable[Rounded]]) -> None:
    """Adds digits until the numbers of each group are printed in their true order."""
    neighbours = [pair for g in groups for pair in pairwise(sorted(g, key=lambda n: n.value))]
    while confused := {
        number
        for a, b in neighbours
        if _order(float(a.text), float(b.text)) != _order(a.value, b.value)
        for number in (a, b)
    }:
        for number in confused:
            number.show_more()


def format_together(
    values: Iterable[float | None], digits: int = 6, thresholds: Sequence[float] = ()
) -> list[str]:
    """Prints values for comparison, each to `digits` digits, or more where fewer would mislead.

    Zeros at the end are left out.
    """
    given, marks = list(values), (*PERFECT_SCORES, *thresholds)
    finite = {v: Rounded.to_digits(v, digits, marks) for v in given if v and math.isfinite(v)}
    keep_apart([finite.values()])
    texts = {
        v: re.sub(r"(\.\d*[1-9])0*(?!\d)|\.0+(?!\d)", r"\1", n.text) for v, n in finite.items()
    }
    return [MISSING if v is None else texts.get(v, f"{v:zg}") for v in given]


def format_number(value: float | None, digits: int = 6, thresholds: Sequence[float] = ()) -> str:
    """Prints one value, by the rules of `format_together`."""
    return format_together([value], digits, thresholds)[0]


def format_with_target(
    value: float | None, target: float, tolerance: float
) -> tuple[str, str, str]:
    """Prints a value, its target and the tolerance with enough digits to show whether it missed."""

    def misses(*texts: str) -> bool:
        found, wanted, allowed = map(Decimal, texts)
        return abs(_EXACT.subtract(found, wanted)) > allowed

    for digits in range(6, 18):
        found, wanted = format_together([value, target], digits)
        texts = found, wanted, format_number(tolerance, digits)
        if value is None or misses(*texts) == misses(*map(str, (value, target, tolerance))):
            break
    return texts


def format_p_value(p: float | None, alpha: float, least: int = 2) -> str:
    """Prints a p-value to `least` digits, or as many as show which side of alpha it is on."""
    if not p:
        return MISSING if p is None else "0"
    number = Rounded.to_digits(p, least, (alpha,))
    # The verdict makes no allowance for noise, so neither does this.
    while (float(number.text) < alpha) != (p < alpha):
        number.show_more()
    return number.text


def format_exact(value: float) -> str:
    """Prints a number that somebody wrote, such as a margin, unrounded and in ASCII."""
    return format_number(value, 12)


def as_given(value: float) -> str:
    """Prints a number that somebody wrote, unrounded and with a typeset minus sign."""
    return with_minus_sign(format_exact(value))


def with_plus_sign(text: str) -> str:
    """A printed difference, with a plus sign if it is above zero."""
    return f"+{text}" if number_parts(text) and float(text) > 0 else text


def with_minus_sign(text: str) -> str:
    """A printed number with the minus sign of typesetting in place of a hyphen."""
    return text.replace("-", "−")


def magnitude(value: float) -> int:
    """The power of ten of the first digit."""
    return Decimal(repr(float(value))).adjusted()


def last_place(means: Sequence[float], sds: Sequence[float]) -> int:
    """The power of ten of the last digit worth printing in a table of means.

    The largest mean gets three digits, and a typical standard deviation two.
    """
    first = magnitude(max(map(abs, [*means, *sds]), default=0) or 1)
    spreads = sorted(magnitude(sd) - 1 for sd in sds if sd)
    meaningful = [place for place in spreads if place > first - _MOST_DIGITS]
    return min(first - 2, meaningful[(len(meaningful) - 1) // 2] if meaningful else first - 3)


def needs_exponent(largest: float, place: int) -> bool:
    return abs(largest) >= 1e7 or (place < -6 and abs(largest) < 1e-3) or place < -_MOST_DIGITS


def number_parts(text: str) -> tuple[str, str | None] | None:
    """The digits and the exponent of a printed number. None for a word."""
    number = _NUMBER.fullmatch(text)
    return (number[1], number[2]) if number else None


def is_rounding(text: str, value: float | str | None) -> bool:
    """Whether `text` is `value`, to the last digit that it prints."""
    if value is None or isinstance(value, str):
        return text == (MISSING if value is None else value)
    if number_parts(text) is None or not math.isfinite(value):
        return False
    printed = Decimal(text)
    return _EXACT.quantize(Decimal(value), printed) == printed


def _order(a: float, b: float) -> int:
    return 0 if math.isclose(a, b, rel_tol=_NOISE) else 1 if a > b else -1
