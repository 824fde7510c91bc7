import uuid
from functools import partial

import pytest

from domain.core.people import SYSTEM
from domain.process import commands as c
from domain.process.decide import PROJECTS
from outbox.postgres import Postgres
from outbox.record import Record
from outbox.sqlite import Sqlite
from tests.domain.stories import PI, Story
from tests.servers.stores import PASSWORD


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


@pytest.fixture(params=["sqlite", "postgres"])
def connect(request, path, monkeypatch):
    """Opens one store anew at each call, as another process would."""
    opened = []
    if request.param == "postgres":
        monkeypatch.setenv("PGPASSWORD", PASSWORD)
        open_one = partial(Postgres, request.getfixturevalue("postgres").new_database())
    else:
        open_one = partial(Sqlite, path)

    def connect(**options):
        opened.append(database := open_one(**options))
        return Record(database)

    yield connect
    for database in opened:
        database.close()


def only(store):
    return pytest.mark.parametrize("connect", [store], indirect=True)


@pytest.fixture
def record(connect):
    return connect()


@pytest.fixture
def story(record):
    return StoredStory(record)
