"""Paired tests, Holm's correction and the verdict. Only numbers come in and go out."""

import hashlib
import math
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

import numpy as np
from scipy.special import stdtr, stdtrit

from domain.study.claims import Verdict

Method = Literal["t", "sign-flip", "identical arms", "idle seeds", "too few pairs"]

# A bundle is checked by computing its analysis again, so these are part of its format.
_EXACT_PAIRS = 20
_DRAWS = 100_000
_BATCH = 500
_EQUAL = 1e-9
"""The relative tolerance within which two differences count as equal."""
_NOISE = 1e-12
"""The share of a value that is put down to rounding in the job that computed it."""


@dataclass(frozen=True)
class PairedTest:
    """A paired test's result. A number that cannot be computed, or fits no float, is None."""

    method: Method
    """The test that gives `p`, or why there is none."""
    effect: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p: float | None = None
    p_exact: float | None = None
    p_equivalence: float | None = None


def paired_test(
    values: Sequence[float], against: Sequence[float], alpha: float, margin: float | None = None
) -> PairedTest:
    """Tests `values` minus `against`, two-sided, with an interval at level 1 - `alpha`."""
    n = len(values)
    if n < 2:
        return PairedTest("too few pairs")
    # Exact fractions neither overflow nor underflow, whatever the metric's magnitude.
    differences = [Fraction(a) - Fraction(b) for a, b in zip(values, against, strict=True)]
    noise = [_NOISE * max(abs(a), abs(b)) for a, b in zip(values, against, strict=True)]
    mean = statistics.mean(differences)
    effect = _float_or_none(mean)
    if all(abs(d) <= slack for d, slack in zip(differences, noise, strict=True)):
        return PairedTest("identical arms", effect, p=1.0, p_exact=1.0)
    if _is_constant(values) and _is_constant(against):
        return PairedTest("idle seeds", effect)

    scale = max(map(abs, differences))
    scaled = [float(d / scale) for d in differences]
    p_exact = sign_flip(scaled)
    if _are_equal(differences, noise):
        inside = margin and (0.5**n if max(map(abs, differences)) < margin else 1.0)
        return PairedTest("sign-flip", effect, p=p_exact, p_exact=p_exact, p_equivalence=inside)

    error = Fraction(statistics.stdev(scaled) / math.sqrt(n)) * scale
    reach = Fraction(min(abs(float(stdtrit(n - 1, alpha / 2))), sys.float_info.max)) * error
    return PairedTest(
        "t",
        effect,
        ci_low=_float_or_none(mean - reach),
        ci_high=_float_or_none(mean + reach),
        p=2 * _t_below(-abs(mean) / error, n),
        p_exact=p_exact,
        # Of the two one-sided tests, that against the nearer margin has the larger p.
        p_equivalence=margin and _t_below((abs(mean) - Fraction(margin)) / error, n),
    )


def sign_flip(differences: Sequence[float]) -> float:
    """The share of sign patterns whose sum is at least as far from zero as the observed one."""
    n = len(differences)
    observed = abs(math.fsum(differences)) - _EQUAL * math.fsum(map(abs, differences))
    if n <= _EXACT_PAIRS:
        # A pattern and its opposite are equally far, so the first sign stays fixed.
        sums = np.array(differences[:1], dtype=float)
        for difference in differences[1:]:
            sums = np.concatenate([sums + difference, sums - difference])
        return int(np.count_nonzero(np.abs(sums) >= observed)) / len(sums)

    vector, as_far = np.array(differences, dtype=float), 0
    for batch in range(_DRAWS // _BATCH):
        # NumPy's generators may change between releases. SHAKE cannot.
        stream = hashlib.shake_128(b"sign-flip %d" % batch).digest(_BATCH * n // 8 + 1)
        flips = np.unpackbits(np.frombuffer(stream, np.uint8), count=_BATCH * n).reshape(_BATCH, n)
        sums = vector.sum() - 2 * np.einsum("ij,j->i", flips, vector)
        as_far += int(np.count_nonzero(np.abs(sums) >= observed))
    return (as_far + 1) / (_DRAWS + 1)


def holm(p_values: dict[str, float]) -> dict[str, float]:
    """Holm's step-down adjustment of a family of p-values, by the same keys."""
    adjusted, highest = {}, 0.0
    for rank, key in enumerate(sorted(p_values, key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - rank) * p_values[key])
        adjusted[key] = min(highest, 1.0)
    return adjusted


def verdict(
    p_adjusted: float | None, p_equivalence_adjusted: float | None, alpha: float, *, improved: bool
) -> Verdict:
    if p_adjusted is not None and p_adjusted < alpha:
        return "supported" if improved else "contradicted"
    if p_equivalence_adjusted is not None and p_equivalence_adjusted < alpha:
        return "equivalent"
    return "inconclusive"


def mean_and_sd(values: Sequence[float]) -> tuple[float | None, float | None]:
    if len(values) < 2:
        return (values[0] if values else None), None
    try:
        return statistics.mean(values), statistics.stdev(values)
    except OverflowError:
        return statistics.mean(values), None


def t_half_width(n: int, alpha: float) -> float:
    """Half the width of a mean's interval, in standard deviations."""
    return min(abs(float(stdtrit(n - 1, alpha / 2))), sys.float_info.max) / math.sqrt(n)


def mean_interval(values: Sequence[float], alpha: float) -> tuple[float | None, float | None]:
    """The t-interval at level 1 - `alpha`."""
    mean, sd = mean_and_sd(values)
    if mean is None or sd is None:
        return None, None
    reach = Fraction(t_half_width(len(values), alpha)) * Fraction(sd)
    return _float_or_none(Fraction(mean) - reach), _float_or_none(Fraction(mean) + reach)


def _is_constant(values: Sequence[float]) -> bool:
    return math.isclose(min(values), max(values), rel_tol=_NOISE)


def _are_equal(differences: Sequence[Fraction], noise: Sequence[float]) -> bool:
    """Whether one number lies within rounding of every difference."""
    slack = [
        abs(d) * Fraction(_EQUAL) + Fraction(e) for d, e in zip(differences, noise, strict=True)
    ]
    ranges = [(d - s, d + s) for d, s in zip(differences, slack, strict=True)]
    return max(low for low, _ in ranges) <= min(high for _, high in ranges)


def _t_below(t: Fraction, n: int) -> float:
    bounded = _float_or_none(t)
    return float(t > 0) if bounded is None else float(stdtr(n - 1, bounded))


def _float_or_none(number: Fraction) -> float | None:
    return float(number) if abs(number) <= sys.float_info.max else None
