"""A careless study, from its folder to its bundle, on a real stack."""

import io
import os
import signal
import zipfile

from tests.activities.files.credentials import keys as k
from tests.activities.study.test_imports import lay
from tests.lab import eventually

FILES = {
    "id_rsa": k.PRIVATE,
    "conf/secrets.yaml": f"hub: {k.PLAIN}",
    "more/notes.txt": k.GITHUB,
    "data/.env": f"DB_PASSWORD={k.PASSWORD}\nHF_TOKEN={k.HUB}\nEPOCHS=25\n",
    "data/table.csv": "1,2\n",
}
KEYS = [k.PRIVATE.splitlines()[3], k.PLAIN, k.GITHUB, k.PASSWORD, k.HUB]
BODY = """
print(*(line.partition("=")[2] for line in open("data/.env").read().split()), flush=True)
if (arm, seed) == ("shifted", 1) and (desk / "stall").exists():
    (desk / "pid").write_text(f"{os.getppid()} {os.getpid()}")
    hold("stall")
"""
PRINTED = f"<credential>* {'<credential>'.ljust(len(k.HUB), '*')} 25\n".encode()


def leaks(contents):
    return [name for name, content in contents.items() if any(x.encode() in content for x in KEYS)]


def shown(lab, id):
    return {detail["label"]: detail["lines"] for detail in lab.get(f"gates/{id}")["details"]}


def test_no_credential_is_stored_or_published_though_attempts_are_lost_and_cancelled(lab):
    study = lab.study(BODY, {"seeds": [1, 2], "runner": "process", "data": ["data", "more"]})
    lay(study.folder, FILES)
    (study.desk / "stall").touch()
    id, pid = lab.submit(study, approve=False), study.desk / "pid"
    lab.decide(id)
    lab.decide(id)
    lab.settled(id)
    assert shown(lab, id)["Credentials"][1:] == [
        "conf/secrets.yaml: a file of credentials",
        "id_rsa: a file of credentials",
    ]
    lab.decide(id)

    pids = eventually(lambda: pid.exists() and pid.read_text())
    pid.unlink()
    for process in pids.split():  # The job with its supervisor, as when a machine loses power.
        os.kill(int(process), signal.SIGKILL)
    eventually(pid.exists)
    [job] = [job["id"] for job in lab.get(f"projects/{id}/jobs") if "shifted-1" in job["id"]]
    assert lab.request("GET", f"projects/{id}/jobs/{job}/log").content == PRINTED
    stop = {"type": "StopProject", "reason": f"{k.OPENAI} has expired."}
    refused = lab.request("POST", f"projects/{id}/commands", json=stop).json()["error"]
    assert refused["code"] == "CREDENTIAL_FOUND" and k.OPENAI not in refused["message"]
    lab.post(f"projects/{id}/commands", type="CancelJob", job=job)
    lab.settled(id)
    (study.desk / "stall").unlink()
    lab.post(f"projects/{id}/commands", type="Retry")
    assert lab.settled(id)["state"] == "RELEASE_READY"

    stored = {p.name: p.read_bytes() for p in lab.home.blobs.rglob("*") if p.is_file()}
    [lost] = lab.events(id, "AttemptLost")
    assert lost["payload"]["log"]["size"] == len(PRINTED) and not leaks(stored)
    packed = lab.request("GET", f"projects/{id}/bundle").content
    with zipfile.ZipFile(io.BytesIO(packed)) as bundle:
        published = {name: bundle.read(name) for name in bundle.namelist()}
    assert not leaks(published) and PRINTED in published.values()

    gate = shown(lab, id)
    assert f"Unpacked: {len(published)} files" in gate["Publishes"][0]
    assert "code/1/: train.py" in gate["Its code"]
    assert [line.partition(":")[0] for line in gate["Left out"][1:]] == [
        "conf/secrets.yaml",
        "id_rsa",
        "more",
    ]
