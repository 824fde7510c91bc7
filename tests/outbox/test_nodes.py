"""The tree of agents and the session's lines, as a real record gives them."""

import contextlib
import random
import sqlite3
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import get_args

import pytest

from domain.core.errors import Code, ScholarError
from domain.core.people import SYSTEM
from domain.core.spending import Charge, Limits, Price, Usage, charge_for
from domain.core.values import Problem
from domain.process.decide import PROJECTS
from domain.sessions import commands as c
from domain.sessions import events as e
from domain.sessions.agents import AgentSpec, Message, PendingToolCall, Reservation
from domain.sessions.rules import SESSIONS
from domain.sessions.standalone import StandaloneTask
from domain.trajectories.research import research_entry
from domain.trajectories.session import session_entry
from outbox.nodes import children, lineage, open_standalone_tasks, spend_of, standalone_tasks_of
from outbox.projections import NODE_VIEW
from outbox.record import Record
from outbox.sqlite import Sqlite
from tests.domain.stories import blob

PRICE = Price(input=1, output=4, cache_read=0.1)
USAGE = Usage(input=1000, cache_read=200, cache_write=30, output=4)
WORST = Charge(tokens=9000, usd=0.5)
OUTAGE = Problem(code=Code.MODEL_UNAVAILABLE, message="it cannot read /home/ada/keys/model.")
SECRET = blob("what was said")


class Crew:
    """Agents of the assignment `job`, whose moves a test makes by hand."""

    def __init__(self, record, scope="study"):
        self.record, self.scope = record, scope
        self.do(c.OpenAssignment(assignment="job", label="Survey"))

    @property
    def session(self):
        return self.record.load(SESSIONS, self.scope).state

    def do(self, command):
        self.record.commit(SESSIONS, self.scope, command, actor=SYSTEM, command_id=uuid.uuid4().hex)

    def request(self, *names, parent="job", number=0, generation=0):
        same = {"assignment": "job", "role": "panel", "mode": "continuable", "instructions": SECRET}
        specs = [AgentSpec(id=name, label=name, parent=parent, **same) for name in names]
        message = Message(kind="k", prompt=SECRET)
        requests = [c.AgentRequest(spec=spec, message=message, number=number) for spec in specs]
        self.do(c.StartAgents(requests=requests, generation=generation))

    def ask(self, name, usage=USAGE, price=PRICE, retry_in=None, calls=()):
        id, turn, now = uuid.uuid4().hex, len(self.session.agents[name].turns), datetime.now(UTC)
        held = Reservation(id=id, agent=name, charge=WORST, expires_at=now + timedelta(hours=1))
        self.do(c.Reserve(reservation=held, limits=Limits(tokens=10**9), turn=turn))
        outcome = e.ReplyReceived(
            agent=name, reply=SECRET, model="m", calls=calls, is_answer=not calls, seconds=2
        )
        if retry_in:
            outcome = e.RequestFailed(
                agent=name, problem=OUTAGE, retry_at=now + retry_in, seconds=1
            )
        charge = charge_for(usage, price) if usage else WORST
        self.do(c.Settle(reservation=id, turn=turn, charge=charge, usage=usage, outcome=outcome))

    def turn(self, event, name, **fields):
        turn = len(self.session.agents[name].turns)
        self.do(c.TakeTurn(turn=turn, outcome=event(agent=name, **fields)))

    def use(self, name, outcome="ok"):
        call = PendingToolCall(index=0, tool="passage_lookup")
        self.turn(e.ToolAnswered, name, call=call, result=SECRET, outcome=outcome, seconds=0.5)

    def node(self, id):
        return lineage(self.record.database, self.scope, id)[-1]

    def tree(self, parent=None):
        found = children(self.record.database, self.scope, parent, 0, 1000)
        return [(node, self.tree(node.id)) for _, node in found]


def test_a_node_has_its_own_usage_and_none_of_its_childrens(record):
    crew = Crew(record)
    crew.request("lead")
    crew.request("left", "right", parent="lead")
    for name in ("lead", "left", "left", "right"):
        crew.ask(name)
    for outcome in ("ok", "FORBIDDEN", "ok"):
        crew.use("lead", outcome)

    job, lead, left = lineage(record.database, "study", "left")
    assert [(n.usage, n.children) for n in (job, lead, left)] == [
        (Usage(), 1),
        (USAGE, 2),
        (USAGE + USAGE, 0),
    ]
    assert [(use.outcome, use.calls) for use in lead.tools] == [("FORBIDDEN", 1), ("ok", 2)]
    assert (lead.seconds, lead.cost) == (3.5, pytest.approx(1066e-6))
    whole = spend_of(record.database, "study")
    assert (whole.requests, whole.usage.total) == (4, 4 * 1234)


def test_what_is_unknown_is_not_zero(record):
    crew = Crew(record)
    crew.request("unpriced", "cut-off")
    crew.ask("cut-off", usage=None, retry_in=timedelta(hours=1))
    cut = crew.node("cut-off")
    assert (cut.usage, cut.unknown_tokens, cut.cost) == (Usage(), 9000, 0.5)

    crew.ask("unpriced", price=None)
    crew.ask("unpriced")
    assert crew.node("unpriced").cost is None and spend_of(record.database, "study").cost is None


def test_a_status_follows_the_agent_from_queued_to_its_end(record):
    crew, now, hour = Crew(record), datetime.now(UTC), timedelta(hours=1)
    crew.request("one", "two")
    assert crew.node("one").as_of(now, None).status == "queued"

    crew.ask("one", retry_in=hour)
    waiting, later = (crew.node("one").as_of(time, None) for time in (now, now + 2 * hour))
    assert (waiting.status, waiting.problem.code) == ("waiting", Code.MODEL_UNAVAILABLE)
    assert (later.status, later.problem) == ("running", None)

    crew.ask("one")
    crew.turn(e.AnswerAccepted, "one", output=SECRET)
    assert crew.node("one").as_of(now, OUTAGE).status == "succeeded"
    assert crew.node("two").as_of(now, OUTAGE).status == "waiting"

    crew.request("one", number=1)
    assert (crew.node("one").status, crew.node("one").ended_at) == ("running", None)
    crew.do(c.CloseAssignment(assignment="job", status="failed", problem=OUTAGE))
    statuses = [crew.node(id).status for id in ("job", "one", "two")]
    assert statuses == ["failed", "cancelled", "cancelled"]


def test_no_line_and_no_node_names_a_blob_or_a_path(record):
    crew = Crew(record, "review")
    standalone = StandaloneTask(
        kind="review", label="Review /home/ada/app", by="ada", request=SECRET, limits={}
    )
    crew.do(c.RequestTask(standalone=standalone))
    crew.do(c.KeepFinding(assignment="job", name="search", finding=SECRET))
    crew.request("one")
    crew.ask("one", retry_in=timedelta(0, 1))
    crew.ask("one", calls=(PendingToolCall(index=0, tool="passage_lookup"),))
    crew.use("one")
    crew.turn(e.AnswerRefused, "one", faults=SECRET, cause="the reply was empty")
    crew.turn(e.AgentEnded, "one", status="failed", problem=OUTAGE)
    failed = crew.node("one")
    crew.request("one", generation=1)
    crew.turn(e.AnswerAccepted, "one", output=SECRET)
    crew.request("one", number=1)
    crew.do(c.CloseAssignment(assignment="job", status="failed", problem=OUTAGE, result=SECRET))
    crew.do(c.ForwardActs(conversation="chat", acts=[{"number": 0, "kind": "message"}]))

    lines = [session_entry("review", entry) for entry in record.entries(SESSIONS.stream("review"))]
    assert {line.type for line in lines} == {event.__name__ for event in get_args(e.SessionEvent)}
    shown = repr([lines, failed, crew.tree()])
    assert SECRET.sha256 not in shown and "/home" not in shown and "…/model" in shown
    assert [node.id for node in standalone_tasks_of(record.database, "ada")] == ["review"]
    assert [node.id for node in open_standalone_tasks(record.database)] == ["review"]
    assert standalone_tasks_of(record.database, "eve") == []


@pytest.mark.parametrize("seed", range(4))
def test_in_any_order_the_nodes_agree_with_the_session_and_with_their_rebuild(record, seed):
    crew, pick, names = Crew(record), random.Random(seed), ["job"]
    for step in range(60):
        if len(names) == 1 or pick.random() < 0.2:
            crew.request(name := f"agent-{step}", parent=pick.choice(names))
            names.append(name)
        name = pick.choice(names[1:])
        with contextlib.suppress(ScholarError):
            match pick.randrange(6):
                case 0:
                    crew.turn(e.AgentEnded, name, status="failed", problem=OUTAGE)
                case 1:
                    crew.request(name, generation=step)
                case 2:
                    crew.ask(name, usage=None, retry_in=timedelta(0, 1))
                case _:
                    crew.ask(name)
        if pick.random() < 0.3:
            NODE_VIEW.catch_up(record.database)

    session, whole, before = crew.session, spend_of(record.database, "study"), crew.tree()
    assert whole.usage == session.usage and whole.cost == pytest.approx(session.spent.cost)
    assert whole.usage.total + whole.unknown_tokens == session.spent.tokens > 0
    assert all(crew.node(id).status == agent.status for id, agent in session.agents.items())
    assert NODE_VIEW.rebuild(record.database) == len(names) and crew.tree() == before


def test_a_page_costs_no_more_in_a_long_session(tmp_path):
    record = Record(Sqlite(tmp_path / "record.sqlite"))  # It can count its own steps.
    crew, steps, hired = Crew(record), [], 0
    with record.database.reading() as connection:
        connection.connection.driver_connection.set_progress_handler(lambda: steps.append(1), 1)

    def cost_after(more):
        nonlocal hired
        crew.request(*(f"agent-{hired + n}" for n in range(more)))
        hired += more
        NODE_VIEW.catch_up(record.database)
        steps.clear()
        for after in (0, hired - 10):
            assert len(children(record.database, "study", "job", after, 5)) == 5
            assert len(record.entries(SESSIONS.stream("study"), after, 5)) == 5
        return len(steps)

    short, long = cost_after(20), cost_after(600)
    assert 0 < long <= short


def test_a_record_of_the_first_format_gains_its_trajectories(tmp_path):
    dump = Path(__file__).parents[1] / "releases" / "format-1" / "record.sql"
    with contextlib.closing(sqlite3.connect(tmp_path / "record.sqlite")) as stored:
        stored.executescript(dump.read_text(encoding="utf-8"))
        assert not stored.execute("SELECT 1 FROM sqlite_master WHERE name = 'nodes'").fetchall()
        [(id,)] = stored.execute("SELECT id FROM projects").fetchall()

    record = Record(Sqlite(tmp_path / "record.sqlite"))
    lines = [research_entry(entry).text for entry in record.entries(PROJECTS.stream(id))]
    assert lines[0].startswith("Created") and lines[-1] == "RELEASE_READY → RELEASED"
    assert children(record.database, id, None, 0, 10) == []

    crew = Crew(record, id)
    crew.request("one")
    crew.ask("one")
    assert crew.node("one").usage == USAGE
