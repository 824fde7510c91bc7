"""Three workers with a home each, on PostgreSQL and S3."""

import json
import zipfile

import pytest
from prometheus_client.parser import text_string_to_metric_families

from activities.installation.hosts import list_lab_hosts, set_admitted
from activities.installation.installation import Installation
from activities.portable.home import Home
from activities.settings.work import WorkSettings
from domain.core.people import OWNER, Actor
from tests.cluster import Cluster
from tests.domain.stories import approved
from tests.lab import eventually
from tests.servers.stores import PASSWORD
from workers.hosts import take_lease

# What starts while `hold` is there gives a value that must never count.
STALE = """
if (desk / "hold").exists():
    print("Holding.", flush=True)
    hold("hold")
    value = 99
"""
GPU_HOST = {"runner": True, "host__queues": '["gpu"]'}


@pytest.fixture
def cluster(tmp_path, postgres):
    models = {name: {"disabled": True} for name in ("default", "claude", "unpriced")}
    tables = {"host": {"lease": "4s"}, "jobs": {"at_once": 1}, "models": models}
    with Cluster(tmp_path, postgres, **tables) as cluster:
        cluster.serve()
        yield cluster


@pytest.fixture
def host(tmp_path, postgres, monkeypatch):
    """Opens a home of a lab, as a worker with those queues would."""
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    store = {"database": postgres.new_database(), "blobs": str(tmp_path)}

    def host(name, *queues):
        tables = {"store": store, "host": {"name": name, "queues": queues}}
        return Installation(Home(tmp_path / name), WorkSettings.model_validate(tables))

    return host


def test_a_host_is_as_its_workers_that_take_jobs_say(host):
    head = host("head", "default")
    take_lease(head, ["workflows", "relay"])
    assert list_lab_hosts(head) == []

    first, second = take_lease(head, ["activities"]), take_lease(host("head", "gpu"), ["jobs"])
    assert [view.standing for view in list_lab_hosts(head)] == ["trusted"]
    assert first.takes(None) and second.takes("gpu") and not first.takes("gpu")


def test_a_host_holds_its_jobs_until_it_is_dismissed_and_those_from_before_a_move(host):
    head, owner, story = host("head"), Actor(kind="person", name=OWNER), approved()
    own, other = take_lease(head, ["activities"]), take_lease(host("runner"), ["jobs"])
    story.start(id := story.startable()[0])
    moved = story.project.jobs[id]
    theirs = moved.but(host=other.id)

    assert not own.holds("study", moved)
    head.attempt_folder("study", id, 1).mkdir(parents=True)
    set_admitted(head, other.id, True, owner)
    assert own.holds("study", moved) and not other.holds("study", moved)
    assert other.holds("study", theirs) and not own.holds("study", theirs)

    set_admitted(head, other.id, False, owner)
    assert not other.holds("study", theirs) and other.is_lost(other.id)


def metrics(cluster):
    families = text_string_to_metric_families(cluster.request("GET", "metrics").text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_a_study_ends_though_one_host_dies_and_another_returns_with_a_stale_result(cluster):
    def jobs():
        return cluster.get(f"projects/{id}/jobs")

    def reason():
        return cluster.get(f"projects/{id}")["next_action"]["reason"]

    head = cluster.join("head")
    dying, sleeping = (cluster.join(name, **GPU_HOST) for name in ("dying", "sleeping"))
    study = cluster.study(STALE, {"seeds": 2, "queue": "gpu"})
    (study.desk / "hold").touch()
    id = cluster.submit(study)
    eventually(lambda: len(cluster.hosts()) == 3 and "no host takes the queue `gpu`" in reason())
    ids = {name: host["id"] for name, host in cluster.hosts().items()}
    cluster.scholar("host", "admit", ids["dying"])
    cluster.request("PUT", f"hosts/{ids['sleeping']}/admission").raise_for_status()

    eventually(lambda: len(study.starts) == 2)
    held = [job for job in jobs() if job["status"] == "running"]
    assert {job["host"] for job in held} == {ids["dying"], ids["sleeping"]}
    log = f"projects/{id}/jobs/{held[0]['id']}/log"
    eventually(lambda: "Holding." in cluster.request("GET", log).text)
    assert metrics(cluster)["scholar_jobs", "running"] == 2

    dying.kill()
    sleeping.process.suspend()
    (study.desk / "hold").unlink()
    eventually(lambda: len(cluster.events(id, "AttemptLost")) == 2)
    [stale] = eventually(lambda: list(cluster.root.glob("sleeping/jobs/*/*/*/output/metrics.json")))
    assert json.loads(stale.read_text()) == {"accuracy": 99}
    sleeping.process.resume()

    assert cluster.settled(id)["state"] == "RELEASE_READY"
    assert {job["host"] for job in jobs()} == {ids["sleeping"]}
    assert len(study.starts) == 6 and all(job["values"]["accuracy"] < 1 for job in jobs())
    assert cluster.get(f"projects/{id}/jobs/{held[0]['id']}/outputs")["on_host"] == ids["sleeping"]
    bundle = cluster.root / "bundle.zip"
    bundle.write_bytes(cluster.request("GET", f"projects/{id}/bundle").content)
    cluster.scholar("verify", bundle)
    with zipfile.ZipFile(bundle) as files:
        text = b"".join(map(files.read, files.namelist()))
    assert b'"endorsement"' in text and b"sleeping" not in text and PASSWORD.encode() not in text
    assert not (cluster.root / "sleeping" / "keys" / "installation.pem").exists()
    found = metrics(cluster)
    assert (found["scholar_jobs", "succeeded"], found["scholar_gates_waiting", "release"]) == (4, 1)
    assert found["scholar_host_silent_seconds", f"dying/{ids['dying']}"] > 3

    assert cluster.readiness().status_code == 200
    cluster.postgres.kill(family=True)
    try:
        assert cluster.readiness().json() == {"record": False, "blobs": True, "temporal": True}
        assert "STORE_UNREACHABLE" in cluster.scholar("status", id, status=1).stderr
    finally:
        cluster.postgres.start().ready()
    assert cluster.decide(id)["state"] == "RELEASED"
    head.process.terminate()
    assert head.process.wait(60) == 0
