import math
import statistics

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from domain.analysis.verdicts import analyse
from domain.core.numbers import is_rounding
from domain.manuscript.results import Results, key_part
from tests.domain.stories import approved, experiment, submission

SLEEP = {
    "baseline": [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0],
    "shifted": [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4],
}


def results_of(values, **changes):
    story = approved(submission(experiment=experiment(seeds=len(values["baseline"]), **changes)))
    story.work(lambda spec: {"accuracy": values[spec.arm][spec.seed - 1]}, until="analyse")
    story.finish_step(analyse(story.project))
    return Results(story.project)


def test_the_sleep_data_under_their_keys():
    printed = results_of(SLEEP).printed
    assert {
        key.removeprefix("main/").replace("/accuracy", ""): printed[key] for key in printed
    } == {
        **{"baseline/mean": "0.75", "baseline/sd": "1.79", "baseline/n": "10"},
        **{"shifted/mean": "2.33", "shifted/sd": "2.00", "shifted/n": "10"},
        **{"shifted/effect": "1.58", "shifted/ci_low": "0.70", "shifted/ci_high": "2.46"},
        **{"shifted/p": "0.0028", "shifted/p_adjusted": "0.0028", "shifted/p_exact": "0.00391"},
        **{"shifted/pairs": "10", "shifted/verdict": "supported"},
    }


@pytest.mark.parametrize(
    ("scale", "effect"), [(1e-9, "1.58e-9"), (1e-3, "0.00158"), (1e4, "15800"), (1e15, "1.58e15")]
)
def test_an_effect_keeps_its_digits_at_any_size(scale, effect):
    scaled = {arm: [value * scale for value in values] for arm, values in SLEEP.items()}
    assert results_of(scaled).lookup("shifted/accuracy/effect").text == effect


def test_a_small_steady_effect_is_not_rounded_to_nothing():
    close = {"baseline": [10.0, 50.0, 90.0], "shifted": [10.0011, 50.0012, 90.0013]}
    assert results_of(close).lookup("shifted/accuracy/effect").text == "0.0012"


def test_keys_name_the_conditions_and_any_other_arm_than_the_baseline():
    results = results_of(
        SLEEP,
        command=["train", "{set}", "{rate}"],
        matrix={"set": ["iris"], "rate": [0.1]},
        compare=[["baseline", "shifted"]],
    )
    assert results.printed["main/iris,0.1/baseline/vs/shifted/accuracy/effect"] == "-1.58"


def test_names_that_differ_have_keys_that_differ():
    names = ["a b", "a-b", "a  b", "a/b", "a,b", "a%b", "中", "文"]
    assert len({key_part(name) for name in names}) == len(names)
    assert key_part("50% & more") == "50-more-38ed0d"


def test_a_bound_just_below_zero_keeps_its_sign():
    gains = [0.0100, 0.0200, 0.0300, 0.0400, 0.0500]
    reach = 2.7764451052 * statistics.stdev(gains) / 5**0.5
    shifted = [0.9 + gain - 0.03 + reach - 0.00002 for gain in gains]
    results = results_of({"baseline": [0.9] * 5, "shifted": shifted})
    [claim] = results.claims
    assert claim.verdict == "inconclusive"
    printed = results.texts(claim)
    assert (printed["ci_low"], printed["p"]) == ("-0.00002", "0.0501")


def test_means_that_differ_in_a_late_digit_are_told_apart():
    results = results_of({"baseline": [0.99, 1.0, 1.00988], "shifted": [0.98, 1.0, 1.01994]})
    assert [results.texts(arm)["mean"] for arm in results.analysis.arms] == ["0.99996", "0.99998"]


def order(a, b):
    return 0 if math.isclose(a, b, rel_tol=1e-12) else (a > b) - (a < b)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.floats(-1, 1), min_size=6, max_size=6),
    st.integers(-40, 40),
    st.sampled_from(["ci_low", "ci_high"]),
    st.floats(-1e-4, 1e-4),
)
def test_an_interval_keeps_its_order_and_its_side_of_zero_and_the_margin(draws, power, end, gap):
    values = [draw * 10.0**power for draw in draws]
    arms = {"baseline": values[:3], "shifted": values[3:]}
    margin = abs(getattr(results_of(arms).claims[0], end) or 1) * (1 + gap)
    results = results_of(arms, metrics=[{"name": "accuracy", "better": "higher", "margin": margin}])
    [claim] = results.claims
    pairs = [
        (float(results.texts(claim)[name]), value)
        for name in ("ci_low", "effect", "ci_high")
        if (value := getattr(claim, name)) is not None
    ]
    for printed, value in pairs:
        for other, true in [*pairs, (0, 0), (margin, margin), (-margin, -margin)]:
            assert order(printed, other) == order(value, true)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=6, max_size=6))
def test_whatever_is_printed_is_short_and_true(values):
    results = results_of({"baseline": values[:3], "shifted": values[3:]})
    for key, text in results.printed.items():
        assert is_rounding(text, results.values[key]), key
        assert len(text) < 25, key
