"""A home is damaged on disk. Commands refuse or mend, `doctor` finds it, and `restore` ends it."""

import json
import shutil
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from typer.testing import CliRunner

from activities.installation.installation import Installation
from activities.portable.home import Home
from activities.portable.slurm.store import ClusterBlobStore, MissingBlobs
from activities.settings.work import WorkSettings
from domain.core.errors import Code
from domain.core.values import Blob, Tree
from outbox.views import list_every_project
from scholar.api.downloads import integrity_headers
from scholar.cli.main import app
from tests.domain.stories import refused
from tests.lab import Lab
from workers.checkup import _blobs, _check, _record
from workers.settings import Settings

RELEASES = Path(__file__).parents[1] / "releases"


class Copy:
    """A copy of a home with one finished study, which a test may damage."""

    def __init__(self, original, root):
        self.home, self.id, self.backup = Home(root), original.id, original.root / "backup"
        self.bundle = original.root / "bundle.zip"
        shutil.copytree(original.home.root, root, ignore=shutil.ignore_patterns(*self.LEFT))
        self.project = self.opened(lambda it: it.project(self.id))

    LEFT = ("run", "temporal", "jobs", "papers", "cache")

    def opened(self, use):
        installation = Installation(self.home, WorkSettings())
        with closing(installation.record.database):
            return use(installation)

    def listed(self):
        return self.opened(
            lambda it: [it.project(row.id) for row in list_every_project(it.record, "owner")]
        )

    def path_of(self, blob):
        return next(self.home.blobs.rglob(blob.sha256))

    def execute(self, statement):
        with closing(sqlite3.connect(self.home.record)) as database, database:
            assert database.execute(statement).rowcount

    def findings(self):
        return findings(self.home)

    def restore(self, *arguments):
        """What the command printed, or the message of its refusal."""
        words, env = (
            ["restore", "--json", *map(str, arguments)],
            {"SCHOLAR_HOME": str(self.home.root)},
        )
        ran = CliRunner().invoke(app, words, env=env)
        return ran.exception.message if ran.exception else json.loads(ran.stdout)


def findings(home):
    """What `doctor` says of the record and the blobs, once it is seen to have changed no file."""

    def files():
        return {path: path.read_bytes() for path in home.root.rglob("*") if path.is_file()}

    before = files()
    checks = [_check("", lambda look=look: look(home, Settings())) for look in (_record, _blobs)]
    assert files() == before
    return " ".join(check.detail for check in checks if check.status == "failed")


def script_of(installation, project):
    tree = installation.blobs.read_value(project.contract.plan.code, Tree)
    return next(file.blob for file in tree.files if file.path == "train.py")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """The stored script is changed before the jobs start, and they still run the true one."""
    with Lab(tmp_path_factory.mktemp("original")) as lab:
        study = lab.study(experiment={"arms": {"baseline": ["0"], "shifted": ["0.0"]}})
        lab.settled(id := lab.submit(study, approve=False))
        true = (study.folder / "train.py").read_bytes()
        [stored] = [path for path in lab.home.blobs.glob("??/*") if path.read_bytes() == true]
        stored.write_bytes(true.replace(b"value = 0.7", b"value = 0.2"))
        while lab.settled(id)["state"] != "RELEASE_READY":
            lab.decide(id)

        assert all(job["values"]["accuracy"] > 0.6 for job in lab.get(f"projects/{id}/jobs"))
        lab.scholar("bundle", id, "--out", lab.root / "bundle.zip")
        lab.scholar("down")
        lab.scholar("backup", lab.root / "backup")
        lab.id = id
        yield lab


@pytest.fixture
def copy(original, tmp_path):
    return Copy(original, tmp_path / "home")


def change_a_digit(copy):
    effect, stored = b'"effect": ', copy.home.record.read_bytes()
    assert effect in stored
    copy.home.record.write_bytes(
        stored.replace(effect + b"0.", effect + b"1.").replace(b": -0.", b": -1.")
    )


def cut_in_half(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def before_notes_were_kept(damage):
    return lambda copy: (shutil.rmtree(copy.home.heads), damage(copy))


DAMAGE = {
    "a changed digit": change_a_digit,
    "an emptied file": lambda copy: copy.home.record.write_bytes(b""),
    "a deleted file": lambda copy: copy.home.record.unlink(),
    "a cut file": lambda copy: cut_in_half(copy.home.record),
    "no rows": lambda copy: copy.execute("DELETE FROM events"),
    "a lost end": lambda copy: copy.execute("DELETE FROM events WHERE revision > 9"),
    "a lost event": lambda copy: copy.execute("DELETE FROM events WHERE revision = 9"),
}
DAMAGE |= {
    f"{name}, in an older home": before_notes_were_kept(DAMAGE[name])
    for name in ("an emptied file", "no rows")
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_record_is_refused_found_and_restored(copy, damage):
    assert copy.findings() == ""
    DAMAGE[damage](copy)

    assert "RECORD_CORRUPT" in copy.findings()
    assert "scholar restore" in refused(Code.RECORD_CORRUPT, copy.listed)

    assert Path(copy.restore(copy.backup)["set_aside"]).is_dir()
    assert (copy.findings(), copy.listed()) == ("", [copy.project])


def test_a_command_names_an_emptied_record(copy, original):
    copy.home.record.write_bytes(b"")

    ran = original.scholar("list", status=1, env={"SCHOLAR_HOME": str(copy.home.root)})
    assert "RECORD_CORRUPT" in ran.stderr and "No projects" not in ran.stdout


def test_a_bundle_mends_an_event_and_keeps_the_later_ones(copy):
    change_a_digit(copy)

    assert "--accept-loss" in copy.restore()
    assert "RECORD_CORRUPT" in copy.findings()
    assert "this home's key" in copy.restore(RELEASES / "format-2/bundle.zip")
    assert copy.restore(copy.bundle)["lost_events"] == {}
    assert copy.listed() == [copy.project]


def test_with_no_copy_the_events_before_the_damage_can_be_kept(copy):
    copy.execute("UPDATE events SET time = '' WHERE revision = 9")

    assert list(copy.restore("--accept-loss")["lost_events"]) == [f"project/{copy.id}"]
    assert copy.opened(lambda it: len(it.record.entries(f"project/{copy.id}"))) == 8


def test_damaged_blobs_are_found_and_mended_or_named(copy):
    script = copy.opened(lambda it: script_of(it, copy.project))
    copy.path_of(script).unlink()
    cut_in_half(copy.path_of(copy.project.bundle.file))

    assert "train.py of" in copy.findings() and "the bundle of" in copy.findings()
    refused(Code.RECORD_CORRUPT, copy.opened, lambda it: it.blobs.open(copy.project.bundle.file))
    assert "the bundle of" in copy.restore()
    assert "train.py" not in copy.findings()
    assert copy.restore(copy.backup)["mended_blobs"] == 1
    assert (copy.findings(), copy.restore()["mended_blobs"]) == ("", 0)


def test_a_manifest_is_mended_from_the_projects_own_bundle(copy):
    manifest = next(iter(copy.project.jobs.values())).result.manifest
    whole = copy.path_of(manifest).read_bytes()
    cut_in_half(copy.path_of(manifest))

    assert copy.opened(lambda it: it.blobs.read(manifest)) == whole


@pytest.mark.parametrize("release", ["format-1", "format-2"])
def test_doctor_reads_an_older_record_without_migrating_it(release, tmp_path):
    with closing(sqlite3.connect(Home(tmp_path).record)) as stored:
        stored.executescript((RELEASES / release / "record.sql").read_text(encoding="utf-8"))

    assert "the record" not in findings(Home(tmp_path))


def test_a_bundle_that_is_cut_on_its_way_is_not_saved(original, tmp_path):
    whole = (original.root / "bundle.zip").read_bytes()
    blob = Blob(**ClusterBlobStore(str(tmp_path)).put(whole))

    class Cutting(BaseHTTPRequestHandler):
        def do_GET(self):
            is_lookup = "lookup" in self.path
            self.send_response(200)
            headers = {"Content-Type": "application/json"} if is_lookup else integrity_headers(blob)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b'{"project": "p"}' if is_lookup else whole[:-100])

    with HTTPServer(("127.0.0.1", 0), Cutting) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        env = {"SCHOLAR_URL": f"http://127.0.0.1:{server.server_port}", "SCHOLAR_TOKEN": "t"}
        try:
            ran = original.scholar("bundle", "p", "--out", tmp_path / "p.zip", status=1, env=env)
        finally:
            server.shutdown()

    assert "cut short" in ran.stderr and not list(tmp_path.glob("*p.zip*"))


def test_a_cluster_asks_again_for_a_blob_that_changed_there(tmp_path):
    store = ClusterBlobStore(str(tmp_path))
    script = store.put(b"effect = 0.0")
    next(tmp_path.rglob(script["sha256"])).write_bytes(b"effect = 0.9")

    refused(Code.RECORD_CORRUPT, store.copy_to, script, tmp_path / "train.py")
    with pytest.raises(MissingBlobs):
        store.require([script])
    assert store.read(store.put(b"effect = 0.0")) == b"effect = 0.0"
