import uuid

import pytest

from domain import commands as c
from domain.decide import PROJECTS
from domain.people import SYSTEM
from outbox.record import Record
from outbox.sqlite import Sqlite
from tests.domain.stories import PI, Story


class StoredStory(Story):
    """A story whose commands go through the real store."""

    def __init__(self, record, id="study"):
        super().__init__()
        self.record, self.id = record, id
        self.project = record.load(PROJECTS, id).state

    def do(self, command, actor=None, command_id=None, **options):
        actor = actor or (SYSTEM if isinstance(command, c.Report) else PI)
        command_id = command_id or uuid.uuid4().hex
        revision = self.record.commit(
            PROJECTS, self.id, command, actor=actor, command_id=command_id, **options
        )
        self.project = self.record.load(PROJECTS, self.id).state
        self.events = range(revision)
        return revision


@pytest.fixture
def path(tmp_path):
    return tmp_path / "record of 记录?.sqlite"


@pytest.fixture
def record(path):
    database = Sqlite(path)
    yield Record(database)
    database.close()


@pytest.fixture
def story(record):
    return StoredStory(record)
