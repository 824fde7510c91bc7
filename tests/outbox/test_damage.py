"""Stored bytes change behind the store's back, and no reader is given a wrong answer."""

import io
import random
import shutil

import pytest

from domain.core.errors import Code, ScholarError
from domain.process import commands as c
from domain.process.decide import PROJECTS
from outbox import dumps, views
from outbox.blobs import Blobs
from outbox.heads import Heads
from outbox.record import Record
from outbox.sqlite import Sqlite
from tests.domain.stories import refused
from tests.outbox.conftest import StoredStory


def execute(record, statement):
    with record.database.writing("test") as connection:
        assert connection.exec_driver_sql(statement).rowcount


def test_no_way_of_reading_a_blob_hands_out_a_changed_byte(tmp_path):
    blobs = Blobs(tmp_path / "blobs")
    stored = blobs.put(b"effect = 0.0")
    next(tmp_path.rglob(stored.sha256)).write_bytes(b"effect = 0.9")

    assert not blobs.has(stored)
    refused(Code.RECORD_CORRUPT, blobs.open, stored)
    refused(Code.RECORD_CORRUPT, blobs.copy_to, stored, tmp_path / "train.py")
    assert not (tmp_path / "train.py").exists()

    assert blobs.put(b"effect = 0.0") == stored
    assert blobs.read(stored) == b"effect = 0.0"


def test_a_blob_is_mended_by_the_one_copy_that_has_its_hash(tmp_path):
    blobs = Blobs(tmp_path, lambda _: [io.BytesIO(b"edited since"), io.BytesIO(b"abc")])
    stored = blobs.put(b"abc")
    next(tmp_path.rglob(stored.sha256)).write_bytes(b"ab")

    assert blobs.read(stored) == b"abc"
    assert [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()] == [b"abc"]


def test_a_changed_event_stops_readers_a_persons_command_and_a_dump(story, record, connect):
    story.submit()
    execute(record, "UPDATE events SET time = '2020-01-01T00:00:00Z' WHERE revision = 2")

    assert "event 2 does not" in refused(Code.RECORD_CORRUPT, connect().load, PROJECTS, "study")
    refused(Code.RECORD_CORRUPT, record.entries, "project/study")
    refused(Code.RECORD_CORRUPT, story.do, c.StopProject())
    refused(Code.RECORD_CORRUPT, list, dumps.dump(record.database, record.head()))


def test_the_loss_of_a_streams_last_event_is_noticed(connect, tmp_path):
    def opened():
        return Record(connect().database, Heads(tmp_path / "heads"))

    StoredStory(record := opened()).submit()
    execute(record, f"DELETE FROM events WHERE position = {record.head()}")

    assert "it had" in refused(Code.RECORD_CORRUPT, opened().load, PROJECTS, "study")


def test_a_changed_projection_is_rebuilt_from_the_log(story, record):
    story.submit()
    before = views.list_projects(record.database)

    for damage in ("UPDATE projects SET name = 'another'", "DELETE FROM projects"):
        execute(record, damage)
        assert views.list_projects(record.database) == before


@pytest.mark.parametrize("seed", range(3))
def test_any_changed_byte_of_the_file_gives_the_right_state_or_a_refusal(tmp_path, seed):
    heads, path = Heads(tmp_path / "heads"), tmp_path / "record.sqlite"
    story = StoredStory(Record(database := Sqlite(path), heads))
    story.submit(approve=True)
    database.close()
    whole, chance, refusals = path.read_bytes(), random.Random(seed), 0

    for place in chance.sample([at for at, byte in enumerate(whole) if byte], 40):
        (folder := tmp_path / "copy").mkdir()
        changed = bytearray(whole)
        changed[place] ^= 1 << chance.randrange(8)
        (folder / path.name).write_bytes(changed)
        try:
            record = Record(database := Sqlite(folder / path.name), heads)
            assert record.load(PROJECTS, "study").state == story.project
        except ScholarError as error:
            assert error.code in (Code.RECORD_CORRUPT, Code.RECORD_TOO_NEW)
            refusals += 1
        database.close()
        shutil.rmtree(folder)
    assert refusals
