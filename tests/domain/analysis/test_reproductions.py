import random

import pytest

from domain.analysis.reproductions import agreement
from domain.core.errors import Code
from domain.study.plans import ReproductionTarget
from tests.activities.manuscript.papers import Paper, noise, squeezed
from tests.domain.stories import experiment, refused, submission

TARGET = ReproductionTarget(
    experiment="", condition="", arm="", metric="", value=0.9, tolerance=0.01
)
ARMS = {"small": ["--wide=0"], "wide": ["--wide=1"]}


def reproducing(*reported, **changes):
    changes = {"arms": ARMS, "seeds": 5, **changes}
    original = {
        "paper": "Table 2 of *Widths*",
        "reported": [{"tolerance": 0.01} | r for r in reported],
    }
    return {"experiment": experiment(**changes), "reproduction": original, "idea": None}


def measured(spec):
    return {"accuracy": 0.9 + 0.05 * (spec.arm == "wide") + noise(spec.seed) / 1000}


@pytest.mark.parametrize(
    ("values", "family", "verdict"),
    [
        # The mean is 0.92 and the sd 0.005, so the interval reaches 0.0124 each way.
        ([0.915, 0.92, 0.925], 1, "inconclusive"),
        ([0.925, 0.93, 0.935], 1, "fail"),
        ([0.925, 0.93, 0.935], 3, "inconclusive"),
        ([0.899, 0.9, 0.901], 100, "pass"),
        ([0.85, 0.9, 0.95], 1, "inconclusive"),
        ([0.91, 0.91], 1, "pass"),
        ([0.9], 1, "inconclusive"),
    ],
)
def test_the_interval_decides_and_not_the_mean(values, family, verdict):
    assert agreement(values, TARGET, 0.05, family) == verdict


@pytest.mark.parametrize(("true_mean", "wrong"), [(0.9101, "pass"), (0.9099, "fail")])
def test_at_the_edge_of_the_tolerance_a_wrong_verdict_is_rare(true_mean, wrong):
    chance = random.Random(0)
    trials = ([chance.gauss(true_mean, 0.004) for _ in range(5)] for _ in range(2000))
    assert 0 < sum(agreement(values, TARGET, 0.05, 1) == wrong for values in trials) <= 0.035 * 2000


@pytest.mark.parametrize(
    ("study", "words"),
    [
        (reproducing({"value": 1}), "`reproduction.reported[1].arm` is required. It has `small`"),
        (reproducing({"value": 1, "arm": "wide", "metric": "f1"}), "`f1`, which the experiment"),
        (reproducing({"value": 1, "arm": "wide", "condition": {"d": 1}}), "It has none"),
        (reproducing(*[{"value": 1, "arm": "wide"}] * 2), "accuracy of wide a second time"),
        (reproducing({"value": 1}, compare=[["wide", "small"]]), "the reported numbers alone"),
    ],
)
def test_a_number_that_names_no_runs_is_refused(study, words):
    assert words in refused(Code.INVALID_STUDY, submission, **study)


def test_a_lone_arm_needs_no_table_of_arguments(tmp_path):
    study = reproducing({"value": 0.9}, arms={"baseline": []})
    text = squeezed(Paper(tmp_path).propose(**study).run(measured).build().text)
    assert squeezed("Every run used this command:") in text and "Arguments" not in text


def test_the_paper_gives_each_verdict_and_a_widened_tolerance_settles_nothing(tmp_path):
    small, wide = {"arm": "small", "value": 0.9}, {"arm": "wide", "value": 0.99}
    paper = Paper(tmp_path).propose(**reproducing(small, wide)).run(measured).build()

    def verdicts():
        found = paper.project.analysis.reproduction
        return [found.verdict, *(number.verdict for number in found.numbers)]

    assert verdicts() == ["fail", "pass", "fail"] and not paper.failures()
    assert squeezed("reproducing “Table 2 of *Widths*” is fail") in squeezed(paper.text)
    assert "paired" not in paper.text

    lax = wide | {"tolerance": 0.1}
    paper.propose(**reproducing(small, lax), reason="Too strict.").run(measured).build()
    assert verdicts() == ["inconclusive", "pass", "inconclusive"]
    for told in ("changed from 0.99 ± 0.01 to 0.99 ± 0.1", "fail for accuracy of wide"):
        assert squeezed(told) in squeezed(paper.text)
    paper.propose(**reproducing(small, lax, seeds=[11, 12, 13])).run(measured)
    assert verdicts() == ["pass"] * 3
