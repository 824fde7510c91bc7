import json
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from activities.bundles.archive import open_archive
from activities.bundles.rerun import RerunOptions, rerun
from activities.bundles.verify import examine
from activities.settings.work import WorkSettings
from domain.core.errors import Code, ScholarError
from tests.activities.bundles.copies import SECRET
from tests.lab import eventually


def repeat(path, **choices):
    settings, told = WorkSettings(), []
    with open_archive(path, settings.bundle) as archive:
        _, audit = examine(archive, None)
        return rerun(audit, RerunOptions(**choices), settings, told.append), "\n".join(told)


def without_data(copy):
    copy.files = {n: c for n, c in copy.files.items() if not n.endswith("weights.txt")}
    return copy.resealed()


def test_the_command_reruns_with_no_home_and_grants_nothing(lab, published, tmp_path):
    starts = published.study.starts
    env = {"SCHOLAR_HOME": str(tmp_path / "none"), "TMPDIR": str(tmp_path), "TOKEN": SECRET}
    done = lab.scholar("verify", published.path, "--rerun", "--json", env=env)
    result = json.loads(done.stdout)
    assert (result["ok"], result["verdict"], result["failures"]) == (True, "verified", [])
    assert [r["rerun"] == r["original"] for r in result["rerun"]] == [True] * 6
    for flag in ("--network", "--secret TOKEN", "--data"):
        assert f"unless you add `{flag}" in done.stderr
    assert published.study.starts == starts
    assert list(tmp_path.iterdir()) == []


def test_the_command_runs_nothing_of_a_bundle_that_fails(lab, copy):
    copy.files["code/1/train.py"] += b"\n"
    done = lab.scholar("verify", copy.saved(), "--rerun", status=1)
    assert done.stderr.startswith("error[VERIFY_FAILED]: code/1/train.py has changed")
    assert "FAILED" in done.stdout
    assert "Running" not in done.stderr


def test_options_of_a_rerun_are_refused_without_one(lab, published):
    assert "Add `--rerun`" in lab.refusal("verify", published.path, "--all-seeds")


def test_data_that_is_listed_by_hash_must_be_given_and_be_the_same(copy, tmp_path):
    path, weights = without_data(copy), tmp_path / "mine.txt"
    weights.write_text("0.03")
    for data, code in [
        ((), Code.DATA_MISSING),
        ((f"nothing={weights}",), Code.INVALID_REQUEST),
        ((f"weights.txt={tmp_path / 'gone'}",), Code.DATA_MISSING),
        ((f"../weights.txt={weights}",), Code.DATA_CHANGED),
    ]:
        with pytest.raises(ScholarError, match=r"weights\.txt") as raised:
            repeat(path, data=data)
        assert raised.value.code is code
    weights.write_text("0.02")
    repeated, _ = repeat(path, data=(str(weights),), runner="process", all_seeds=True)
    assert (len(repeated.replications), repeated.faults) == (12, ())


@pytest.fixture
def desk(copy, tmp_path):
    """A folder that stands for the authors' mount, and the `--data` that grants it."""
    [mount] = json.loads(copy.files["contracts/2/plan.json"])["experiments"][0]["mounts"]
    (folder := tmp_path / "desk").mkdir()
    return folder, f"{mount}={folder}"


def test_a_result_that_differs_is_named(published, desk):
    folder, flag = desk
    (folder / "surprise").write_text("value += 0.5 * (arm == 'wide')")
    repeated, _ = repeat(published.path, data=(flag,))
    assert [r.matches for r in repeated.replications] == [True] * 4 + [False] * 2
    assert [fault.startswith("The rerun of wide-1-") for fault in repeated.faults] == [True, True]


@pytest.mark.parametrize("granted", [False, True])
def test_a_job_has_the_network_and_a_secret_only_when_granted(published, desk, granted):
    folder, flag = desk
    (folder / "surprise").write_text(
        "sys.exit(f\"{'TOKEN' in os.environ} {os.readlink('/proc/self/ns/net')}\")"
    )
    grants = {"network": True, "secrets": {"TOKEN": SECRET}} if granted else {}
    repeated, _ = repeat(published.path, data=(flag,), **grants)
    has_secret, network = repeated.faults[0].split()[-2:]
    assert "gave no result" in repeated.faults[0]
    assert has_secret == str(granted)
    assert (network == str(Path("/proc/self/ns/net").readlink())) == granted


def test_ending_the_command_ends_its_jobs(lab, published, desk, tmp_path):
    folder, flag = desk
    (folder / "hold").touch()
    (scratch := tmp_path / "scratch").mkdir()
    command = lab.command("verify", published.path, "--rerun", "--data", flag)
    env = lab.env | {"TMPDIR": str(scratch)}

    def its_processes():
        lines = ((p, " ".join(p.info["cmdline"] or ())) for p in psutil.process_iter(["cmdline"]))
        return [process for process, line in lines if str(scratch) in line]

    with subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL) as checking:
        eventually((folder / "starts").exists)
        assert its_processes()
        checking.send_signal(signal.SIGTERM)
    assert checking.returncode != 0
    assert (its_processes(), list(scratch.iterdir())) == ([], [])
