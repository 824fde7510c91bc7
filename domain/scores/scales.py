"""Notices values of one metric that seem to be on two scales, such as 0.80 and 90.4."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from statistics import median

_LEAST_GAP = 20
"""The factor that must part the two groups of values, with none between them."""


def scale_warnings(values: Iterable[float]) -> Iterator[str]:
    """A warning if the values fall into two groups that a change of unit would bring together."""
    sizes = sorted(abs(value) for value in values if value)
    gaps = [at for at, (a, b) in enumerate(pairwise(sizes), 1) if b >= _LEAST_GAP * a]
    if len(gaps) != 1:
        return
    low, high = sizes[: gaps[0]], sizes[gaps[0] :]
    factor = median(high) / median(low)
    if low[-1] <= 1 < high[0] and high[-1] <= 100 and 40 <= factor <= 250:
        yield (
            "Some values look like fractions and others like percentages, about a hundred times "
            "larger. If the scale changes between them, the result is wrong."
        )
    elif 700 <= factor <= 1400:
        yield (
            "Some values are about a thousand times the others, as milliseconds are to seconds. "
            "If the scale changes between them, the result is wrong."
        )
