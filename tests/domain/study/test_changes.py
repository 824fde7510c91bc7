import pytest

from domain.study.changes import join_words, plan_changes
from tests.domain.stories import experiment, submission

BEFORE = submission().plan
ARMS = {"baseline": ["--shift", "0"], "shifted": ["--shift", "1"]}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({}, []),
        ({"arms": {**ARMS, "wide": []}}, ["Arm wide was added."]),
        ({"seeds": [2, 3, 4, 5]}, ["Seeds 4 and 5 were added.", "Seed 1 was removed."]),
        ({"seeds": [3, 2, 1]}, ["Only the order of entries changed."]),
        ({"alpha": 0.01}, ["Alpha changed from 0.05 to 0.01."]),
        ({"network": True}, ["Network access changed from off to on."]),
        ({"env": {"THREADS": 1}}, ["Variable THREADS was added."]),
        (
            {"arms": {**ARMS, "shifted": ["--shift", "2"]}},
            ["The arguments of arm shifted changed from “--shift 1” to “--shift 2”."],
        ),
        (
            {"metrics": [{"name": "accuracy", "better": "lower"}]},
            ["The better direction of accuracy changed from higher to lower."],
        ),
        (
            {"compare": [["baseline", "shifted"]]},
            [
                "Comparison baseline against shifted was added.",
                "Comparison shifted against baseline was removed.",
            ],
        ),
    ],
)
def test_a_change_to_an_experiment_is_put_in_words(change, said):
    assert plan_changes(BEFORE, submission(experiment=experiment(**change)).plan) == said


def test_a_change_names_its_experiment_when_there_are_several():
    after = submission("fixed", experiments={"main": experiment(gpus=1), "extra": experiment()})
    assert plan_changes(BEFORE, after.plan) == [
        "The code changed.",
        "Experiment extra was added.",
        "The number of GPUs changed from 0 to 1 (experiment main).",
    ]


def test_a_long_list_is_cut_with_a_count():
    assert join_words(list("abcdef"), most=3) == "a, b and 4 more"
