"""A failed job does not stop the others."""

from dataclasses import replace

import pytest

from domain.core.errors import Code
from domain.core.values import Problem
from domain.process import commands as c
from domain.process.failures import HeldArm, held_arms
from domain.process.status import count, current_jobs
from domain.study.states import State
from tests.domain.stories import Story, approved, experiment, submission

EXPECTED = {"name": "accuracy", "better": "higher", "tolerance": 0.05}


def study(seeds=10, budget=None, **changes):
    planned = experiment(seeds=list(range(1, seeds + 1)), **changes)
    return approved(submission(experiment=planned, budget=budget))


def run(story, fails, seconds=1):
    while startable := story.startable():
        for id in startable:
            story.start(id)
        for id in startable:
            story.fail(id) if fails(story.project.jobs[id].spec) else story.succeed(
                id, None, seconds
            )
    return story


def counts(story, jobs=None):
    found = count(story.project, jobs or current_jobs(story.project))
    return {status: n for status, n in found if n}


@pytest.mark.parametrize("parallel", [1, 4])
@pytest.mark.parametrize("bad", [("baseline", 1), ("baseline", 10), ("shifted", 2)])
def test_with_one_bad_seed_in_20_jobs_19_finish(bad, parallel):
    story = run(study(parallel=parallel), lambda spec: (spec.arm, spec.seed) == bad)

    assert counts(story) == {"succeeded": 19, "failed": 1}
    assert [type(event).__name__ for event in story.events].count("ProjectParked") == 1
    assert story.project.troubled[0] in story.action.reason
    story.do(c.Retry())
    assert story.work().project.state is State.RELEASE_READY
    assert sum(job.attempt for job in story.project.jobs.values()) == 21


def test_the_project_parks_on_all_failures_until_each_is_settled():
    story = run(study(), lambda spec: spec.seed == 4)
    one, other = story.project.troubled
    assert one in story.action.reason and other in story.action.reason

    story.do(c.DropJob(job=one, reason="Its file is corrupt."))
    assert one not in story.action.reason and story.action.state == "blocked"
    story.do(c.DropJob(job=other, reason="Its file is corrupt."))
    assert story.work().project.state is State.RELEASE_READY


@pytest.mark.parametrize("arm", ["baseline", "shifted"])
def test_only_an_arm_whose_first_jobs_all_fail_is_held(arm):
    story = run(study(), lambda spec: spec.arm == arm)

    assert counts(story) == {"succeeded": 10, "failed": 3, "queued": 7}
    assert held_arms(story.project) == (HeldArm(experiment="main", arm=arm, jobs=7),)
    assert f"`{arm}` is held" in story.action.reason and story.action.jobs == ()
    story.do(c.Retry())
    assert story.work().project.state is State.RELEASE_READY


def test_an_arm_that_has_worked_is_never_held():
    story = run(study(), lambda spec: spec.seed > 1)
    assert counts(story) == {"succeeded": 2, "failed": 18}
    assert "the other 8" in story.action.reason


@pytest.mark.parametrize(
    ("bad", "expected"),
    [
        ("a", {"succeeded": 45, "failed": 3, "queued": 2}),
        ("abcde", {"succeeded": 25, "failed": 9, "queued": 16}),
    ],
)
def test_an_arm_is_held_in_one_condition_or_in_all(bad, expected):
    command = ["python", "train.py", "{seed}", "{set}"]
    story = study(seeds=5, matrix={"set": list("abcde")}, command=command)
    run(story, lambda spec: spec.arm == "shifted" and spec.condition[-1] in bad)
    assert counts(story) == expected


@pytest.mark.parametrize(
    "code", [Code.DATA_CHANGED, Code.ENVIRONMENT_CHANGED, Code.DISK_FULL, None]
)
def test_a_cancel_or_a_cause_that_every_job_would_meet_stops_at_once(code):
    story = study()
    story.start(first := story.startable()[0])
    story.fail(first)
    job = story.startable()[0]
    problem = code and Problem(code=code, message="So.")
    story.do(
        c.EndJob(job=job, attempt=0, outcome="failed", problem=problem)
        if code
        else c.CancelJob(job=job)
    )
    assert (story.project.parked.code, story.action.jobs) == (code or Code.JOB_CANCELLED, ())


def test_a_baseline_that_misses_so_far_keeps_the_other_arms_waiting():
    story = run(study(metrics=[EXPECTED | {"expected": 0.9}]), lambda spec: spec.seed == 1)
    assert counts(story) == {"succeeded": 9, "failed": 1, "queued": 10}
    assert "misses so far" in story.action.reason


def test_the_baseline_is_checked_with_its_retried_job():
    story = study(metrics=[EXPECTED | {"expected": 0.55}])
    run(story, lambda spec: (spec.arm, spec.seed) == ("baseline", 1))
    assert counts(story) == {"succeeded": 19, "failed": 1}
    story.do(c.Retry())
    assert story.work(lambda spec: {"accuracy": 5}).project.parked.code is Code.BASELINE_MISMATCH


def test_a_job_is_retried_while_others_run_and_a_lost_one_does_not_block_it():
    story = study(seeds=2)
    story.start(bad := story.startable()[0])
    story.fail(bad)
    story.start(good := story.startable()[0])
    story.succeed(good)
    story.start(other := story.startable()[0])
    story.do(c.Retry())
    story.do(c.LoseAttempt(job=other, attempt=1, seconds=0, most_attempts=3))

    assert story.project.baseline is None and story.startable() == [bad]
    assert story.work().project.state is State.RELEASE_READY


def test_the_budget_gate_opens_though_a_job_has_failed():
    story = run(study(budget={"job_hours": 3}), lambda spec: spec.seed == 1, 3600)
    assert story.project.pending.kind == "budget"


def test_a_record_that_parked_at_its_first_failure_goes_on():
    story = study()
    story.start(bad := story.startable()[0])
    story.fail(bad)
    story.project = replace(story.project, parked=Problem(code=Code.JOB_FAILED, message="Old."))
    assert story.action.jobs == ()
    story.do(c.Retry())
    assert story.work().project.state is State.RELEASE_READY


@pytest.mark.parametrize(
    ("fails", "expected"),
    [
        (lambda s: s.arm == "baseline" and s.seed % 10 == 1, {"succeeded": 9, "failed": 1}),
        (lambda s: s.arm == "baseline", {"succeeded": 5, "failed": 3, "cancelled": 2}),
    ],
)
def test_a_pilot_goes_on_too(fails, expected):
    story = Story()
    story.do(c.RequestPilot(study=submission(), seeds=5))
    assert counts(run(story, fails), story.project.pilots[0].jobs) == expected
