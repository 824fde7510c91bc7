import pytest

from domain.process import commands as c
from domain.process.reruns import replications
from tests.domain.stories import approved, rising, submission


def repeated(drift, **release):
    """The baseline gave 0.51, 0.52 and 0.53. Each rerun gives `drift` more than its original."""

    def values(spec):
        return {"accuracy": rising(spec)["accuracy"] + drift * (spec.purpose == "rerun")}

    story = approved(submission(release={"rerun": "one", **release}))
    return replications(story.work(values).project)


@pytest.mark.parametrize(("drift", "matches"), [(0, True), (-0.02, True), (0.0201, False)])
def test_the_tolerance_is_the_range_of_the_cells_seeds(drift, matches):
    baseline, _ = repeated(drift)
    assert (baseline.original, baseline.rerun) == pytest.approx((0.51, 0.51 + drift))
    assert (baseline.tolerance, baseline.matches) == (pytest.approx(0.02), matches)


@pytest.mark.parametrize(("drift", "matches"), [(1e-15, True), (1e-6, False)])
def test_a_tolerance_of_zero_allows_rounding_only(drift, matches):
    assert [r.matches for r in repeated(drift, rerun_tolerance=0)] == [matches, matches]


def test_as_many_runs_are_compared_as_the_plan_repeats():
    assert [len(repeated(0, rerun=rerun)) for rerun in ("none", "one", "all")] == [0, 2, 6]


def test_a_dropped_rerun_has_no_value_and_does_not_match():
    story = approved(submission(release={"rerun": "one"})).work(until="review")
    story.finish_step()
    story.start(id := story.startable()[0])
    story.fail(id)
    story.do(c.DropJob(job=id, reason="The machine is gone."))
    dropped, other = replications(story.work().project)
    assert (dropped.rerun, dropped.matches, other.matches) == (None, False, True)
