"""Pilots, amendments, secrets and outputs: a study that changes as it goes."""

import base64
import json
import zipfile

from pypdf import PdfReader

ARMS = {"baseline": ["0"], "shifted": ["1"]}


def text_of(pdf):
    return " ".join(" ".join(page.extract_text() for page in PdfReader(pdf).pages).split())


def test_a_pilot_needs_no_gate_and_tells_the_contract_gate_the_time_and_the_power(lab):
    study = lab.study()
    pilot = lab.json("pilot", study, "--seeds", "3")
    id = pilot["project"]
    assert [job["status"] for job in pilot["jobs"]] == ["succeeded"] * 6
    assert not {job["seed"] for job in pilot["jobs"]} & {1, 2, 3}
    for job in pilot["jobs"]:
        assert job["origins"] and all(
            o["value"] == job["values"][o["metric"]] for o in job["origins"]
        )

    assert lab.submit(study, approve=False) == id
    lab.decide(id)
    lab.decide(id)
    gate = lab.get(f"gates/{lab.settled(id)['gates'][0]['id']}")

    assert gate["estimate"]["jobs"] == 6 and gate["estimate"]["job_hours"] > 0
    assert "Detectable" in [detail["label"] for detail in gate["details"]]
    assert lab.get(f"projects/{id}/claims") == []


def test_a_failing_pilot_shows_its_log(lab):
    done = lab.scholar("pilot", lab.study("import no_such_module"), status=1)

    assert "error[JOB_FAILED]" in done.stderr and "no_such_module" in done.stderr


def test_amendments_reuse_runs_are_reported_and_cannot_confirm_what_was_seen(lab):
    matrix = {"matrix": {"set": ["a", "b"]}, "command": ["python", "train.py", "set={set}"]}
    study = lab.study("", matrix)
    id = lab.finish(study)
    study.edit({"arms": ARMS | {"blurred": ["2"]}})

    lab.scholar("run", study, "--amend")
    assert "6 new jobs, 12 reused" in lab.scholar("gate", "show", id).stdout
    lab.scholar("gate", "approve", id, "--reason", "Reviewer 2 asked for it.")
    status = lab.json("wait", id)

    assert len(study.starts) == 18 and "Reviewer 2 asked for it." in text_of(status["pdf"])
    assert [claim["verdict"] for claim in lab.json("claims", id)] == ["supported"] * 4

    study.edit({"seeds": [1, 2, 3, 4]})
    status = lab.json("run", study, "--amend", "--approve")

    assert len(study.starts) == 24 and "xploratory" in text_of(status["pdf"])
    assert {(c["n"], c["verdict"]) for c in lab.json("claims", id)} == {(4, "exploratory")}
    assert {c["n"] for c in lab.json("claims", id, "--all") if c["confirmatory"]} == {3}
    lab.scholar("verify", status["bundle"])


def test_a_voided_contract_leaves_the_correction_and_stays_in_the_paper(lab):
    study = lab.study()
    id = lab.finish(study)
    lab.scholar("void", id, "--reason", "The labels leaked.")
    study.write_script("value -= 0.01")
    study.edit({"seeds": [4, 5, 6]})

    status = lab.json("run", study, "--approve")

    [claim] = lab.json("claims", id, "--all")
    assert (claim["contract"], claim["p_adjusted"]) == (2, claim["p"])
    assert "The labels leaked." in text_of(status["pdf"])


def test_a_secret_reaches_the_job_and_no_event_history_manifest_or_bundle(lab):
    secret = "hf_PlantedValue0123456789"
    body = 'token = os.environ["HUB_TOKEN"]; print("using", token); assert len(token) == 25'
    study = lab.study(body, {"secrets": ["HUB_TOKEN"], "seeds": 2, "data": ["urls.txt"]})
    (study.folder / "urls.txt").write_text(f"https://example.test/train.csv?token={secret}")
    status = lab.json("run", study, "--approve", env={"HUB_TOKEN": secret})
    assert status["state"] == "RELEASE_READY"

    with zipfile.ZipFile(status["bundle"]) as bundle:
        assert not any(secret.encode() in bundle.read(name) for name in bundle.namelist())
    files = (path for path in lab.home.root.rglob("*") if path.is_file())
    holders = [path for path in files if secret.encode() in path.read_bytes()]
    assert holders == [lab.home.secrets / f"{status['id']}.json"]
    shown = lab.temporal("workflow", "show", "-w", status["workflow_id"], "-o", "json")
    payloads = []
    json.loads(shown, object_hook=lambda item: payloads.append(item.get("data")))
    history = b"".join(base64.b64decode(data) for data in payloads if isinstance(data, str))
    assert b"SubmitStudy" in history and secret.encode() not in history


def test_gc_frees_large_outputs_and_leaves_what_claims_and_bundles_need(lab):
    body = '(output / "model.bin").write_bytes(bytes(2_000_000)); (output / "curve.csv").touch()'
    study = lab.study(body + '; (output / "link").symlink_to(desk)', {"seeds": 2})
    (study.desk / "precious").write_bytes(bytes(2_000_000))
    id = lab.finish(study)

    def present():
        files = lab.json("outputs", id, "shifted-1")["files"]
        return {file["path"] for file in files if file["present"]}

    assert lab.json("gc", id, "--dry-run")["freed"] == 8_000_000
    assert lab.json("gc", id, "--keep-evidence")["freed"] == 0
    assert "model.bin" in present()
    assert lab.json("gc", id)["freed"] == 8_000_000
    assert "model.bin" not in present() and "curve.csv" in present()
    assert (study.desk / "precious").exists()

    study.edit(name="Retitled after gc")
    lab.scholar("verify", lab.json("run", study)["bundle"])
