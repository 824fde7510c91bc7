import math

import numpy as np
import pytest
from scipy import stats

from domain.statistics.power import detectable_effect


@pytest.mark.parametrize(("n", "alpha"), [(2, 0.05), (5, 0.05), (8, 0.005), (200, 0.05)])
def test_the_detectable_effect_is_found_four_times_in_five(n, alpha):
    effect = detectable_effect(3.0, n, alpha)
    studies = np.random.default_rng(n).normal(effect, 3.0, size=(20_000, n))
    tested = stats.ttest_1samp(studies, 0, axis=1)
    assert np.mean((tested.pvalue < alpha) & (tested.statistic > 0)) == pytest.approx(0.8, abs=0.01)


def test_extreme_designs_have_an_answer():
    assert 1e5 < detectable_effect(1.0, 2, 1e-6) < math.inf
    assert detectable_effect(1.0, 100_000, 0.05) == pytest.approx(2.8016 / 100_000**0.5, rel=1e-3)
    assert detectable_effect(0.0, 5, 0.05) == 0
