"""What a researcher did before a result reaches the paper, the bundle and `verify`."""

import zipfile

from tests.lab import eventually
from tests.scholar.cli.test_iterating import text_of

PRINTS_AND_WAITS = "print('accuracy: 0.51', flush=True); hold('held')"


def test_a_cancelled_attempt_is_in_the_bundle_the_paper_and_the_verdict(lab):
    study = lab.study(PRINTS_AND_WAITS, {"parallel": 1})
    (study.desk / "held").touch()
    id = lab.submit(study)
    eventually(lambda: study.starts)
    [job] = [job for job in lab.get(f"projects/{id}/jobs") if job["status"] == "running"]
    eventually(lambda: "0.51" in lab.request("GET", f"projects/{id}/jobs/{job['id']}/log").text)
    lab.scholar("cancel", id, job["id"])
    (study.desk / "held").unlink()
    lab.scholar("retry", id)

    status = lab.json("wait", id)

    assert [claim["verdict"] for claim in lab.get(f"projects/{id}/claims")] == ["exploratory"]
    told, paper = "was cancelled after it had shown accuracy, and was repeated", status["pdf"]
    assert told in text_of(paper) and "no run was left out" not in text_of(paper)
    assert b"0.51" in zipfile.ZipFile(status["bundle"]).read(f"runs/{job['id']}/attempt-1/log.txt")
    assert told in " ".join(lab.json("verify", status["bundle"])["notices"])


def test_a_new_project_on_other_seeds_is_reported_beside_the_first(lab):
    study = lab.study()
    first = lab.finish(study)
    lab.scholar("stop", first)
    study.edit({"seeds": [4, 5, 6]})
    id = lab.submit(study, approve=False, new=True)
    lab.decide(id)
    lab.decide(id)
    gate = lab.get(f"gates/{lab.settled(id)['gates'][0]['id']}")
    assert {"Earlier projects", "Replications"} <= {detail["label"] for detail in gate["details"]}
    lab.decide(id)

    status = lab.json("wait", id)

    claims = [(claim["project"], claim["verdict"]) for claim in lab.json("claims", id)]
    assert claims == [(None, "replication"), (first, "supported")]
    paper = text_of(status["pdf"])
    assert "was tested twice" in paper and f"Earlier project {first}" in paper
    assert first in " ".join(lab.json("verify", status["bundle"])["notices"])


def test_a_rerun_that_missed_is_in_the_paper(lab):
    drift = "value += 0.3 * ((desk / 'starts').read_text().count(f'{arm} {seed}') - 1)"
    id = lab.finish(lab.study(drift, release={"rerun": "one"}))

    status = lab.json("wait", id)

    assert "2 values fell outside the tolerance" in text_of(status["pdf"])
    assert "outside the tolerance" in " ".join(lab.json("verify", status["bundle"])["notices"])


def test_a_different_study_at_the_same_path_does_not_get_the_old_results(lab):
    study = lab.study()
    first = lab.finish(study)
    study.edit({"arms": {"baseline": ["0"], "decay": ["-1"]}}, name="Weight decay")

    assert "`scholar run --new`" in lab.refusal("run", study)
    assert lab.get(f"projects/{first}")["name"] != "Weight decay"

    second = lab.finish(study, new=True)
    assert [claim["arm"] for claim in lab.get(f"projects/{second}/claims")] == ["decay"]
