from domain.core.errors import Code
from domain.process import commands as c
from domain.process.freezing import lay_out_contract
from domain.study.states import State
from tests.domain.stories import Story, approved, experiment, refused, submission

ARMS = {"baseline": ["--shift", "0"], "shifted": ["--shift", "1"]}


def amend(story, code="code", **changes):
    """Approves an amendment, and returns the labels of the jobs that it queued."""
    tables = {key: changes.pop(key) for key in ("experiments", "budget") if key in changes}
    tables = tables if "experiments" in tables else tables | {"experiment": experiment(**changes)}
    story.submit(submission(code, **tables), amend=True, approve=True)
    story.finish_step()
    return [story.project.jobs[id].spec.label for id in story.project.queue]


def confirmatory(story):
    return {(x.arm, x.against): x.confirmatory for x in story.project.contract.comparisons}


def test_without_amend_only_the_prose_follows_the_folder():
    story = approved().work()
    story.submit(submission("edited", name="A better title"))

    assert story.project.state is State.WRITING
    assert story.work().project.name == "A better title"
    assert (len(story.project.contracts), len(story.project.jobs)) == (1, 6)


def test_a_new_arm_runs_only_its_own_jobs_and_can_confirm():
    story = approved().work()
    queued = amend(story, arms=ARMS | {"blurred": ["--blur"]})

    assert queued == [f"arm blurred, seed {seed}" for seed in (1, 2, 3)]
    assert confirmatory(story) == {("shifted", "baseline"): True, ("blurred", "baseline"): True}
    assert story.work().project.state is State.RELEASE_READY


def test_more_seeds_for_a_result_already_seen_cannot_confirm():
    story = approved().work()

    assert len(amend(story, seeds=[1, 2, 3, 4])) == 2
    assert confirmatory(story) == {("shifted", "baseline"): False}


def test_nor_can_they_after_voiding_renaming_or_changing_the_code():
    renamed = {"baseline": ARMS["baseline"], "moved": ARMS["shifted"]}
    for changes in ({"code": "edited"}, {"arms": renamed}, {}):
        story = approved().work()
        story.do(c.VoidContract(version=1, reason="A bug."))
        amend(story, seeds=[1, 2, 3, 4], **changes)
        assert set(confirmatory(story).values()) == {False}


def test_fresh_seeds_can_confirm():
    story = approved().work()
    amend(story, seeds=[4, 5, 6, 7])

    assert confirmatory(story) == {("shifted", "baseline"): True}


def test_a_comparison_chosen_after_both_arms_were_seen_cannot_confirm():
    arms = ARMS | {"blurred": ["--blur"]}
    story = approved(submission(experiment=experiment(arms=arms))).work()

    assert amend(story, arms=arms, compare=[["shifted", "baseline"], ["blurred", "shifted"]]) == []
    assert confirmatory(story) == {("shifted", "baseline"): True, ("blurred", "shifted"): False}


def test_a_looser_alpha_or_a_new_margin_cannot_confirm():
    metric = {"name": "accuracy", "better": "higher", "margin": 0.5}
    for changes in ({"alpha": 0.2}, {"metrics": [metric]}):
        story = approved().work()
        assert amend(story, **changes) == []
        assert confirmatory(story) == {("shifted", "baseline"): False}


def test_a_fix_before_any_pair_was_seen_can_confirm():
    story = approved()
    story.start(job := story.startable()[0])
    story.fail(job)

    assert len(amend(story, code="mended")) == 6
    assert confirmatory(story) == {("shifted", "baseline"): True}
    assert story.work().project.state is State.RELEASE_READY


def test_a_longer_timeout_reuses_what_finished_and_retries_what_did_not():
    story = approved()
    story.start(good := story.startable()[0])
    story.succeed(good)
    story.start(slow := story.startable()[0])
    story.fail(slow)

    assert len(amend(story, timeout="2h")) == 5
    assert story.project.origin(story.project.jobs[slow].spec)[0].experiments[0].timeout == 7200


def test_a_dropped_run_and_an_accepted_baseline_outlast_an_amendment():
    metrics = [{"name": "accuracy", "better": "higher", "expected": 9, "tolerance": 0.1}]
    story = approved(submission(experiment=experiment(metrics=metrics)))
    story.start(job := story.startable()[0])
    story.fail(job)
    story.do(c.DropJob(job=job, reason="It diverges."))
    story.work().do(c.AcceptBaseline(reason="Theirs had more data."))
    arms = ARMS | {"blurred": ["--blur"]}

    assert len(amend(story.work(), metrics=metrics, arms=arms)) == 3
    p = story.work().project
    assert (p.jobs[job].dropped, p.baseline.accepted) == ("It diverges.", "Theirs had more data.")
    assert amend(story, metrics=metrics, arms=arms, timeout="2h") == ["arm baseline, seed 1"]


def test_a_metric_that_was_recorded_needs_no_new_run_and_one_that_was_not_does():
    story = approved().work(lambda spec: {"accuracy": spec.seed, "loss": 1.0})
    accuracy = {"name": "accuracy", "better": "higher"}

    def new_runs(name):
        plan = submission(
            experiment=experiment(metrics=[accuracy, {**accuracy, "name": name}])
        ).plan
        return len(lay_out_contract(story.project, plan).to_run)

    assert (new_runs("loss"), new_runs("recall")) == (0, 6)


def test_naming_the_experiment_and_adding_another_keeps_its_runs():
    story = approved().work()
    second = experiment(command=["python", "other.py", "{seed}"])

    assert len(amend(story, experiments={"first": experiment(), "second": second})) == 6
    assert all(x.confirmatory for x in story.project.contract.comparisons)


def test_an_amendment_holds_new_jobs_and_its_approval_cancels_those_it_drops():
    story = approved()
    story.start(old := story.startable()[0])
    story.submit(submission("edited"), amend=True)
    assert story.action.jobs == (old,)

    story.finish_step()
    story.decide()
    assert story.project.jobs[old].cancelling
    story.fail(old, "cancelled")
    assert story.work().project.state is State.RELEASE_READY


def test_a_job_that_one_amendment_cancels_and_the_next_wants_back_runs_again():
    story = approved()
    story.start(old := story.startable()[0])
    amend(story, code="edited")
    amend(story, code="code")
    story.fail(old, "cancelled")

    assert story.work().project.state is State.RELEASE_READY
    assert story.project.jobs[old].status == "succeeded"


def test_rejecting_an_amendment_returns_a_released_study_to_released():
    story = approved().work()
    story.decide()
    bundle = story.project.bundle
    story.submit(submission("edited", name="Another title"), amend=True)
    story.work().decide("reject", reason="Not worth it.")

    assert (story.project.state, story.project.bundle) == (State.RELEASED, bundle)
    assert story.project.name == "Shifted copies"


def test_a_raised_budget_stands_until_the_file_names_another():
    story = approved(submission(budget={"job_hours": 1})).work(seconds=3600)
    story.decide(job_hours=50)

    amend(story, seeds=4, budget={"job_hours": 1})
    assert story.project.job_hours == 50
    amend(story, seeds=4, budget={"job_hours": 9})
    assert story.project.job_hours == 9


def test_voiding_takes_a_reason_withdraws_the_paper_and_waits_for_a_new_plan():
    story = approved().work()
    refused(Code.REASON_REQUIRED, story.do, c.VoidContract(version=1))
    refused(Code.NOT_FOUND, story.do, c.VoidContract(version=2, reason="A bug."))
    story.do(c.VoidContract(version=1, reason="Labels leaked."))

    p = story.work().project
    assert (p.analysis, p.bundle, p.pending, story.action.code) == (
        None,
        None,
        None,
        "revise_contract",
    )
    story.submit(submission("mended", experiment=experiment(seeds=[7, 8, 9])), approve=True)
    assert story.work().project.contract.version == 2


def test_a_pilot_runs_at_any_time_on_seeds_of_its_own_and_changes_nothing_else():
    story = Story()
    study = submission(experiment=experiment(seeds=[1, 1_000_001]))
    story.do(c.RequestPilot(study=study, seeds=2, arms=("shifted",)))
    p = story.work().project

    assert [(j.spec.arm, j.spec.seed) for j in p.jobs.values()] == [
        ("shifted", 1_000_002),
        ("shifted", 1_000_003),
    ]
    assert (p.state, p.gates, p.spent_seconds) == (State.DRAFT, {}, 0)
    taken = submission(experiment=experiment(seeds=[1, 1_000_002]))
    assert "1000002" in refused(Code.INVALID_STUDY, story.submit, taken)


def test_a_failing_pilot_parks_nothing():
    story = approved().work()
    story.do(c.RequestPilot(study=submission("broken")))
    story.start(job := story.startable()[0])
    story.fail(job)

    assert (story.work().action.code, story.action.jobs) == ("decide_release", ())
    refused(Code.NOT_FOUND, story.do, c.RequestPilot(study=submission(), arms=("shfted",)))
