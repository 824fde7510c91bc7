"""What goes wrong in practice, through the whole product."""

import json
import subprocess

import psutil
import pytest

from tests.lab import eventually


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("experiment", "code", "named"),
    [
        ({"seeds": [1, 1]}, "INVALID_STUDY", "seed 1 is repeated"),
        ({"paralel": 2}, "INVALID_STUDY", "experiment.parallel"),
        ({"data": ["data/train.csv"]}, "DATA_MISSING", "data/train.csv"),
        ({"command": ["no-such-program"]}, "PROGRAM_MISSING", "no-such-program"),
        ({"secrets": ["NEVER_SET_TOKEN"]}, "SECRET_MISSING", "NEVER_SET_TOKEN"),
    ],
)
def test_a_bad_study_is_refused_and_leaves_no_project(lab, experiment, code, named):
    study, before = lab.study("", experiment), len(lab.get("projects"))
    done = lab.scholar("run", study, "--approve", "--json", status=2)

    assert done.stderr.startswith(f"error[{code}]: ") and named in done.stderr
    assert json.loads(done.stdout)["error"]["code"] == code
    assert len(lab.get("projects")) == before


def test_a_bad_study_or_flag_starts_no_stack(own_lab):
    assert "add an arm to" in own_lab.refusal("run", own_lab.study("", {"arms": {"a": []}}))
    assert "error[FILE_MISSING]" in own_lab.refusal("run", own_lab.root)
    assert "error[INVALID_REQUEST]: No such option" in own_lab.refusal("run", "--aprove")
    assert own_lab.json("doctor")["processes"] == []


def test_an_unknown_runner_is_reported_before_the_contract_gate(lab):
    status = lab.settled(lab.submit(lab.study("", {"runner": "docker"})))

    assert (status["state"], status["error"]["code"]) == ("IDEA_APPROVED", "RUNNER_UNAVAILABLE")


def test_a_failing_script_parks_with_its_log_and_a_retry_goes_on(lab):
    study = lab.study('assert not (desk / "broken").exists(), "CUDA is on fire"', {"seeds": 8})
    (study.desk / "broken").touch()
    done = lab.scholar("run", study, "--approve", status=1)

    assert "error[JOB_FAILED]" in done.stderr and "CUDA is on fire" in done.stdout
    assert "CUDA is on fire" in lab.scholar("logs", cwd=study).stdout
    id = lab.json("status", cwd=study)["id"]
    assert lab.settled(id)["jobs"]["failed"] == len(study.starts) < 16

    (study.desk / "broken").unlink()
    lab.scholar("retry", id)
    assert lab.json("wait", id)["jobs"]["succeeded"] == 16


def test_exit_0_with_no_metrics_gives_no_claim_and_no_paper(lab):
    status = lab.settled(id := lab.submit(lab.study("sys.exit(0)")))

    assert (status["error"]["code"], status["artifacts"]) == ("METRIC_MISSING", {})
    assert lab.get(f"projects/{id}/claims") == []
    assert "error[WRONG_STATE]" in lab.refusal("bundle", id)


def test_nan_in_the_last_seed_is_named_and_only_a_reason_drops_it(lab):
    study = lab.study('value = float("nan") if (arm, seed) == ("shifted", 3) else value')
    error = lab.settled(id := lab.submit(study))["error"]
    assert error["code"] == "METRIC_INVALID"
    assert all(word in error["message"] for word in ("shifted", "seed 3", "accuracy"))

    assert "error[REASON_REQUIRED]" in lab.refusal("retry", id, "--without", "shifted-3")
    lab.scholar("retry", id, "--without", "shifted-3", "--reason", "It diverges.")

    assert lab.settled(id)["state"] == "RELEASE_READY"
    [claim] = lab.get(f"projects/{id}/claims")
    assert claim["n"] == 2 and "It diverges." in " ".join(claim["warnings"])


def test_arms_that_ignore_their_arguments_and_print_any_bytes(lab):
    study = lab.study(
        'value = seed / 10; print("准确率"); sys.stdout.buffer.write(b"\\xff\\xfe raw\\n")',
        {"seeds": 2},
    )
    id = lab.json("run", study, "--approve", env={"LC_ALL": "C"})["id"]

    [claim] = lab.get(f"projects/{id}/claims")
    assert claim["verdict"] == "inconclusive" and "identical" in claim["warnings"][0]
    log = lab.scholar("logs", id, "baseline-1", text=False).stdout
    assert log == "准确率\n".encode() + b"\xff\xfe raw\n"


STUBBORN = """
if (arm, seed) == ("baseline", 1):
    import signal
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.fork()
    with open(desk / "pids", "a") as pids:
        pids.write(f"{os.getpid()}\\n")
    time.sleep(600)
"""


@pytest.mark.parametrize("ending", ["timeout", "cancel", "stop"])
def test_a_job_that_ignores_sigterm_is_gone_with_its_child_once_it_is_recorded(lab, ending):
    timeout = "2s" if ending == "timeout" else "1h"
    study = lab.study(STUBBORN, {"runner": "process", "parallel": 1, "timeout": timeout})
    id, pids = lab.submit(study), study.desk / "pids"
    eventually(lambda: pids.exists() and len(pids.read_text().split()) == 2)
    if ending != "timeout":
        lab.scholar(ending, id, *["baseline-1"] * (ending == "cancel"))
    status = lab.settled(id)

    assert all(is_gone(int(pid)) for pid in pids.read_text().split())
    outcome = status["error"]["code"] if status["error"] else status["state"]
    assert (
        outcome == {"timeout": "JOB_TIMEOUT", "cancel": "JOB_CANCELLED", "stop": "STOPPED"}[ending]
    )
    assert len(study.starts) == (6 if ending == "timeout" else 1)


def test_data_that_changes_after_approval_parks_the_project_until_it_is_back(lab):
    study = lab.study('hold("all")', {"data": ["data"], "parallel": 1})
    (study.folder / "data").mkdir()
    (train := study.folder / "data" / "train.csv").write_text("1,2\n")
    (study.desk / "all").touch()
    id = lab.submit(study)
    eventually(lambda: study.starts)
    train.write_text("1,3\n")
    (study.desk / "all").unlink()

    error = lab.settled(id)["error"]
    assert error["code"] == "DATA_CHANGED" and "train.csv" in error["message"]
    lab.post(f"projects/{id}/commands", type="Retry")
    assert lab.settled(id)["error"]["code"] == "DATA_CHANGED" and len(study.starts) == 1

    train.write_text("1,2\n")
    lab.post(f"projects/{id}/commands", type="Retry")
    assert lab.settled(id)["state"] == "RELEASE_READY"


def test_a_baseline_that_misses_goes_on_only_with_a_reason(lab):
    metric = {"name": "accuracy", "better": "higher", "expected": 0.9, "tolerance": 0.01}
    study = lab.study("", {"metrics": [metric]})
    id = lab.submit(study)
    assert lab.settled(id)["error"]["code"] == "BASELINE_MISMATCH"
    assert len(study.starts) == 3

    lab.scholar("retry", id, "--accept-baseline", "--reason", "Theirs had more data.")

    assert lab.settled(id)["state"] == "RELEASE_READY" and len(study.starts) == 6


def test_the_machines_limit_holds_across_projects(lab):
    body = 'hold("all"); sys.exit(1)'
    studies = [lab.study(body, {"parallel": 3}) for _ in range(2)]
    for study in studies:
        (study.desk / "all").touch()
    ids = [lab.submit(study) for study in studies]

    def running():
        return sum(lab.get(f"projects/{id}")["jobs"]["running"] for id in ids)

    eventually(lambda: all(study.starts for study in studies) and running() >= 4)
    lab.scholar("list")  # Time enough for a fifth, were it allowed.
    assert running() == 4
    for study, id in zip(studies, ids, strict=True):
        (study.desk / "all").unlink()
        lab.post(f"projects/{id}/commands", type="StopProject")


def test_ctrl_c_only_detaches_and_a_log_can_be_followed_live(lab):
    study = lab.study('print("begun"); hold("all"); print("ended")', {"parallel": 1})
    (study.desk / "all").touch()
    options = {"env": lab.env, "text": True, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(lab.command("run", study, "--approve"), **options) as run:
        next(line for line in run.stderr if "baseline" in line)
        run.send_signal(2)
        assert "Detached" in run.stderr.read() and run.wait() == 0
    eventually(lambda: study.starts)

    with subprocess.Popen(lab.command("logs", "-f"), cwd=study, **options) as logs:
        assert logs.stdout.readline() == "begun\n"
        (study.desk / "all").unlink()
        assert logs.stdout.read() == "ended\n" and logs.wait() == 0
    assert lab.json("wait", cwd=study)["state"] == "RELEASE_READY"


def test_with_too_little_disk_nothing_starts_and_a_retry_goes_on_once_there_is_room(own_lab):
    lab, study = own_lab, own_lab.study("", {"seeds": 2})
    id = lab.submit(study, approve=False)
    lab.decide(id)
    lab.decide(id)
    lab.settled(id)
    lab.configure(jobs={"min_free_space": "900TB"})

    assert "error[DISK_FULL]" in lab.scholar("run", lab.study(), status=1).stderr
    lab.decide(id)
    assert (lab.settled(id)["error"]["code"], study.starts) == ("DISK_FULL", [])

    lab.configure()
    lab.scholar("retry", id)
    eventually(lambda: lab.get(f"projects/{id}")["jobs"]["succeeded"] == 4)
