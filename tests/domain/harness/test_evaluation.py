"""On simulated observations. They say whether the rule works, and nothing about any model."""

import json
import random

import numpy as np
import pytest
from scipy import stats

from domain.core.errors import Code
from domain.harness.evaluation import evaluate
from domain.harness.observations import Observation, parse_observations
from tests.domain.stories import refused

LINE = {"task": "a", "seed": 1, "method": "base", "score": 0.5, "delivered": True}


def simulated(gain, control=None, tasks=12, seed=0, spread=0.02):
    """Each task has a level of its own and, for each method, an effect that its seeds share."""
    chance, found = random.Random(seed), []
    gains = {"base": 0, "harness2": gain} | ({} if control is None else {"best-of-n": control})
    for task in range(tasks):
        level = chance.uniform(0.3, 0.6)
        for method, lift in gains.items():
            centre = level + lift + chance.gauss(0, spread)
            for repeat in range(3):
                fields = {"task": task, "seed": repeat, "score": centre + chance.gauss(0, 0.005)}
                found.append(
                    Observation(**LINE | fields | {"method": method}, tool_calls=9, tool_errors=1)
                )
    return found


def changed(found, tasks, **changes):
    return [x.but(**changes) if x.method == "harness2" and x.task in tasks else x for x in found]


def test_a_true_gain_is_released_with_the_intervals_that_scipy_gives():
    found = simulated(0.1, control=0.02)
    verdict = evaluate(found)
    scores = np.array([x.score for x in found]).reshape(12, 3, 3).mean(axis=2)
    gains = scores[:, 1] - scores[:, 0]

    assert verdict.release and verdict == evaluate(found[::-1])
    ours = verdict.comparisons[0]
    assert ours.t_interval == pytest.approx(stats.ttest_1samp(gains, 0).confidence_interval())
    theirs = stats.bootstrap((gains,), np.mean, method="percentile", rng=0).confidence_interval
    assert ours.bootstrap == pytest.approx(theirs, abs=0.002)


@pytest.mark.parametrize(("gain", "control"), [(0, None), (0.1, 0.1)])
def test_noise_is_refused_and_so_is_a_gain_that_resampling_matches(gain, control):
    assert sum(evaluate(simulated(gain, control, seed=n)).release for n in range(200)) <= 10


@pytest.mark.parametrize(
    ("found", "words"),
    [
        (simulated(0.3, tasks=9), "against base: 9. It takes 10"),
        (changed(simulated(0.3), "012", score=None), "against base: 9"),
        (changed(simulated(0.3), "01", score=None), "failed: 6 of harness2, and only 0 of base"),
        (changed(simulated(0.3), "0", delivered=False), "delivery rate falls"),
        (changed(simulated(0.3), "0", tool_errors=2), "tool-error rate rises"),
        (changed(simulated(0.39, tasks=19), "01", score=0.15), "2 of 19 tasks regress"),
    ],
)
def test_each_condition_alone_holds_a_release_back(found, words):
    assert [words in reason for reason in evaluate(found).reasons] == [True]


def test_a_tenth_may_regress_and_a_failed_grading_is_no_zero():
    assert evaluate(changed(simulated(0.39, tasks=20), "01", score=0.15)).release
    verdict = evaluate(changed(simulated(0.3), "0", score=None))
    assert verdict.release and verdict.comparisons[0].tasks == 11


@pytest.mark.parametrize(
    "line",
    [
        "{",
        "[]",
        json.dumps(LINE),
        *(
            json.dumps(LINE | {"seed": 2} | fault)
            for fault in (
                {"score": "1"},
                {"score": True},
                {"score": float("nan")},
                {"method": "x"},
                {"delivered": "no"},
                {"tool_error": 1},
            )
        ),
    ],
)
def test_a_malformed_observation_is_refused_by_line(line):
    content = f"\ufeff{json.dumps(LINE)}\r\n\r\n".encode()

    assert len(parse_observations(content, "f")) == 1
    message = refused(Code.INVALID_OBSERVATIONS, parse_observations, content + line.encode(), "f")
    assert message.startswith("f, line 3: ")


def test_runs_pair_however_they_are_spelled_and_those_left_alone_are_named():
    ours = LINE | {"method": "harness2"}
    lines = [LINE | {"task": "\u00e9"}, ours | {"task": "e\u0301", "seed": 1.0}, ours]
    verdict = evaluate(parse_observations("\n".join(map(json.dumps, lines)).encode(), "f"))

    assert verdict.comparisons[0].pairs == 1
    assert "same task and seed: 1, such as task a, seed 1." in verdict.warnings[-1]
