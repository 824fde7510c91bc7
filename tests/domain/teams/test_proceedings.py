import pytest
from hypothesis import given
from hypothesis import strategies as st

from domain.core.errors import Code
from domain.core.values import Problem
from domain.teams.answers import Assessment, FollowUp, Triage, assessment_faults, triage_faults
from domain.teams.proceedings import Proceedings
from domain.teams.team import ExpertRoute
from tests.servers.casts.reviews import finding

PROBLEM = Problem(code=Code.STEP_LIMIT, message="it had no answer.")


def assessed(*severities, score=8, **more):
    findings = [finding(severity, id=f"F{n}") for n, severity in enumerate(severities, 1)]
    scores = [{"dimension": "design", "value": score, "evidence": "Seen."}]
    return Assessment(**{"scores": scores, "findings": findings, "blockers": [], **more})


def escalated(priority):
    routes = {1: ExpertRoute(**{"from": "a", "to": "b", "when": "Unsure", "priority": priority})}
    answer = assessed(escalations=[{"route": 1, "question": "Is it so?"}] * 2)
    return Proceedings().heard("a", answer, routes, 0)


@pytest.mark.parametrize(
    ("answer", "verdict", "asks"),
    [
        (assessed(), "go", False),
        (assessed("P2", score=4), "go", False),
        (assessed("P1", "P2", score=10), "limited", True),
        (assessed("P0", score=10), "no-go", True),
        (assessed(score=3), "no-go", True),
    ],
)
def test_the_verdict(answer, verdict, asks):
    review = Proceedings().heard("a", answer, {}, 0)
    assert (review.verdict, review.asks_for_changes) == (verdict, asks)


SEVERITIES = st.lists(st.sampled_from(["P0", "P1", "P2"]), max_size=2)


@given(st.lists(st.none() | st.tuples(SEVERITIES, st.integers(1, 10)), max_size=6))
def test_no_reviewer_can_improve_the_verdict_and_a_gap_is_never_a_go(reviewers):
    order, review = ["go", "limited", "no-go"], Proceedings()
    for number, said in enumerate(reviewers):
        before = review
        if said is None:
            review = review.failed(f"e{number}", PROBLEM)
            assert review.verdict == max(before.verdict, "limited", key=order.index)
            assert review.asks_for_changes == before.asks_for_changes
        else:
            review = review.heard(f"e{number}", assessed(*said[0], score=said[1]), {}, 0)
            assert order.index(review.verdict) >= order.index(before.verdict)


def test_an_escalation_is_a_gap_until_it_is_answered():
    review = escalated("P0")
    assert [q.text for q in review.due(1)["b"]] == ["Is it so?"]
    assert (review.verdict, escalated("P2").verdict) == ("limited", "go")
    assert review.failed("b", PROBLEM).due(1) == {}
    assert review.heard("b", assessed(), {}, 0).verdict == "limited"
    assert review.heard("b", FollowUp(response="No."), {}, 1).verdict == "go"


def test_a_follow_up_corrects_what_it_names_and_drops_nothing():
    review = Proceedings().heard("a", assessed("P0", "P1", blockers=["Split first."]), {}, 0)
    kept = review.heard("a", FollowUp(response="Nothing new."), {}, 1)
    assert kept == review
    lowered = review.heard("a", FollowUp(response="I misread.", findings=[finding("P2")]), {}, 1)
    [opinion] = lowered.opinions
    assert ([f.severity for f in opinion.findings], opinion.blockers) == (["P2", "P1"], ())


def test_answers_that_would_mislead_are_sent_back():
    called = [{"expert": id, "brief": "Look."} for id in ("a", "a", "x")]
    faults = " ".join(triage_faults(Triage(overview="It.", called=called), ["a", "b"]))
    assert all(said in faults for said in ("`x` is not", "`a` exactly once", "`b` exactly once"))
    answer = assessed("P1", blockers=["All."], escalations=[{"route": 2, "question": "Eh?"}])
    blocker, route = assessment_faults(answer, [1])
    assert "needs a P0" in blocker and "no route 2" in route
