"""The stack is killed for real. The jobs' own count of their starts says what ran again."""

import os
import shutil
import signal

from tests.lab import eventually

EVERY_RUN = sorted(f"{arm} {seed}" for arm in ("baseline", "shifted") for seed in (1, 2, 3))


def test_a_worker_killed_in_every_phase_repeats_nothing_finished(lab):
    study = lab.study("hold(arm)", release={"rerun": "one"})
    for arm in ("baseline", "shifted"):
        (study.desk / arm).touch()
    id, killed_in = lab.submit(study), []

    def phase():
        action = lab.get(f"projects/{id}")["next_action"]
        return action["code"] not in killed_in and action["code"]

    while (code := eventually(phase)) != "decide_release":
        killed_in.append(code)
        lab.kill("worker")
        held = {"run_baseline": "baseline", "run_jobs": "shifted"}.get(code, "none")
        (study.desk / held).unlink(missing_ok=True)

    assert set(killed_in) >= {"run_baseline", "run_jobs", "analyse"}
    assert sorted(study.starts) == sorted([*EVERY_RUN, "baseline 1", "shifted 1"])
    for once in ("ContractApproved", "EvidenceAnalysed", "ManuscriptBuilt", "BundleSealed"):
        assert len(lab.events(id, once)) == 1


def test_after_kill_9_in_mid_experiment_run_finishes_and_repeats_no_job(lab):
    study = lab.study('hold(f"{arm}-{seed}")')
    for held in ("shifted-1", "shifted-2"):
        (study.desk / held).touch()
    id = lab.json("run", study, "--approve", "--detach")["id"]
    eventually(lambda: len(study.starts) == 5)

    lab.kill()
    # One job ends while nothing watches it, and one is still running when the stack is back.
    (study.desk / "shifted-1").unlink()
    eventually(lambda: list(lab.home.jobs.glob(f"{id}/shifted-1-*/attempt-1/result")))
    assert lab.json("run", study, "--detach")["id"] == id
    eventually(lambda: "shifted 3" in study.starts)
    lab.kill()
    shutil.rmtree(lab.home.temporal)
    (study.desk / "shifted-2").unlink()
    status = lab.json("run", study)

    assert (status["id"], status["state"]) == (id, "RELEASE_READY")
    assert sorted(study.starts) == EVERY_RUN
    assert {job["attempt"] for job in lab.json("jobs", id)} == {1}
    lab.scholar("verify", status["bundle"])


def test_a_job_killed_halfway_resumes_from_its_checkpoint(lab):
    study = lab.study(
        """
done = checkpoint / "epochs"
for epoch in range(int(done.read_text()) if done.exists() else 0, 4):
    if (arm, seed, epoch) == ("shifted", 2, 2) and not (desk / "pid").exists():
        (desk / "pid").write_text(f"{os.getppid()} {os.getpid()}")
        time.sleep(600)
    print("epoch", epoch)
    done.write_text(str(epoch + 1))
""",
        {"runner": "process"},
    )
    id = lab.submit(study)
    pids = eventually(lambda: (study.desk / "pid").exists() and (study.desk / "pid").read_text())
    for pid in pids.split():  # The job with its supervisor, as when a machine loses power.
        os.kill(int(pid), signal.SIGKILL)

    assert lab.settled(id)["state"] == "RELEASE_READY"
    assert sorted(study.starts) == sorted([*EVERY_RUN, "shifted 2"])
    assert lab.scholar("logs", id, "shifted-2").stdout == "epoch 2\nepoch 3\n"


def test_the_reconciler_replaces_workflows_that_were_ended_by_hand(lab):
    study = lab.study('hold("all")')
    (study.desk / "all").touch()
    id = lab.submit(study)
    eventually(lambda: len(study.starts) == 2)

    running = [job for job in lab.get(f"projects/{id}/jobs") if job["status"] == "running"]
    workflows = (f"project/{id}", *(job["workflow_id"] for job in running))
    for verb, workflow in zip(("terminate", "terminate", "cancel"), workflows, strict=True):
        lab.temporal("workflow", verb, "--workflow-id", workflow)
    (study.desk / "all").unlink()

    assert lab.settled(id)["state"] == "RELEASE_READY"
    assert sorted(study.starts) == EVERY_RUN


def test_workflows_continue_as_new_and_their_jobs_outlive_that(own_lab):
    lab = own_lab
    lab.configure(workflows={"history_length": 20, "watch_slice": "0.2s"})
    study = lab.study("time.sleep(1.5 * (seed == 1))")
    id = lab.finish(study)

    continued = lab.temporal("workflow", "list", "--query", "ExecutionStatus = 'ContinuedAsNew'")
    assert f"project/{id}" in continued and f"job/{id}/baseline-1-" in continued
    assert sorted(study.starts) == EVERY_RUN
