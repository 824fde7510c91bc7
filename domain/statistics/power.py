"""How small an effect a design can find. It loads only `scipy.special`, so a gate can ask."""

import math

import numpy as np
from scipy.special import chdtri, ndtr, stdtrit

POWER = 0.8
_QUANTILES = 4000
_HALVINGS = 50


def detectable_effect(sd: float, n: int, alpha: float) -> float:
    """The true effect that a two-sided paired t-test finds, in its direction, 80% of the time.

    `sd` is that of the differences between the arms, and `n` is the number of pairs.
    """
    # SciPy's inverse of the non-central t does not return for two pairs and a small alpha. So
    # the power is averaged over the quantiles of the sample's sd, and inverted by bisection.
    levels = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
    bars = -stdtrit(n - 1, alpha / 2) * np.sqrt(chdtri(n - 1, levels) / (n - 1))
    low, high = 0.0, float(bars.max()) + 1
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if ndtr(middle - bars).mean() < POWER else (low, middle)
    return high * sd / math.sqrt(n)
