from domain.core.errors import Code
from domain.core.values import Problem
from domain.process import commands as c
from domain.process.status import count, current_jobs, seconds_left, stages
from domain.study.papers import Check, Review
from domain.study.states import State
from tests.domain.stories import PI, approved, experiment, refused, submission


def study(**changes):
    return approved(submission(experiment=experiment(**changes)))


def start_all(story):
    while startable := story.startable():
        story.start(startable[0])
    return story.project.running


def test_baselines_come_first_and_parallel_is_respected():
    story, batches = study(parallel=2), []
    while running := start_all(story):
        batches.append(sorted(story.project.jobs[id].spec.label for id in running))
        for id in running:
            story.succeed(id)

    assert batches == [
        ["arm baseline, seed 1", "arm baseline, seed 2"],
        ["arm baseline, seed 3"],
        ["arm shifted, seed 1", "arm shifted, seed 2"],
        ["arm shifted, seed 3"],
    ]


def test_a_job_cannot_jump_the_queue_and_a_person_cannot_report_on_one():
    story = study()

    refused(Code.CONFLICT, story.start, story.project.queue[-1])
    refused(Code.FORBIDDEN, story.do, c.StartAttempt(job=story.project.queue[0], attempt=1), PI)


def test_a_failure_parks_the_project_once_the_other_jobs_have_run():
    story = study()
    [job] = start_all(story)
    story.fail(job)
    story.work()

    assert (story.action.state, story.action.jobs) == ("blocked", ())
    assert job in story.action.reason
    assert [s.id for s in stages(story.project) if s.state == "blocked"] == ["reproduce"]

    story.do(c.Retry())
    assert story.startable() == [job]
    assert story.work().project.jobs[job].attempt == 2
    assert story.project.state is State.RELEASE_READY


def test_a_lost_attempt_is_retried_until_the_third():
    story = study()
    for attempt in (1, 2, 3):
        assert story.project.parked is None
        [job] = start_all(story)
        story.do(c.LoseAttempt(job=job, attempt=attempt, seconds=2, most_attempts=3))

    assert story.work().project.parked.code is Code.JOB_LOST
    assert story.project.spent_seconds == 6 + 5


def test_preemption_uses_up_no_attempt():
    story = study()
    for attempt, preempted in enumerate([True, None, True, True], start=1):
        [job] = start_all(story)
        story.do(
            c.LoseAttempt(job=job, attempt=attempt, seconds=2, most_attempts=2, preempted=preempted)
        )

    assert (story.project.parked, story.project.jobs[job].lost) == (None, 1)
    assert story.project.spent_seconds == 8


def test_only_the_current_attempt_can_finish_a_job():
    story = study()
    [job] = start_all(story)
    story.do(c.LoseAttempt(job=job, attempt=1, seconds=0, most_attempts=3))
    story.start(job)

    refused(Code.CONFLICT, story.do, c.EndJob(job=job, attempt=1, outcome="succeeded"))


def test_a_cancel_is_recorded_only_once_the_job_has_ended():
    story = study()
    [job] = start_all(story)
    story.do(c.CancelJob(job=job))
    assert story.project.jobs[job].status == "running"

    story.fail(job, "cancelled")
    assert story.action.state == "blocked"


def test_going_on_without_a_run_takes_a_reason_and_is_never_for_a_result():
    story = study()
    [good] = start_all(story)
    story.succeed(good)
    [bad] = start_all(story)
    story.fail(bad)

    refused(Code.WRONG_STATE, story.do, c.DropJob(job=good, reason="An outlier."))
    refused(Code.REASON_REQUIRED, story.do, c.DropJob(job=bad))
    story.do(c.DropJob(job=bad, reason="The file for this seed is corrupt."))
    assert story.work().project.state is State.RELEASE_READY


def test_a_baseline_that_misses_parks_before_the_other_arms():
    metric = {"name": "accuracy", "better": "higher", "expected": 0.9, "tolerance": 0.05}
    story = study(metrics=[metric]).work()

    assert story.project.parked.code is Code.BASELINE_MISMATCH
    assert "0.52" in story.action.reason
    assert count(story.project, current_jobs(story.project)).succeeded == 3
    refused(Code.WRONG_STATE, story.do, c.Retry())

    story.do(c.AcceptBaseline(reason="The paper used a larger model."))
    assert {job.attempt for job in story.work().project.jobs.values()} == {1}


def test_a_baseline_exactly_at_its_tolerance_passes():
    metric = {"name": "accuracy", "better": "higher", "expected": 0.9, "tolerance": 0.1}
    story = study(metrics=[metric]).work(lambda spec: {"accuracy": 0.8})

    assert story.project.state is State.RELEASE_READY


def test_the_budget_gate_opens_before_the_limit_and_returns_to_the_same_state():
    story = approved(submission(budget={"job_hours": 4.5})).work(seconds=3600)

    assert (story.project.state, story.project.phase) == (State.BLOCKED_GATE, State.EXPERIMENTING)
    assert story.project.spent_seconds == 4 * 3600
    assert story.submit(submission(budget={"job_hours": 4.5}), approve=True) == []
    refused(Code.INVALID_REQUEST, story.decide, job_hours=4)

    story.decide(job_hours=5)
    assert story.project.state is State.EXPERIMENTING
    assert story.work(seconds=3600).project.pending.job_hours == 6.3
    story.decide()
    assert story.work(seconds=3600).project.state is State.RELEASE_READY


def test_jobs_side_by_side_do_not_overshoot_the_budget():
    plan = submission(experiment=experiment(parallel=3, seeds=6), budget={"job_hours": 2.5})
    story = approved(plan)
    story.start(first := story.startable()[0])
    story.succeed(first, seconds=3600)

    assert len(start_all(story)) == 1


def test_a_rejected_budget_loses_nothing():
    story = approved(submission(budget={"job_hours": 1})).work(seconds=3600)
    story.decide("reject", reason="No money this month.")
    assert story.action.code == "reopen_budget"

    story.do(c.Retry())
    story.decide()
    assert story.work(seconds=3600).project.state is State.RELEASE_READY


def test_stopping_cancels_all_work_and_keeps_watching_what_runs():
    story = study(parallel=2)
    running = start_all(story)
    story.do(c.StopProject(reason="Scooped."))

    assert (story.project.state, story.action.jobs) == (State.STOPPED, running)
    assert all(story.project.jobs[id].cancelling for id in running)
    for id in running:
        story.fail(id, "cancelled")
    assert not story.action.needs_workflow
    assert count(story.project, current_jobs(story.project)).cancelled == 6


def test_one_seed_of_each_arm_is_rerun_before_the_bundle():
    story = approved(submission(release={"rerun": "one"})).work(until="bundle")

    reruns = [story.project.jobs[id] for id in story.project.reruns]
    assert [(j.spec.arm, j.spec.seed, j.status) for j in reruns] == [
        ("baseline", 1, "succeeded"),
        ("shifted", 1, "succeeded"),
    ]


def test_long_jobs_are_not_rerun_unless_the_file_asks():
    assert submission(release=None).plan.rerun == "one"
    assert submission(release=None, experiment=experiment(timeout="2h")).plan.rerun == "none"


def test_a_failed_step_parks_and_a_late_result_is_refused():
    story = study().work(until="write")
    epoch, problem = story.project.epoch, Problem(code=Code.TYPESETTING_FAILED, message="Line 3.")
    story.do(c.FailStep(step="write", epoch=epoch, problem=problem))
    assert (story.action.state, story.action.step) == ("blocked", None)

    story.do(c.Retry())
    refused(Code.CONFLICT, story.do, c.FailStep(step="write", epoch=epoch, problem=problem))
    assert story.work().project.state is State.RELEASE_READY


def test_a_failed_review_opens_no_release_gate():
    story = study().work(until="review")
    story.finish_step(Review(checks=(Check(name="citations", passed=False, detail="No `x`."),)))

    assert story.work().project.pending is None
    assert story.project.parked.code is Code.REVIEW_FAILED


def test_time_left_is_unknown_until_a_job_has_ended():
    story = study(parallel=2, seeds=5)
    assert seconds_left(story.project, story.now, 8) is None

    for id in start_all(story):
        story.succeed(id, seconds=60)
    assert seconds_left(story.project, story.now, 8) == 8 * 60 / 2
    assert seconds_left(story.project, story.now, 1) == 8 * 60
