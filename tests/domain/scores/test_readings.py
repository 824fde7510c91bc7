import pytest

from domain.analysis.verdicts import analyse
from domain.core.errors import Code
from domain.process import commands as c
from domain.scores.readings import Reading
from tests.domain.stories import approved, refused, rising


def finished(reading_of):
    """A study whose runs are done, each with the reading that `reading_of` gives for its job."""
    story = approved()
    while startable := story.startable():
        spec = story.project.jobs[startable[0]].spec
        story.start(spec.id)
        story.succeed(spec.id, readings=dict.fromkeys(rising(spec), reading_of(spec)))
    return story


def test_runs_in_different_units_are_not_compared():
    story = finished(lambda spec: Reading(unit="ms" if spec.arm == "baseline" else "s"))

    problem = story.project.parked
    assert problem.code is Code.METRIC_INVALID
    assert "in ms by job baseline-" in problem.message and "in s by job" in problem.message
    assert (story.action.step, story.action.command) == (None, "scholar run --amend")
    refused(Code.WRONG_STATE, story.do, c.Retry())


def test_a_unit_may_be_spelled_in_several_ways():
    story = finished(lambda spec: Reading(unit="second" if spec.seed == 1 else "s"))

    assert story.action.step == "analyse"


def test_a_claim_names_the_doubt_of_any_of_its_runs():
    story = finished(lambda spec: Reading(unit="", doubts=("processes",) * (spec.seed == 2)))

    (claim,) = analyse(story.project).claims
    assert sum("Several processes" in warning for warning in claim.warnings) == 1


@pytest.mark.parametrize(
    ("baseline", "shifted", "words"),
    [
        (0.8, 90.4, "others like percentages"),
        (90.4, 0.8, "others like percentages"),
        (1.2, 1180, "a thousand times"),
        (0.01, 0.9, ""),
        (0.9, 4.5, ""),
        (3, 300, ""),
        (0, 90, ""),
    ],
)
def test_a_claim_names_a_likely_change_of_scale(baseline, shifted, words):
    def values(spec):
        return {"accuracy": (baseline if spec.arm == "baseline" else shifted) + spec.seed / 1e4}

    (claim,) = analyse(approved().work(values).project).claims
    named = [warning for warning in claim.warnings if "scale" in warning]
    assert [words in warning for warning in named] == [True] * bool(words)
