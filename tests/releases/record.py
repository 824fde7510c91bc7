"""Stores what this version writes, for later ones: `python -m tests.releases.record NAME`.

It runs in a lab. One study goes through a pilot, every gate, a Signal, a failure, an amendment and
a release. Agents build another, which is left with jobs running. So the record holds most kinds of
event.
"""

import json
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.cluster import Cluster
from tests.lab import eventually
from tests.repositories import FIRST_PATCH, MEND, repository
from tests.servers.casts.engineering import edit, engineer, hand_in
from tests.servers.stores import PostgresServer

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


def leave_work_in_flight(lab):
    waits = edit("train.py", "while (desk", "while (desk / 'hold').exists() or (desk")
    lab.play(Change=engineer(FIRST_PATCH + MEND + waits, hand_in()))
    run = lab.post("harness/runs", task="Average the readings.", k=1)["id"]
    eventually(lambda: lab.get(f"harness/runs/{run}")["status"] == "succeeded")
    study = repository(lab, {"rounds": 1}, idea=None)
    lab.scholar("check", "run", cwd=study.folder)
    id = lab.submit(study)
    lab.decide(id)
    lab.settled(id)
    (study.desk / "hold").touch()
    lab.decide(id)
    eventually(lambda: lab.get(f"projects/{id}")["jobs"]["running"] == 4)
    return id


def store(lab, id, in_flight, folder):
    folder.mkdir(parents=True)
    status = lab.json("status", id)
    shutil.copy(status["bundle"], folder / "bundle.zip")
    expected = {key: status[key] for key in ("id", "name", "state", "revision", "jobs")}
    expected["claims"] = lab.json("claims", id)
    status = lab.get(f"projects/{in_flight}")
    expected["in_flight"] = {key: status[key] for key in ("id", "jobs", "spend")}
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")

    # With the backup's blobs and throwaway keys, `record.sql` is a whole local home.
    backup, local = lab.root / "backup", lab.root / "local"
    lab.scholar("backup", backup)
    lab.scholar("restore", backup, env={"SCHOLAR_HOME": str(local)})
    shutil.make_archive(folder / "backup", "zip", backup)
    with closing(sqlite3.connect(local / "record.sqlite")) as record:
        (folder / "record.sql").write_text("\n".join(record.iterdump()) + "\n", encoding="utf-8")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as root,
        PostgresServer() as postgres,
        Cluster(Path(root), postgres) as lab,
    ):
        lab.serve()
        lab.join("head", host__queues="[]")
        lab.join("runner", runner=True)
        lab.scholar("host", "admit", eventually(lambda: lab.hosts().get("runner"))["id"])
        released = live_a_project(lab)
        store(lab, released, leave_work_in_flight(lab), Path(__file__).parent / sys.argv[1])
