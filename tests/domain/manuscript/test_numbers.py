import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from domain.analysis import analyse
from domain.manuscript.results import Results, key_part
from domain.numbers import is_rounding, probability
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


@pytest.mark.parametrize(
    ("p", "text"), [(0.04996, "0.04996"), (0.0504, "0.0504"), (3e-7, "3.0e-7")]
)
def test_a_p_value_is_never_rounded_across_alpha(p, text):
    assert probability(p, 0.05) == text


@pytest.mark.parametrize("text", ["1.59", "-1.58", "1.58e1", "n/a", "1.58 ", "NaN", ""])
def test_a_wrong_number_is_no_rounding(text):
    assert not is_rounding(text, 1.58)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=6, max_size=6))
def test_whatever_is_printed_is_short_and_true(values):
    results = results_of({"baseline": values[:3], "shifted": values[3:]})
    for key, text in results.printed.items():
        assert is_rounding(text, results.values[key]), key
        assert len(text) < 25, key
