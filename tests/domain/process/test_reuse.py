"""Amendments that keep runs: edits that no run read, and `--keep-runs`."""

import json

import pytest

from domain.analysis.verdicts import analyse
from domain.briefings.reuse import reuse
from domain.core.values import File, Tree, canonical_json
from domain.manuscript.reuse import reuse_in_words
from domain.process import commands as c
from domain.process.edits import EditJudge
from domain.process.freezing import lay_out_contract
from domain.snapshots.footprints import Footprint, UsedPaths
from domain.study.jobs import JobResult
from tests.domain.stories import approved, blob, experiment, rising, submission

STORED = {}
ARMS = {"baseline": ["--shift", "0"], "shifted": ["--shift", "1"]}
MORE_ARMS = ARMS | {"wide": ["--shift", "2"]}


def stored(value):
    text = canonical_json(value).decode()
    STORED[blob(text)] = text.encode()
    return text


def study(*edited, tolerance=None, **design):
    """A study whose code has those files edited. Each arm reads `train` and its own file."""
    names = ("README", "baseline", "shifted", "train", "wide")
    files = (File(path=n, **dict(blob(n * (1 + edited.count(n))))) for n in names)
    release = {"rerun": "none"} | ({"rerun_tolerance": tolerance} if tolerance else {})
    code = stored(Tree(files=tuple(files)))
    return submission(code, experiment=experiment(**design), release=release)


def end(story, id, shift=0.0, observed=True):
    job = story.project.jobs[id]
    footprint = blob(stored(Footprint(code=UsedPaths(read=("train", job.spec.arm)))))
    values = {"accuracy": rising(job.spec)["accuracy"] + shift}
    result = JobResult(manifest=blob(id), log=blob("log"), values=values, seconds=1)
    result = result.but(footprint=footprint if observed else None)
    story.do(c.EndJob(job=id, attempt=job.attempt, outcome="succeeded", result=result))


def run(story, most=99, **how):
    """Runs jobs, and returns their ids."""
    ran = []
    while story.startable() and len(ran) < most:
        ran.append(story.startable()[0])
        story.start(ran[-1])
        end(story, ran[-1], **how)
    return ran


def unread(story, plan):
    return EditJudge(STORED.get).unread(story.project, plan) or None


def amend(story, new, keep_runs=None):
    new = new.but(unread=unread(story, new.plan), keep_runs=keep_runs)
    story.submit(new, amend=True, approve=True)
    if story.action.step:
        story.finish_step(c.Preflight(checks=(), unread=unread(story, new.plan)))


def finished(first=None, **how):
    story = approved(first or study())
    run(story, **how)
    return story


def verdicts(story):
    analysis = analyse(story.project)
    return [claim.verdict for claim in analysis.claims], analysis.family, analysis.tries or 1


def told(story):
    return " ".join(reuse_in_words(story.project, story.project.contract))


def test_after_an_unread_edit_a_new_arm_runs_only_its_jobs():
    story = finished()
    amend(story, study("README", arms=MORE_ARMS))

    assert [id[:6] for id in run(story)] == ["wide-1", "wide-2", "wide-3"]
    assert verdicts(story) == (["supported"] * 2, 2, 1)
    assert "read no file that changed" in told(story)


@pytest.mark.parametrize(
    ("edited", "observed", "jobs"), [("train", True, 6), ("shifted", True, 3), ("README", False, 6)]
)
def test_runs_that_read_the_edit_or_were_not_observed_run_again(edited, observed, jobs):
    story = finished(observed=observed)
    amend(story, study(edited))

    assert len(run(story)) == jobs
    assert "exploratory" in verdicts(story)[0]


def test_a_mount_may_carry_a_file_from_one_arm_to_another():
    story = finished(study(mounts=["cache"]))
    amend(story, study("shifted", mounts=["cache"]))

    assert len(run(story)) == 6


@pytest.mark.parametrize(("edited", "replicates"), [("README", True), ("train", False)])
def test_an_unread_edit_does_not_turn_a_replication_into_a_fresh_test(edited, replicates):
    story = finished()
    amend(story, study("README"))
    amend(story, study("README", edited, seeds=[4, 5, 6]))
    run(story)

    assert any(claim.replicates for claim in analyse(story.project).claims) == replicates


@pytest.mark.parametrize("done", [2, 4])
def test_an_unread_edit_half_way_lets_running_jobs_end_and_stays_one_test(done):
    story = approved(study())
    run(story, most=done)
    story.start(running := story.startable()[0])
    amend(story, study("README"))
    assert story.action.jobs == (running,) and len(story.project.contracts) == 1

    end(story, running)
    story.finish_step(c.Preflight(checks=(), unread=unread(story, story.project.study.plan)))
    assert len(run(story)) == 5 - done
    assert verdicts(story) == (["supported"], 1, 1)

    amend(story, study("README", arms=MORE_ARMS))
    assert len(run(story)) == 3
    assert verdicts(story) == (["supported"] * 2, 2, 1)


def test_kept_runs_cost_one_seed_of_each_arm_and_stay_kept():
    story = finished()
    amend(story, study("train", arms=MORE_ARMS), keep_runs="A comment.")

    assert [id.split("-")[0] for id in run(story)] == ["baseline", "shifted", *["wide"] * 3]
    assert verdicts(story) == (["supported"] * 2, 2, 1)
    assert "kept 6 runs" in told(story) and "exactly" in told(story)
    assert story.project.contract.reason == "A comment."

    amend(story, study("train", "README", arms=MORE_ARMS))
    assert run(story) == []
    amend(story, study("train", "train", arms=MORE_ARMS))
    assert len(run(story)) == 9


@pytest.mark.parametrize(
    ("before", "after", "jobs"), [(None, None, 7), (None, 0.1, 7), (1e-9, None, 7), (0.1, None, 2)]
)
def test_other_values_keep_nothing_unless_the_earlier_contract_allowed_them(before, after, jobs):
    story = finished(study(tolerance=before))
    amend(story, study("train", tolerance=after), keep_runs="Harmless.")

    assert len(run(story, shift=1e-6)) == jobs
    assert ("exploratory" in verdicts(story)[0]) == ("none was kept" in told(story)) == (jobs == 7)


def test_a_check_that_crashes_parks_and_keeps_nothing_if_it_is_dropped():
    story = finished()
    amend(story, study("train"), keep_runs="Harmless.")
    story.start(check := story.startable()[0])
    story.fail(check)
    assert len(run(story)) == 1 and story.project.parked

    story.do(c.DropJob(job=check, reason="It crashes."))
    assert len(run(story)) == 6


def test_runs_whose_check_never_ended_are_not_kept_by_the_next_contract():
    story = finished()
    amend(story, study("train"), keep_runs="Harmless.")
    amend(story, study("train", arms=MORE_ARMS))

    assert len(run(story)) == 9


def test_runs_that_are_kept_half_way_stay_one_test_which_fresh_seeds_replicate():
    story = approved(study())
    run(story, most=4)
    amend(story, study("train"), keep_runs="A comment.")

    assert len(run(story)) == 4
    assert verdicts(story) == (["supported"], 1, 1)

    amend(story, study("train", seeds=[4, 5, 6]))
    run(story)
    assert any(claim.replicates for claim in analyse(story.project).claims)


def test_an_added_package_is_named_at_the_gate_and_needs_the_checks():
    def with_packages(**versions):
        text = json.dumps(
            {"installed": {"packages": {n: {"version": v} for n, v in versions.items()}}}
        )
        STORED[blob(text)], plain = text.encode(), study()
        [design] = plain.plan.experiments
        design = design.but(environment=design.environment.but(description=blob(text)))
        return plain.but(plan=plain.plan.but(experiments=(design,)))

    story, new = finished(with_packages(torch="2.1")), with_packages(torch="2.2", rich="13")
    layout = lay_out_contract(story.project, new.plan)
    packages = next(reuse(story.project, new.plan, layout, STORED.get))
    assert all(said in str(packages) for said in ("added rich 13", "changed torch 2.1 to 2.2"))
    assert len(layout.to_run) == 6

    amend(story, new, keep_runs="For plots.")
    assert len(run(story)) == 2
