import asyncio
import contextlib
import random

import pytest

from domain.core.errors import ScholarError
from outbox import tables
from outbox.projections import PROJECTIONS, Projection
from outbox.relay import Delivery, relay
from outbox.views import list_gates, list_projects
from outbox.watch import LogWatch
from tests.domain.process.test_any_order import STUDIES, any_move
from tests.outbox.conftest import StoredStory


def rows(record):
    with record.database.reading() as connection:
        return {p.name: sorted(connection.execute(p.table.select())) for p in PROJECTIONS}


def test_rebuilt_projections_equal_the_live_ones_and_agree_with_the_log(record):
    pick = random.Random(7)
    stories = [StoredStory(record, f"study-{number}") for number in range(6)]
    for story in stories:
        story.submit(pick.choice(STUDIES))
    for _ in range(300):
        with contextlib.suppress(ScholarError):
            any_move(pick.choice(stories), pick)
        pick.choice(PROJECTIONS).catch_up(record.database)
    for projection in PROJECTIONS:
        projection.catch_up(record.database)
    live = rows(record)

    for projection in PROJECTIONS:
        with record.database.writing("test") as connection:
            connection.execute(projection.table.update().values({projection.table.c[2]: "spoilt"}))
        projection.rebuild(record.database)

    assert rows(record) == live
    projects = [story.project for story in stories]
    assert [row[:3] for row in live["projects"]] == [(p.id, p.name, p.state) for p in projects]
    assert {(row.id, row.status) for row in live["gates"]} == {
        (gate.id, gate.status) for p in projects for gate in p.gates.values()
    }
    assert {row.id for row in list_projects(record.database, "bob")} == {
        p.id for p in projects if "bob" in p.members
    }
    assert set(list_gates(record.database, "ada", pending=True)) == {
        p.pending.id for p in projects if p.pending
    }


def test_lists_keep_the_order_of_the_log_whatever_the_clock_said(record):
    stories = [StoredStory(record, id) for id in ("b", "c", "a")]
    for story in stories:
        story.submit()
    assert len(list_projects(record.database)) == 3
    with record.database.writing("test") as connection:
        connection.execute(
            tables.projects.update().filter_by(id="a").values(created_at="2001-01-01")
        )

    assert [row.id for row in list_projects(record.database)] == ["b", "c", "a"]
    assert list(list_gates(record.database, "ada", pending=True).values()) == ["b", "c", "a"]


def test_a_projection_that_fails_halfway_moves_neither_rows_nor_cursor(story, record):
    story.submit()
    view = PROJECTIONS[0]

    def failing(connection, project, entry):
        view.apply(connection, project, entry)
        assert entry.revision < 3

    with pytest.raises(AssertionError):
        Projection(view.table, failing).catch_up(record.database)
    assert rows(record)["projects"] == []
    assert view.catch_up(record.database) == record.head()


async def test_a_failing_consumer_holds_up_no_other_and_then_misses_nothing(story, record):
    steady, shaky, mended = asyncio.Queue(), asyncio.Queue(), asyncio.Event()

    async def to_steady(entries):
        for entry in entries:
            steady.put_nowait(entry.position)

    async def to_shaky(entries):
        assert mended.is_set()
        for entry in entries:
            shaky.put_nowait(entry.position)

    # So long an interval that only the commit itself can wake the relay.
    watch = LogWatch(record, interval=3600)
    consumers = Delivery("shaky", to_shaky), Delivery("steady", to_steady)
    tasks = [asyncio.create_task(relay(record.database, watch, c, linger=0)) for c in consumers]
    async with asyncio.timeout(60):
        await asyncio.to_thread(story.submit)
        await asyncio.to_thread(story.decide)
        every = list(range(1, record.head() + 1))
        assert [await steady.get() for _ in every] == every
        assert shaky.empty()
        mended.set()
        assert [await shaky.get() for _ in every] == every
    for task in tasks:
        task.cancel()


async def test_a_commit_of_another_process_is_seen(record, connect):
    waiting = asyncio.create_task(LogWatch(record, interval=0.01).past(0))
    await asyncio.sleep(0.05)
    assert not waiting.done()

    StoredStory(connect()).submit()
    await asyncio.wait_for(waiting, 60)
