import gzip
import itertools
import shutil
import threading

import pytest

from activities.installation.installation import Installation
from activities.portable.home import Home
from activities.settings.stores import StoreSettings
from activities.settings.work import WorkSettings
from domain.core.errors import Code
from outbox.dumps import dump
from outbox.views import list_projects
from tests.domain.stories import refused, submission
from tests.outbox.conftest import StoredStory
from tests.servers.stores import PASSWORD
from workers.backups import back_up, restore


def installed(root, **store):
    root.mkdir(exist_ok=True)
    return Installation(Home(root), WorkSettings(store=StoreSettings(**store)))


def log_of(installation):
    entries = dump(installation.record.database, installation.record.head())
    return [entry.hash for entry in entries if entry.type != "KeyDeclared"]


@pytest.fixture
def source(tmp_path):
    source = installed(tmp_path / "source")
    StoredStory(source.record).submit()
    source.blobs.put(source.key.public_key().public_bytes_raw())
    (source.home.blobs / "00").mkdir(exist_ok=True)
    (source.home.blobs / "00" / ".DS_Store").touch()
    source.keep_secrets("study", {"HF_TOKEN": "x"})
    return source


def test_a_backup_among_writers_is_whole_and_moves_to_postgres(
    source, postgres, tmp_path, monkeypatch
):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    done, folder, shared = threading.Event(), tmp_path / "a backup", tmp_path / "shared"

    def write():
        for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            corpus = source.blobs.put(b"%d" % number)
            StoredStory(source.record, f"s{number}").submit(submission().but(corpus=corpus))

    writer = threading.Thread(target=write)
    writer.start()
    try:
        first = back_up(source, folder)
        while (last := back_up(source, folder)).events < first.events + 20:
            assert last.blobs >= first.blobs
    finally:
        done.set()
        writer.join()

    shared.mkdir()
    target = installed(tmp_path / "target", database=postgres.new_database(), blobs=str(shared))
    assert restore(target, folder).events == last.events
    assert log_of(target) == log_of(source)[: last.events]
    for row in list_projects(target.record.database)[1:]:
        assert target.blobs.read(target.project(row.id).study.corpus) == row.id[1:].encode()
    assert target.home.signing_key.read_bytes() == source.home.signing_key.read_bytes()
    assert target.secrets("study", ["HF_TOKEN"]) == {"HF_TOKEN": "x"}
    assert StoredStory(target.record).decide() > source.record.revisions("project")["project/study"]

    stranger = installed(tmp_path / "other", **target.settings.store.model_dump(exclude_none=True))
    assert "another signing key" in refused(Code.INVALID_SETTINGS, stranger.declare_key)
    assert not stranger.home.signing_key.exists()
    assert stranger.key and not stranger.holds_key and target.holds_key
    refused(Code.INVALID_SETTINGS, stranger.declare_key)


def rewrite(change):
    def spoil(folder):
        lines = gzip.decompress((folder / "record.gz").read_bytes())
        (folder / "record.gz").write_bytes(gzip.compress(change(lines)))

    return spoil


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda folder: (folder / "record.gz").unlink(), Code.FILE_MISSING),
        (
            lambda f: (f / "record.gz").write_bytes((f / "record.gz").read_bytes()[:-9]),
            Code.RECORD_CORRUPT,
        ),
        (rewrite(lambda lines: lines.replace(b'"time":"2', b'"time":"1', 1)), Code.RECORD_CORRUPT),
        (rewrite(lambda lines: b'{"record_schema":"99","more":1}\n'), Code.RECORD_TOO_NEW),
        (lambda folder: next(folder.glob("blobs/*/*")).write_text("x"), Code.RECORD_CORRUPT),
        (lambda folder: shutil.rmtree(folder / "blobs"), Code.RECORD_CORRUPT),
        (lambda folder: shutil.rmtree(folder / "keys"), Code.RECORD_CORRUPT),
    ],
)
def test_a_damaged_backup_restores_nothing(source, tmp_path, spoil, code):
    target = installed(tmp_path / "target")
    for name in ("spoilt", "whole"):
        back_up(source, tmp_path / name)
    spoil(tmp_path / "spoilt")

    refused(code, restore, target, tmp_path / "spoilt")
    assert target.record.head() == 0
    restore(target, tmp_path / "whole")
    assert log_of(target) == log_of(source)


def test_neither_a_record_nor_a_backup_nor_other_files_are_overwritten(source, tmp_path):
    folder, fork = tmp_path / "backup", installed(tmp_path / "fork")
    back_up(source, folder)
    restore(fork, folder)
    StoredStory(source.record).decide()
    assert back_up(source, folder).bytes_copied == 0
    kept = (folder / "record.gz").read_bytes()

    assert "not empty" in refused(Code.CONFLICT, restore, fork, folder)
    assert "events that this record lacks" in refused(Code.CONFLICT, back_up, fork, folder)
    assert "other files" in refused(Code.INVALID_REQUEST, back_up, source, fork.home.root)
    assert (folder / "record.gz").read_bytes() == kept
