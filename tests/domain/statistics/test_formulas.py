import dataclasses
import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from domain.statistics.formulas import holm, mean_and_sd, paired_test, sign_flip, verdict

SLEEP_BASELINE = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]
SLEEP_TREATMENT = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]

any_float = st.floats(allow_nan=False, allow_infinity=False)
any_pairs = st.lists(st.tuples(any_float, any_float), min_size=2, max_size=8)


def test_students_sleep_data():
    test = paired_test(SLEEP_TREATMENT, SLEEP_BASELINE, 0.05)
    assert test.effect == pytest.approx(1.58)
    assert (test.ci_low, test.ci_high) == pytest.approx((0.7001, 2.4599), abs=5e-5)
    assert test.p == pytest.approx(0.002833, abs=5e-7)
    assert test.p_exact == 4 / 1024


@pytest.mark.parametrize(("n", "alpha"), [(2, 0.05), (3, 0.01), (5, 0.1), (12, 0.05), (60, 0.001)])
def test_the_t_tests_agree_with_scipy_stats(n, alpha):
    values, against = np.random.default_rng(n).normal([[0.3], [0]], size=(2, n))
    test = paired_test(values.tolist(), against.tolist(), alpha, margin=0.8)
    expected = stats.ttest_rel(values, against)
    above = stats.ttest_1samp(values - against, -0.8, alternative="greater")
    below = stats.ttest_1samp(values - against, 0.8, alternative="less")
    interval = tuple(expected.confidence_interval(1 - alpha))
    assert test.p == pytest.approx(expected.pvalue, rel=1e-9)
    assert (test.ci_low, test.ci_high) == pytest.approx(interval, rel=1e-9)
    assert test.p_equivalence == pytest.approx(max(above.pvalue, below.pvalue), rel=1e-9)


@given(st.lists(st.integers(-9, 9), min_size=2, max_size=9))
def test_sign_flip_counts_ties_that_rounding_would_split(tenths):
    patterns = itertools.product((1, -1), repeat=len(tenths))
    as_far = [abs(np.dot(signs, tenths)) >= abs(sum(tenths)) for signs in patterns]
    assert sign_flip([tenth / 10 for tenth in tenths]) == np.mean(as_far)


def test_sign_flip_is_exact_at_twenty_pairs_and_close_above():
    assert sign_flip([1] * 14 + [-1] * 6) == pytest.approx(stats.binomtest(14, 20).pvalue, 1e-12)
    for n, ahead in [(21, 15), (50, 31), (333, 180)]:
        sampled = sign_flip([1] * ahead + [-1] * (n - ahead))
        assert sampled == pytest.approx(stats.binomtest(ahead, n).pvalue, abs=0.004)


def test_the_sampled_patterns_never_change_since_bundles_depend_on_them():
    assert sign_flip([1] * 15 + [-1] * 6) == 7993 / 100_001
    assert sign_flip([1] * 40) == 1 / 100_001


@pytest.mark.parametrize("size", [1, 1e9])
def test_rounding_noise_in_equal_differences_gives_t_no_tiny_p(size):
    against = [size * value for value in (0.1, 0.2, 0.7, 1.3, 2.9)]
    values = [value + 0.1 for value in against]
    assert len({a - b for a, b in zip(values, against, strict=True)}) > 1
    test = paired_test(values, against, 0.05)
    assert (test.method, test.p, test.ci_low) == ("sign-flip", 2 / 32, None)


def test_equal_differences_are_equivalent_by_the_sign_flip_test_alone():
    against = [1.0, 2.0, 3.0, 4.0]
    values = [value + 0.25 for value in against]
    assert paired_test(values, against, 0.05, margin=0.5).p_equivalence == 1 / 16
    assert paired_test(values, against, 0.05, margin=0.25).p_equivalence == 1


def test_arms_that_differ_by_rounding_alone_are_identical():
    against = [0.3 * seed for seed in range(1, 11)]
    test = paired_test([math.nextafter(value, 9) for value in against], against, 0.05, margin=1)
    assert (test.method, test.p, test.p_equivalence) == ("identical arms", 1, None)


def test_small_differences_between_large_values_are_tested():
    test = paired_test([1e9 + v for v in SLEEP_TREATMENT], [1e9 + v for v in SLEEP_BASELINE], 0.05)
    assert test.p == pytest.approx(0.002833, abs=5e-7)


def test_a_constant_baseline_is_a_one_sample_test():
    test = paired_test(SLEEP_TREATMENT, [1.0] * 10, 0.05)
    assert test.p == pytest.approx(stats.ttest_1samp(SLEEP_TREATMENT, 1).pvalue)


@pytest.mark.parametrize("unit", [1e-310, 1e-170, 1e170, 1e307])
def test_the_unit_of_a_metric_changes_no_p_value(unit):
    test = paired_test(
        *([v * unit for v in arm] for arm in (SLEEP_TREATMENT, SLEEP_BASELINE)), 0.05
    )
    assert (test.p, test.p_exact) == pytest.approx((0.00283289, 4 / 1024))
    assert (test.effect / unit, test.ci_low / unit) == pytest.approx((1.58, 0.700114))


@given(any_pairs, st.floats(5e-324, 0.49), st.floats(5e-324, 1e308))
def test_no_input_gives_nan_or_infinity(pairs, alpha, margin):
    values, against = zip(*pairs, strict=True)
    test = paired_test(values, against, alpha, margin)
    numbers = [*dataclasses.astuple(test)[1:], *mean_and_sd(values)]
    assert all(number is None or math.isfinite(number) for number in numbers)
    assert all(p is None or 0 <= p <= 1 for p in (test.p, test.p_exact, test.p_equivalence))


@given(any_pairs)
def test_swapping_the_arms_mirrors_the_effect_and_keeps_p(pairs):
    values, against = zip(*pairs, strict=True)
    test, swapped = paired_test(values, against, 0.05), paired_test(against, values, 0.05)
    assert (test.p, test.p_exact) == (swapped.p, swapped.p_exact)
    assert test.ci_low == (swapped.ci_high and -swapped.ci_high)


@given(st.lists(st.tuples(st.integers(-50, 50), st.integers(-50, 50)), min_size=2, max_size=12))
def test_the_interval_leaves_out_zero_exactly_when_p_is_below_alpha(pairs):
    test = paired_test(*zip(*pairs, strict=True), 0.05)
    if test.method == "t":
        assert (test.p < 0.05) == (not test.ci_low <= 0 <= test.ci_high)
    else:
        assert test.ci_low is None


def test_holm_steps_down_and_never_reorders():
    adjusted = holm({"a": 0.01, "b": 0.04, "c": 0.03, "d": 0.005, "e": 0.9})
    assert adjusted == pytest.approx({"a": 0.04, "b": 0.09, "c": 0.09, "d": 0.025, "e": 0.9})


@given(st.dictionaries(st.text(max_size=2), st.floats(0, 1), min_size=1))
def test_holm_lies_between_no_correction_and_bonferroni(family):
    for key, adjusted in holm(family).items():
        assert family[key] <= adjusted <= min(1, family[key] * len(family))


def test_a_difference_outranks_equivalence_and_alpha_itself_is_not_below_alpha():
    assert verdict(0.01, 0.01, 0.05, improved=True) == "supported"
    assert verdict(0.01, 0.01, 0.05, improved=False) == "contradicted"
    assert verdict(0.05, 0.01, 0.05, improved=True) == "equivalent"
    assert verdict(0.05, 0.05, 0.05, improved=True) == "inconclusive"
