"""What an agent is told when it asks for a piece of work."""

from typing import get_args

from domain.core.errors import Code
from domain.core.values import Problem
from domain.process import commands as c
from domain.process.work import Work, work_state
from domain.study.papers import Check, Review
from tests.domain.stories import Story, approved, experiment, staffed, submission

PROBLEM = Problem(code=Code.TYPESETTING_FAILED, message="no font.")


def having(story, state):
    return [work for work in get_args(Work) if work_state(story.project, work).state == state]


def retryable(story):
    return [work for work in get_args(Work) if work_state(story.project, work).may_retry]


def test_each_piece_is_not_due_then_running_then_done():
    story, seen = Story(), []
    story.submit(staffed(submission(idea=None, experiment=None)), approve=True)
    assert (having(story, "running"), having(story, "done")) == (["survey"], [])
    story.deliver()
    assert (having(story, "running"), having(story, "done")) == (["ideas"], ["survey"])

    story = Story()
    story.submit(staffed(), approve=True)
    for until in ("preflight", "analyse", "draft", "write", "review", "critique", "bundle", None):
        story.work(until=until)
        seen.append((having(story, "running"), having(story, "not due")[:1]))

    assert seen == [
        ([], ["jobs"]),
        (["analysis"], ["manuscript"]),
        *[(["manuscript"], ["review"])] * 2,
        *[(["review"], ["bundle"])] * 2,
        (["bundle"], []),
        ([], []),
    ]
    assert having(story, "done") == list(get_args(Work))


def test_only_the_work_that_failed_may_be_retried():
    story = approved()
    story.start(job := story.startable()[0])
    assert (having(story, "running"), retryable(story)) == (["jobs"], [])
    story.fail(job)
    story.work()
    assert having(story, "parked") == retryable(story) == ["jobs"]

    story.do(c.Retry())
    story.work(until="write")
    story.do(c.FailStep(step="write", epoch=story.project.epoch, problem=PROBLEM))
    assert having(story, "parked") == retryable(story) == ["manuscript"]
    assert "no font" in work_state(story.project, "bundle").now

    story.do(c.Retry())
    story.work(until="review")
    story.finish_step(Review(checks=(Check(name="numbers", passed=False, detail=""),)))
    assert having(story, "parked") == retryable(story) == ["review"]


def test_a_baseline_that_missed_is_left_to_the_pi():
    metric = {"name": "accuracy", "better": "higher", "expected": 0.9, "tolerance": 0.01}
    story = approved(submission(experiment=experiment(metrics=[metric]))).work()

    assert (having(story, "parked"), retryable(story)) == (["jobs"], [])
    assert "--accept-baseline" in work_state(story.project, "jobs").command


def test_what_a_stopped_project_left_undone_is_never_done():
    story = approved()
    story.do(c.StopProject())

    assert having(story, "done") == ["survey", "ideas"]
    assert having(story, "never") == ["jobs", "analysis", "manuscript", "review", "bundle"]


def test_results_of_a_void_contract_are_not_done():
    story = approved().work()
    story.do(c.VoidContract(version=1, reason="A leak."))

    assert having(story, "done") == ["survey", "ideas"]
