"""The one formatter of measured numbers."""

import math
import subprocess
import sys
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from domain.core.numbers import (
    Rounded,
    as_given,
    format_p_value,
    format_together,
    format_with_target,
    is_rounding,
)

quick = settings(derandomize=True, max_examples=200, deadline=None)
floats = st.floats(allow_nan=False, allow_infinity=False)
nudges = st.floats(-1e-3, 1e-3)


def sign(value):
    return (value > 0) - (value < 0)


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([0.99996, 0.99998], ["0.99996", "0.99998"]),
        ([0.999996], ["0.999996"]),
        ([0.123456, 0.123457, 0.5], ["0.123456", "0.123457", "0.5"]),
        ([0.3, 0.1 + 0.2], ["0.3", "0.3"]),
        ([0, -0.0, None, 100.0, 1234567.8], ["0", "0", "n/a", "100", "1234568"]),
        ([-3e-9, 1.5e300, 1e20, 5e-324], ["-3e-9", "1.5e300", "1e20", "4.941e-324"]),
        ([math.inf], ["inf"]),
    ],
)
def test_values_side_by_side(values, texts):
    assert format_together(values, 4) == texts


@quick
@given(floats, st.lists(nudges, max_size=4), st.lists(floats, max_size=3), st.integers(1, 6))
def test_values_keep_their_sign_and_their_order(middle, near, others, digits):
    values = [v for v in (middle, *(middle * (1 + n) for n in near), *others) if math.isfinite(v)]
    printed = list(zip(format_together(values, digits), values, strict=True))
    for text, value in printed:
        assert is_rounding(text, value) and sign(float(text)) == sign(value) and len(text) < 26
    for (first, a), (second, b) in combinations(printed, 2):
        if not math.isclose(a, b, rel_tol=1e-11):
            assert sign(float(first) - float(second)) == sign(a - b)


@quick
@given(st.floats(-1e7, 1e7), st.integers(-9, 3), nudges)
def test_a_value_at_any_place_keeps_its_side_of_zero_and_of_a_threshold(value, place, nudge):
    threshold = value * (1 + nudge)
    text = Rounded(value, place, thresholds=[threshold]).text
    assert is_rounding(text, value) and sign(float(text)) == sign(value) and len(text) < 26
    if not math.isclose(value, threshold, rel_tol=1e-11):
        assert sign(float(text) - threshold) == sign(value - threshold)


@pytest.mark.parametrize(
    ("p", "text"), [(0.04996, "0.04996"), (0.0504, "0.0504"), (0.05, "0.050"), (3e-7, "3.0e-7")]
)
def test_a_p_value_is_never_rounded_onto_alpha(p, text):
    assert format_p_value(p, 0.05) == text


@quick
@given(st.floats(1e-300, 0.5), nudges | st.floats(-1, 1))
def test_a_p_value_keeps_its_side_of_alpha(alpha, nudge):
    p = alpha * (1 + nudge)
    text = format_p_value(p, alpha)
    assert is_rounding(text, p) and (float(text) < alpha, float(text) > 0) == (p < alpha, p > 0)


def test_a_miss_can_be_worked_out_from_what_is_printed():
    assert format_with_target(0.91000004, 0.9, 0.01) == ("0.91000004", "0.9", "0.01")
    assert format_with_target(0.9999996, 0.9999998, 1e-7) == ("0.9999996", "0.9999998", "1e-7")
    assert format_with_target(None, 0.5, 0.0) == ("n/a", "0.5", "0")


def test_a_number_that_somebody_wrote_is_not_rounded():
    assert [as_given(x) for x in (0.9999995, -1234567.5, 2.0)] == ["0.9999995", "−1234567.5", "2"]


@pytest.mark.parametrize("text", ["1.59", "-1.58", "1.58e1", "n/a", "1.58 ", "NaN", ""])
def test_a_wrong_number_is_no_rounding(text):
    assert not is_rounding(text, 1.58)


def test_the_terminal_prints_numbers_without_loading_the_models():
    code = "import sys, scholar.cli.render; print('pydantic' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
