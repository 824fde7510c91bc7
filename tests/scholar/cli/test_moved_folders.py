"""A study keeps its work through a bad seed and a renamed folder."""

import shutil
import zipfile

from tests.lab import eventually

BODY = """
open("data/train.csv").read()
hold(f"{arm}-{seed}")
os.mkdir("runs"); open("runs/curve.csv", "w").write("1")
assert not (seed == 1 and (desk / "broken").exists())
"""


def test_no_job_is_repeated_and_a_copy_is_a_project_of_its_own(lab, tmp_path):
    study = lab.study(BODY, {"data": ["data"], "parallel": 1})
    (study.folder / "data").mkdir()
    (study.folder / "data/train.csv").write_text("1,2\n")
    for name in ("broken", "baseline-2"):
        (study.desk / name).touch()
    id = lab.submit(study)
    eventually(lambda: "baseline 2" in study.starts)
    assert "Failed      job baseline-1" in lab.scholar("status", id).stdout

    first = study.folder
    study.folder = first.rename(first.with_name(f"{first.name}-renamed"))
    (study.desk / "baseline-2").unlink()
    status = lab.settled(id)
    assert (status["jobs"]["succeeded"], status["error"]["code"]) == (4, "JOB_FAILED")
    failed = [failure["job"] for failure in status["failures"]]
    assert len(failed) == 2 and all(job in status["error"]["message"] for job in failed)
    [kept] = lab.get(f"projects/{id}/jobs/{failed[0]}/outputs")["files"]
    assert (kept["path"], kept["present"]) == ("runs/curve.csv", True)

    assert lab.json("status", cwd=study)["id"] == id
    shutil.copytree(study.folder, first)
    assert "no project yet" in lab.refusal("status", cwd=first)
    lab.scholar(
        "retry", "--without", "baseline-1", "--without", failed[1], "--reason", "Bad.", cwd=study
    )
    done = lab.scholar("run", study)
    assert f"{id} (RELEASE_READY)" in done.stdout and "changed" not in done.stderr
    assert len(study.starts) == 6

    shutil.rmtree(first)
    lab.scholar("bundle", id, "--anonymous", "--out", copy := tmp_path / "anonymous.zip")
    assert any(name.endswith("/train.csv") for name in zipfile.ZipFile(copy).namelist())
