import threading
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from domain.core.errors import Code, ScholarError
from domain.core.log import first_break
from domain.process import commands as c
from domain.process.decide import PROJECTS
from outbox.database import SCHEMA_VERSION
from outbox.postgres import Postgres
from outbox.record import entries_after
from outbox.rows import row_of
from outbox.sqlite import Sqlite
from outbox.tables import events, metadata
from tests.domain.stories import experiment, refused, submission
from tests.outbox.conftest import StoredStory, only
from tests.servers.daemons import free_port
from tests.servers.stores import PASSWORD

SUBMIT = c.SubmitStudy(study=submission())


def test_a_stream_reads_back_the_same_in_another_process(story, connect):
    story.submit(approve=True)
    story.work(lambda spec: {"accuracy": 1.0, "flops": 3.1e19})

    other = connect()
    assert other.load(PROJECTS, "study").state == story.project
    assert first_break(other.entries("project/study")) is None


@only("sqlite")
@pytest.mark.parametrize(
    ("tamper", "said"),
    [
        (
            lambda log: [log[0], log[1].but(time="2020"), *log[2:]],
            "event 2 (StudySubmitted) does not match",
        ),
        (lambda log: [log[0], *log[2:]], "event 2 is missing"),
        (
            lambda log: [
                (first := log[0].but(time="2020")).but(hash=first.computed_hash()),
                *log[1:],
            ],
            "event 2 (StudySubmitted) does not follow",
        ),
    ],
)
def test_the_chain_shows_where_it_was_changed(story, record, tamper, said):
    story.submit()

    assert said in first_break(tamper(record.entries("project/study")))


def test_the_same_command_id_returns_the_first_result_even_once_expired(story, record):
    first = story.do(SUBMIT, command_id="one")
    story.decide()
    head = record.head()

    assert story.do(SUBMIT, command_id="one", expires_at=datetime.min.replace(tzinfo=UTC)) == first
    assert record.head() == head


def test_a_refusal_writes_nothing(story, record):
    revision = story.do(SUBMIT, command_id="one")
    past = datetime(2020, 1, 1, tzinfo=UTC)

    refused(Code.CONFLICT, story.do, c.StopProject(), command_id="one")
    refused(Code.CONFLICT, story.do, c.StopProject(), expected_revision=revision - 1)
    refused(Code.SIGNATURE_EXPIRED, story.do, c.StopProject(), expires_at=past)
    refused(Code.WRONG_STATE, story.do, c.Retry())
    assert record.head() == revision


def test_of_racing_decisions_through_separate_connections_one_wins(story, connect):
    story.submit()
    rivals = [StoredStory(connect()) for _ in range(8)]

    def attempt(rival):
        try:
            return rival.decide("revise", reason="Mine.")
        except ScholarError as error:
            return error.code

    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(attempt, rivals))
    assert outcomes.count(Code.GATE_DECIDED) == 7
    assert first_break(story.record.entries("project/study")) is None


def test_a_reader_misses_no_event_of_writers_that_would_commit_out_of_order(record, connect):
    """One writer stalls between its insert and its commit, while another starts."""
    slow, quick = StoredStory(connect(), "slow"), StoredStory(connect(), "quick")
    stalled, go, seen, cursor = threading.Event(), threading.Event(), [], 0
    sa.event.listen(slow.record.database.engine, "commit", lambda _: (stalled.set(), go.wait()))

    def read():
        nonlocal cursor
        with record.database.reading() as connection:
            entries, cursor = entries_after(connection, cursor, 100, "")
        seen.extend(entry.stream for entry in entries)

    with ThreadPoolExecutor(2) as pool:
        writers = [pool.submit(slow.submit)]
        assert stalled.wait(60)
        writers.append(pool.submit(quick.submit))
        wait(writers, timeout=0.5, return_when=FIRST_COMPLETED)  # Its chance to overtake.
        read()
        go.set()
    read()
    assert Counter(seen) == {f"project/{s.id}": len(s.events) for s in (slow, quick)}


def test_any_text_is_kept_and_streams_are_found_by_their_kind(record, connect):
    words = "Why\\u0000 \N{SNOWMAN} 为什么 %s :x '; --"
    for id in ("a", "-b", "Z", "0"):
        StoredStory(record, id).submit(submission(brief={"problem": words}))

    assert connect().load(PROJECTS, "a").state.study.brief.problem == words
    assert record.revisions("project").keys() == {f"project/{id}" for id in ("a", "-b", "Z", "0")}
    assert record.revisions("projec") == {}


@only("postgres")
def test_a_paused_writer_is_rolled_back_and_holds_up_nobody(story, connect):
    paused = connect(silence=0.2).database
    with pytest.raises(ScholarError, match="STORE_UNREACHABLE"), paused.writing("x") as connection:
        paused.queue_to_append(connection)
        assert story.submit() > 0


@pytest.mark.parametrize("query", ["sslmod=require", "port=x", "options=-csearch_path=none"])
def test_a_mistyped_option_of_the_database_is_named(postgres, monkeypatch, query):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    url = f"{postgres.url('postgres')}?{query}"

    assert "`store.database` cannot be used" in refused(Code.INVALID_SETTINGS, Postgres, url)


def test_a_database_that_is_away_or_turns_us_away_is_named(postgres, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "wrong")
    said = refused(Code.STORE_UNREACHABLE, Postgres, postgres.url("postgres"))
    assert "password authentication failed" in said and "wrong" not in said
    nowhere = f"postgresql://scholar@127.0.0.1:{free_port()}/lab"
    assert "lab on 127.0.0.1" in refused(Code.STORE_UNREACHABLE, Postgres, nowhere)


@only("sqlite")
def test_a_commit_does_no_more_database_work_in_a_long_stream(record):
    story, steps = StoredStory(record), []
    story.submit(submission(experiment=experiment(seeds=200)), approve=True)
    story.finish_step()
    story.finish_step()
    with record.database.reading() as connection:
        connection.connection.driver_connection.set_progress_handler(lambda: steps.append(1), 1)

    def cost_of_one_job():
        steps.clear()
        story.start(job := story.startable()[0])
        story.succeed(job)
        return len(steps)

    costs = [cost_of_one_job() for _ in range(150)]
    assert 0 < costs[-1] <= costs[1]


def test_the_migrations_make_the_tables_that_the_code_reads(record):
    config = Config()
    config.set_main_option("script_location", "outbox:migrations")

    assert ScriptDirectory.from_config(config).get_current_head() == SCHEMA_VERSION
    with record.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


@only("sqlite")
def test_a_commit_is_on_disk(record):
    with record.database.reading() as connection:
        assert connection.scalar(sa.text("PRAGMA journal_mode")) == "wal"
        assert connection.scalar(sa.text("PRAGMA synchronous")) == 2


def test_a_record_from_a_newer_version_is_refused_untouched(story, connect):
    story.submit()
    last = story.record.entries("project/study")[-1]
    newer = last.but(revision=last.revision + 1, previous=last.hash, schema_version=99)
    with story.record.database.writing("test") as connection:
        connection.execute(events.insert(), row_of(newer.but(hash=newer.computed_hash())))
    refused(Code.RECORD_TOO_NEW, connect().load, PROJECTS, "study")

    with story.record.database.writing("test") as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '99'")
    refused(Code.RECORD_TOO_NEW, connect)
    with story.record.database.reading() as connection:
        assert connection.scalar(sa.text("SELECT version_num FROM alembic_version")) == "99"


def test_a_damaged_file_is_named(path):
    path.write_bytes(b"not a database" * 100)

    refused(Code.RECORD_CORRUPT, Sqlite, path)


@only("sqlite")
def test_a_full_database_refuses_the_commit_and_takes_it_once_there_is_room(story, record):
    story.submit()
    head, large = record.head(), submission(brief={"problem": "Why? " * 20_000})
    with record.database.reading() as connection:
        connection.exec_driver_sql("PRAGMA max_page_count = 1")

    refused(Code.DISK_FULL, story.submit, large)
    assert record.head() == head

    with record.database.reading() as connection:
        connection.exec_driver_sql("PRAGMA max_page_count = 100000")
    assert story.submit(large) > head
