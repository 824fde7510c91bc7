"""Stores what this version writes, for later ones: `python -m tests.releases.record NAME`.

The study goes through a pilot, every gate, a Signal, a failure, an amendment and a release, so that
the record holds most kinds of event and the histories take most branches.
"""

import json
import shutil
import socket
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.lab import Lab, eventually

MUST_FAIL_ONCE = """
if (arm, seed) == ("shifted", 2) and not (checkpoint / "failed").exists():
    (checkpoint / "failed").touch()
    sys.exit(3)
"""


def live_a_project(lab):
    study = lab.study(MUST_FAIL_ONCE, {"seeds": 2}, release={"rerun": "one"})
    id = lab.json("pilot", study, "--seeds", "1")["project"]
    lab.submit(study, approve=False)
    signed = lab.scholar("gate", "sign", id, "--decision", "approve").stdout
    for message in ("{}", signed):
        lab.temporal(
            "workflow", "signal", "-w", f"project/{id}", "--name", "decide_gate", "-i", message
        )
    eventually(lambda: lab.get(f"projects/{id}")["state"] == "IDEATING")
    lab.decide(id, "revise", reason="Say by how much.")
    study.edit(idea={"hypothesis": "Shifted copies raise accuracy by a tenth."})
    assert lab.settled(lab.submit(study))["error"]
    lab.scholar("retry", id)
    lab.settled(id)
    study.edit({"arms": {"baseline": ["0"], "shifted": ["1"], "blurred": ["2"]}})
    lab.finish(study, amend=True, reason="A reviewer asked.")
    assert lab.decide(id)["state"] == "RELEASED"
    lab.temporal("workflow", "result", "-w", f"project/{id}")
    return id


def store(lab, id, folder):
    (folder / "histories").mkdir(parents=True)
    status = lab.json("status", id)
    shutil.copy(status["bundle"], folder / "bundle.zip")
    expected = {key: status[key] for key in ("id", "name", "state", "revision", "jobs")}
    expected["claims"] = lab.json("claims", id)
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    with closing(sqlite3.connect(lab.home.record)) as record:
        (folder / "record.sql").write_text("\n".join(record.iterdump()) + "\n", encoding="utf-8")

    runs = json.loads(lab.temporal("workflow", "list", "-o", "json"))
    kept = [r["execution"] for r in runs if r["type"]["name"] == "Project"]
    kept += [r["execution"] for r in runs if r["type"]["name"] == "Job"][:2]
    for number, run in enumerate(kept, start=1):
        history = lab.temporal(
            "workflow", "show", "-w", run["workflowId"], "-r", run["runId"], "-o", "json"
        )
        compact = json.dumps(json.loads(history), separators=(",", ":"))
        name = f"{run['workflowId'].split('/')[0]}-{number}.json"
        (folder / "histories" / name).write_text(
            compact.replace(f"@{socket.gethostname()}", "@host")
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root, Lab(Path(root)) as lab:
        lab.configure(workflows={"history_length": 200})
        store(lab, live_a_project(lab), Path(__file__).parent / sys.argv[1])
