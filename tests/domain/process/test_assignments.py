"""What agents are asked for, and what the PI's decisions do to it."""

import pytest

from domain.briefings import questions
from domain.core.errors import Code
from domain.core.people import Actor
from domain.core.spending import Limits
from domain.core.values import Problem
from domain.literature.ideas import novelty, overlaps_last
from domain.literature.works import SourceStatus
from domain.process import commands as c
from domain.study.states import State
from tests.domain.stories import Story, critique, engineered, idea, refused, staffed, submission

OPEN = staffed(submission(experiment=None, idea=None))


def at_the_idea_gate():
    story = Story()
    story.submit(OPEN, approve=True)
    return story.work()


def at_the_review(**staffing):
    story = Story()
    story.submit(staffed(**staffing), approve=True)
    return story.work(until="critique")


@pytest.mark.parametrize(("study", "is_sent"), [(engineered(), True), (OPEN, False)])
def test_the_scope_gate_says_when_code_goes_to_the_models(study, is_sent):
    story = Story()
    story.submit(study)

    [said] = [d.lines[0] for d in questions.scope(story.project) if d.label == "Agents"]
    assert ("the folder's code" in said) == is_sent


def test_approving_ahead_never_approves_a_models_proposal():
    story = at_the_idea_gate()
    story.submit(OPEN, approve=True)

    assert (story.project.pending.kind, story.project.study.idea) == ("idea", None)


def test_the_pi_chooses_an_idea_which_holds_for_as_long_as_the_scope():
    story = at_the_idea_gate()
    refused(Code.INVALID_REQUEST, story.decide, idea=3)
    refused(Code.FORBIDDEN, story.decide, actor=Actor(kind="agent", name="ada"))
    story.decide(idea=2)
    story.submit(OPEN.but(name="Retitled"))
    assert (story.project.state, story.project.study.idea.hypothesis) == (
        State.IDEA_APPROVED,
        "Idea 0.2",
    )

    story.submit(staffed(submission(experiment=None, idea=None, brief={"problem": "Else?"})))
    assert (story.project.state, story.project.study.idea) == (State.DRAFT, None)


@pytest.mark.parametrize(("decision", "step"), [("revise", "ideate"), ("reject", "search")])
def test_a_reason_goes_back_to_the_agents_and_new_ideas_open_a_new_gate(decision, step):
    story = at_the_idea_gate()
    story.decide(decision, reason="Too costly.")

    assert story.action.assignment.step == step
    assert [(r.reason, r.hypotheses) for r in story.project.remarks] == [
        ("Too costly.", ("Idea 0.1", "Idea 0.2"))
    ]
    assert story.work().project.pending.id == "study-idea-2"


def test_an_assignment_keeps_its_id_through_a_retry_and_a_late_result_is_dropped():
    story = Story()
    story.submit(OPEN, approve=True)
    first = story.action.assignment
    story.do(
        c.FailAssignment(
            assignment=first.id, problem=Problem(code=Code.MODEL_BALANCE, message="Empty.")
        )
    )
    assert story.action.state == "blocked"
    story.do(c.Retry())
    assert story.action.assignment == first

    story.submit(OPEN.but(sources=("crossref",)), approve=True)
    refused(
        Code.CONFLICT, story.do, c.FinishAssignment(assignment=first.id, deliverable=critique())
    )


def test_with_no_model_the_next_action_says_what_to_write_or_set_up():
    story = Story()
    story.submit(submission(experiment=None, idea=None), approve=True)
    due = story.work(until="ideate").action.assignment
    missing = Problem(code=Code.MODEL_MISSING, message="add a model.")
    story.do(c.FailAssignment(assignment=due.id, problem=missing))

    assert (story.action.code, story.action.state) == ("write_idea", "waiting")
    assert "[idea]" in story.action.reason and "add a model" in story.action.reason
    story.submit(submission(experiment=None), approve=True)
    assert story.action.code == "write_experiment"


@pytest.mark.parametrize("revisions", [0, 1, 3])
def test_the_writer_revises_in_bounded_rounds_and_a_no_go_is_left_to_the_pi(revisions):
    story = at_the_review(revisions=revisions)
    while story.action.code == "critique":
        story.deliver(critique("no-go"))
        story.work(until="critique")

    assert story.project.drafts == 1 + revisions
    assert (story.project.pending.kind, story.project.critique.verdict) == ("release", "no-go")


def test_revising_the_release_sends_the_reason_to_the_writer_and_reviews_again():
    story = at_the_review().work()
    story.decide("revise", reason="Shorten it.")

    assert (story.action.code, story.project.feedback) == ("draft", "Shorten it.")
    assert story.work(until="critique").action.code == "critique"
    assert story.work().project.pending.id == "study-release-2"


def test_a_new_title_costs_no_new_draft_and_a_new_analysis_does():
    story = at_the_review().work()
    story.submit(staffed(submission(name="Retitled")))
    assert story.work().project.drafts == 1

    story.submit(staffed(submission("edited")), amend=True, approve=True)
    assert story.work().project.drafts == 2


def test_a_shortfall_opens_a_budget_gate_and_a_higher_limit_resumes_the_same_assignment():
    story = Story()
    story.submit(staffed(limits=Limits(tokens=100)), approve=True)
    first = story.action.assignment
    story.run_short()
    assert (story.project.state, story.action.assignment) == (State.BLOCKED_GATE, None)
    assert story.project.pending.limits == Limits(tokens=220)
    refused(Code.INVALID_REQUEST, story.decide, tokens=100)
    refused(Code.INVALID_REQUEST, story.decide, job_hours=1)

    story.decide(tokens=500)
    story.submit(staffed(submission(name="Retitled"), limits=Limits(tokens=100)))
    assert (story.project.limits.tokens, story.action.assignment) == (500, first)


@pytest.mark.parametrize(
    ("overlaps", "examined", "statuses", "verdict"),
    [
        (0, 5, ["ok", "ok"], "no match found"),
        (1, 5, ["failed"], "overlap found"),
        (0, 5, ["ok", "failed"], "inconclusive"),
        (0, 5, ["partial"], "inconclusive"),
        (0, 5, [], "inconclusive"),
        (0, 0, ["ok"], "inconclusive"),
    ],
)
def test_finding_nothing_counts_only_after_a_whole_search(overlaps, examined, statuses, verdict):
    sources = [SourceStatus(source="arxiv", status=status, found=0) for status in statuses]
    assert novelty(overlaps, examined, sources) == verdict


def test_an_idea_that_has_been_done_never_leads():
    ideas = [idea("a", "overlap found"), idea("b", "inconclusive"), idea("c")]
    assert [each.card.title for each in overlaps_last(ideas)] == ["b", "c", "a"]
