"""What can and cannot be done to a project from Temporal's own command line."""

import json

from tests.lab import eventually


def signal(lab, id, *input):
    arguments = [word for text in input for word in ("--input", text)]
    lab.temporal("workflow", "signal", "-w", f"project/{id}", "--name", "decide_gate", *arguments)


def details(lab, id):
    shown = lab.temporal("workflow", "metadata", "-w", f"project/{id}", "-o", "json")
    return json.loads(shown)["queryResult"][0].get("currentDetails", "")


def test_a_signed_signal_decides_a_gate_and_no_other_changes_anything(lab):
    id, other = (lab.submit(lab.study(), approve=False) for _ in range(2))
    gate = f"{id}-scope-1"
    signed = lab.scholar("gate", "sign", gate, "--decision", "approve").stdout
    altered = json.loads(signed)
    altered["body"]["command"] |= {"decision": "reject", "reason": "Forged."}
    revision = lab.get(f"projects/{id}")["revision"]

    signal(lab, id, json.dumps({"gate": gate, "decision": "approve"}))
    eventually(lambda: "is not signed" in details(lab, id))
    half_a_pair = signed.replace('"DecideGate"', r'"\ud83d"')
    for nonsense in ([], ['"approve"'], ["1", "2"], ["[1e400]"], [half_a_pair]):
        signal(lab, id, *nonsense)
    signal(lab, id, json.dumps(altered))
    eventually(lambda: "was altered" in details(lab, id))
    signal(lab, other, signed)
    eventually(lambda: "another project" in details(lab, other))
    assert lab.get(f"projects/{id}")["revision"] == revision
    assert "BAD_SIGNATURE" in (lab.home.logs / "worker.log").read_text()
    runs = lab.temporal("workflow", "list", "-q", f"ScholarProject = '{id}'", "-o", "json")
    assert [run["status"] for run in json.loads(runs)] == ["WORKFLOW_EXECUTION_STATUS_RUNNING"]

    signal(lab, id, signed)
    signal(lab, id, signed)
    eventually(lambda: f"{id}-idea-1" in details(lab, id))
    [approval] = lab.events(id, "GateApproved")
    assert (approval["payload"]["gate"], approval["actor"]["name"]) == (gate, "owner")


def test_a_signature_counts_only_while_its_signer_is_pi(lab):
    id = lab.submit(lab.study(), approve=False)
    token = lab.post("tokens", person="grace")["token"]
    lab.post(f"projects/{id}/commands", type="AssignMember", person="grace", role="pi")
    route = f"gates/{id}-scope-1/signature"
    signed = lab.request("POST", route, token, json={"decision": "approve"}).text
    lab.post(f"projects/{id}/commands", type="AssignMember", person="grace", role="viewer")

    signal(lab, id, signed)

    eventually(lambda: "you are grace (viewer)" in details(lab, id))
    assert lab.get(f"projects/{id}")["state"] == "DRAFT"


def test_the_ui_can_tell_what_a_project_waits_for(lab):
    id = lab.submit(lab.study(name="A [link](http://example.test) <b>"), approve=False)
    query = f"ScholarProject = '{id}' AND ScholarGate = 'scope' AND ScholarState = 'DRAFT'"

    eventually(lambda: f"project/{id}" in lab.temporal("workflow", "list", "--query", query))
    assert f"scholar gate approve {id}-scope-1" in details(lab, id)
    assert r"A \[link\](http\://example.test) \<b\>" in details(lab, id)


def test_a_workflow_started_by_hand_runs_nothing_that_the_log_has_not_queued(lab):
    study = lab.study()
    id = lab.submit(study, approve=False)

    def execute(type, **input):
        options = ["--type", type, "--task-queue", "scholar", "--input", json.dumps(input)]
        return lab.temporal("workflow", "execute", *options)

    assert "no such job" in execute("Job", project=id, job="baseline-1")
    assert "no such project" in execute("Project", project="made-up")
    assert study.starts == []


def test_an_ended_project_has_no_workflow_and_still_answers(lab):
    id = lab.submit(lab.study(), approve=False)
    lab.decide(id, "reject", reason="Out of scope.")
    assert "STOPPED" in lab.temporal("workflow", "result", "-w", f"project/{id}")

    assert "error[GATE_DECIDED]" in lab.refusal("gate", "approve", f"{id}-scope-1")
    assert lab.json("archive", id)["state"] == "ARCHIVED"
    assert lab.json("archive", id, "--undo")["state"] == "STOPPED"
