"""One study from its folder to release, as a researcher would take it."""

import json
import re
import zipfile

import pytest
from pypdf import PdfReader

from domain.study.states import STAGES

SLEEP = {
    "baseline": [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0],
    "drug": [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4],
}


@pytest.fixture(scope="module")
def sleep(lab):
    """Student's sleep data, from a script that only prints its score, decided gate by gate."""
    metric = {"name": "extra sleep", "better": "higher", "pattern": r"hours: (\S+)"}
    experiment = {"seeds": 10, "data": ["sleep.json"], "metrics": [metric]}
    experiment |= {"command": ["python", "train.py", "{seed}"], "mounts": [], "env": {}}
    experiment |= {"arms": {"baseline": ["baseline"], "drug": ["drug"]}}
    study = lab.study("", experiment, "睡眠 study", name="Sleep", release={"rerun": "one"})
    (study.folder / "sleep.json").write_text(json.dumps(SLEEP))
    (study.folder / "train.py").write_text(
        "import json, sys\n"
        "print('hours:', json.load(open('sleep.json'))[sys.argv[2]][int(sys.argv[1]) - 1])\n"
    )
    study.shown = {}
    status = lab.json("run", study)
    while (gate := status["gates"][0])["kind"] != "release":
        assert status["jobs"]["succeeded"] == 0
        study.shown[gate["kind"]] = lab.scholar("gate", "show", gate["id"]).stdout
        lab.scholar("gate", "approve", gate["kind"], cwd=study)
        status = lab.json("wait", cwd=study)
    study.status, study.id = status, status["id"]
    return study


def test_the_sleep_reference_comes_out_right_in_the_claims_and_the_pdf(lab, sleep):
    [claim] = lab.json("claims", sleep.id)
    text = "".join(page.extract_text() for page in PdfReader(sleep.status["pdf"]).pages)

    expected = {"effect": 1.58, "ci_low": 0.7001, "ci_high": 2.4599, "p": 0.002833}
    expected |= {"p_adjusted": 0.002833, "p_exact": 0.003906, "n": 10}
    assert {key: claim[key] for key in expected} == pytest.approx(expected, rel=2e-4)
    assert (claim["verdict"], claim["arm"], claim["against"]) == ("supported", "drug", "baseline")
    assert "1.58" in text and "0.0028" in text


def test_each_gate_showed_what_was_being_decided(lab, sleep):
    assert "Do shifted copies help?" in sleep.shown["scope"]
    assert "Shifted copies raise accuracy." in sleep.shown["idea"]
    for fact in ("20 new jobs", "2 reruns", "sleep.json", "sandbox", "higher is better"):
        assert fact in sleep.shown["contract"]
    release = lab.scholar("gate", "show", sleep.id).stdout
    assert "2 of 2 values repeated" in release and sleep.status["pdf"] in release


def test_the_status_has_its_fixed_shape_under_every_way_of_naming_the_project(lab, sleep):
    (sleep.folder / "notes").mkdir()
    status = lab.json("status", cwd=sleep.folder / "notes")

    assert status["workflow_id"] == f"project/{sleep.id}"
    assert [stage["id"] for stage in status["stages"]] == list(STAGES) and len(STAGES) == 10
    assert status["next_action"].keys() >= {"code", "state", "required_by", "reason"}
    assert status["jobs"] == {
        "queued": 0,
        "running": 0,
        "succeeded": 22,
        "failed": 0,
        "cancelled": 0,
    }
    for name in (sleep.id[:-2], "sleep", sleep.folder):
        assert lab.json("status", name) == status
    assert sleep.id in [project["id"] for project in lab.json("list")]
    assert "error[NOT_FOUND]" in lab.refusal("status", "no-such-project")
    assert "error[NOT_FOUND]" in lab.refusal("status")


def test_run_again_follows_the_same_project_whatever_became_of_the_folder(lab, sleep):
    script, plan = sleep.folder / "train.py", sleep.folder / "study.toml"
    before = script.read_bytes(), plan.read_bytes()
    script.write_text("raise SystemExit(1)")
    edited = lab.scholar("run", sleep, "--approve")
    plan.write_text("not = = toml")
    broken = lab.scholar("run", sleep)
    script.write_bytes(before[0])
    plan.write_bytes(before[1])

    assert "scholar run --amend" in edited.stderr and "not valid TOML" in broken.stderr
    assert re.search(r"drug − baseline +extra sleep +10 +\+1\.58 .* supported", broken.stdout)
    assert lab.get(f"projects/{sleep.id}")["revision"] == sleep.status["revision"]


def test_the_log_and_the_bundle_hold_no_path_of_this_machine(lab, sleep):
    events = lab.scholar("events", sleep.id, "--json").stdout
    saved = lab.json("bundle", sleep.id, "--out", lab.root / "new folder" / "sleep.zip")["path"]
    with zipfile.ZipFile(saved) as bundle:
        contents = b"".join(bundle.read(name) for name in bundle.namelist())

    assert not re.search(r'"/[^"]', events)
    assert str(lab.root) not in events and str(lab.root).encode() not in contents
    assert lab.json("verify", saved, env={"SCHOLAR_HOME": str(lab.root / "none")})["ok"]
    assert not (lab.root / "none").exists()


def test_exporting_into_the_study_changes_no_code(lab, sleep):
    exported = lab.json("export", cwd=sleep)
    lab.scholar("bundle", cwd=sleep)
    lab.scholar("export", "--out", ".", cwd=sleep)
    (own := lab.root / "results.tex").write_text("My results section.")

    assert "error[FILE_EXISTS]" in lab.refusal("export", sleep.id, "--out", lab.root)
    assert own.read_text() == "My results section."
    assert lab.json("export", cwd=sleep) == exported
    assert {"results.tex", "runs.csv"} <= set(exported["files"])
    assert (sleep.folder / "export" / "results.tex").is_file()
    assert "nothing to amend" in lab.scholar("run", sleep, "--amend").stderr


def test_rebuilding_the_projections_changes_no_answer(lab, sleep):
    def answers():
        return [project["id"] for project in lab.get("projects")], lab.get("gates", all=True)

    before = answers()

    assert lab.json("rebuild")["rebuilt"]["projects"] == len(before[0])
    assert answers() == before


def test_a_release_is_revised_by_editing_the_prose_and_then_approved(lab):
    study = lab.study()
    id = lab.finish(study)
    assert "error[REASON_REQUIRED]" in lab.refusal("gate", "revise", id)
    lab.scholar("gate", "revise", id, "--reason", "Say what it means.")
    (study.folder / "discussion.md").write_text("It gains {{shifted/accuracy/effect}}, a lot.")
    study.edit(manuscript={"sections": {"discussion": "discussion.md"}})

    status = lab.json("run", study, "--approve")

    assert status["gates"] == [{"id": f"{id}-release-2", "kind": "release"}]
    assert ", a lot." in "".join(page.extract_text() for page in PdfReader(status["pdf"]).pages)
    assert lab.json("gate", "approve", f"{id}-release-2")["state"] == "RELEASED"
    assert len(study.starts) == 6


def test_an_edit_before_approval_outdates_the_gate(lab):
    study = lab.study()
    id = lab.submit(study, approve=False)
    study.edit(brief={"problem": "A narrower question?"})
    lab.submit(study, approve=False)

    said = lab.refusal("gate", "approve", f"{id}-scope-1")
    assert "error[GATE_OUTDATED]" in said and f"{id}-scope-2" in said


def test_a_stopped_folder_starts_afresh_only_when_asked(lab):
    study = lab.study()
    id = lab.submit(study, approve=False)
    assert "error[WRONG_STATE]" in lab.refusal("run", study, "--new")
    lab.scholar("stop", id, "--reason", "Wrong question.")

    assert lab.json("run", study, status=1)["id"] == id
    fresh = lab.json("run", study, "--new")["id"]
    assert fresh != id and lab.json("status", cwd=study)["id"] == fresh


def test_full_auto_runs_only_a_registered_fixture_and_stops_at_release(lab):
    study = lab.study(mode="full-auto")
    assert "error[FIXTURE_REQUIRED]" in lab.refusal("run", study)

    lab.scholar("fixture", "register", study)
    status = lab.json("run", study)

    assert [gate["kind"] for gate in status["gates"]] == ["release"]
    approvals = lab.events(status["id"], "GateApproved")
    assert [event["payload"]["basis"] for event in approvals] == ["full-auto policy"] * 3


def test_the_budget_gate_holds_the_jobs_until_the_pi_sets_a_new_limit(lab):
    study = lab.study("time.sleep(0.3)", {"parallel": 1}, budget={"job_hours": 0.2 / 3600})
    status = lab.json("run", study, "--approve")
    assert (status["state"], len(study.starts)) == ("BLOCKED_GATE", 1)

    lab.scholar("gate", "approve", status["gates"][0]["id"], "--job-hours", "1")

    status = lab.settled(status["id"])
    assert (status["state"], status["spend"]["job_hours_limit"]) == ("RELEASE_READY", 1)
