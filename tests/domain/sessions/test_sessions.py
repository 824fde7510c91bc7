"""Reservations, settlements and late results."""

import contextlib
import random
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from domain.core.clipping import SHORTEST, clipped, size_cap
from domain.core.errors import Code, ScholarError
from domain.core.log import Context
from domain.core.people import SYSTEM
from domain.core.spending import Charge, Limits, Price, Usage, charge_for, worst_case
from domain.core.values import Problem
from domain.sessions import commands as c
from domain.sessions import events as e
from domain.sessions.agents import AgentSpec, Message, Reservation
from domain.sessions.rules import decide, shortfall
from domain.sessions.session import Session, evolve
from tests.domain.stories import blob, refused

LIMITS = Limits(tokens=100, usd=1)


class Books:
    def __init__(self, agents=2):
        self.session, self.now = Session("study"), datetime(2026, 1, 5, tzinfo=UTC)
        self.do(c.OpenAssignment(assignment="a", label=""))
        self.request(range(agents), generation=0)

    def do(self, command):
        for event in decide(self.session, command, Context(SYSTEM, self.now)):
            self.session = evolve(self.session, event)

    def request(self, numbers, generation):
        named = {"assignment": "a", "parent": "a", "role": "panel", "label": "", "mode": "one-shot"}
        specs = (AgentSpec(id=str(n), instructions=blob("i"), **named) for n in numbers)
        requests = [
            c.AgentRequest(spec=s, message=Message(kind="k", prompt=blob("p")), number=0)
            for s in specs
        ]
        self.do(c.StartAgents(requests=requests, generation=generation))

    def wish(self, agent, tokens, usd=0, id=None):
        reservation = Reservation(
            id=id or agent,
            agent=agent,
            charge=Charge(tokens=tokens, usd=usd),
            expires_at=self.now + timedelta(seconds=60),
        )
        return c.Reserve(reservation=reservation, limits=LIMITS, turn=1)

    def reply(self, agent, tokens):
        reply = e.ReplyReceived(
            agent=agent, reply=blob("r"), model="m", calls=(), is_answer=True, seconds=1
        )
        self.do(c.Settle(reservation=agent, turn=1, charge=Charge(tokens=tokens), outcome=reply))


def test_what_does_not_fit_waits_for_open_reservations_before_it_is_a_shortfall():
    books = Books()
    books.do(books.wish("0", 80))
    refused(Code.BUDGET_EXHAUSTED, books.do, books.wish("1", 80))
    assert shortfall(books.session, books.wish("1", 80), books.now) is None

    books.reply("0", 30)
    assert shortfall(books.session, books.wish("1", 70), books.now) is None
    assert shortfall(books.session, books.wish("1", 71), books.now).spent.tokens == 30


def test_a_reservation_that_a_crash_left_stays_charged_and_holds_nobody_up_for_ever():
    books = Books()
    books.do(books.wish("0", 80))
    books.now += timedelta(seconds=61)

    assert shortfall(books.session, books.wish("1", 30), books.now).spent.tokens == 80
    books.do(books.wish("1", 20))
    assert (books.session.spent.tokens, list(books.session.reserved)) == (80, ["1"])


def test_a_cancel_beats_a_late_reply_which_is_still_paid_for():
    books = Books()
    books.do(books.wish("0", 80))
    books.do(c.CloseAssignment(assignment="a", status="cancelled"))
    books.reply("0", 30)

    agent = books.session.agents["0"]
    assert (agent.status, len(agent.turns), books.session.spent.tokens) == ("cancelled", 1, 30)


def test_of_two_attempts_at_one_turn_the_first_counts():
    books = Books()
    books.do(books.wish("0", 40))
    books.reply("0", 30)
    books.reply("0", 30)

    assert (len(books.session.agents["0"].turns), books.session.spent.tokens) == (2, 30)


def test_a_failed_agent_goes_on_only_in_a_later_generation():
    books = Books()
    problem = Problem(code=Code.MODEL_BALANCE, message="")
    books.do(c.TakeTurn(turn=1, outcome=e.AgentEnded(agent="0", status="failed", problem=problem)))
    books.request([0], generation=0)
    assert books.session.agents["0"].status == "failed"
    books.request([0], generation=1)
    assert books.session.agents["0"].next_move == "ask"


@pytest.mark.parametrize("seed", range(20))
def test_in_any_order_what_is_spent_and_reserved_stays_within_the_limits(seed):
    books, pick = Books(20), random.Random(seed)
    for step in range(200):
        books.now += timedelta(seconds=pick.choice([0, 0, 0, 25]))
        if (held := list(books.session.reserved.values())) and pick.random() < 0.4:
            reservation, share = pick.choice(held), pick.choice([0, 0.1, 0.5, 1])
            charge = Charge(
                tokens=int(reservation.charge.tokens * share), usd=reservation.charge.usd * share
            )
            books.do(c.Settle(reservation=reservation.id, turn=1, charge=charge))
        else:
            with contextlib.suppress(ScholarError):
                books.do(
                    books.wish(
                        str(pick.randrange(20)), pick.randint(1, 20), pick.random() / 5, str(step)
                    )
                )
        session = books.session
        total = sum((r.charge for r in session.reserved.values()), session.spent)
        assert total.tokens <= 100 and total.usd <= 1 + 1e-9
        assert sum(agent.charge.tokens for agent in session.agents.values()) == session.spent.tokens
    assert session.spent.tokens > 80 or session.spent.usd > 0.8


RATES, COUNTS = st.floats(0, 100), st.integers(0, 10**6)


@given(
    st.builds(
        Price,
        input=RATES,
        output=RATES,
        cache_read=st.none() | RATES,
        cache_write=st.none() | RATES,
    ),
    COUNTS,
    COUNTS,
    COUNTS,
    COUNTS,
)
def test_no_split_into_buckets_costs_more_than_the_worst_case(price, plain, read, written, output):
    usage = Usage(input=plain, cache_read=read, cache_write=written, output=output)
    charge, worst = charge_for(usage, price), worst_case(plain + read + written, output, price)
    assert charge.tokens == worst.tokens and charge.usd <= worst.usd * (1 + 1e-9) + 1e-12


def test_one_unknown_price_makes_the_whole_cost_unknown():
    known = charge_for(Usage(input=10**6, output=10**6), Price(input=1, output=4))
    assert known.cost == 5 and (known + charge_for(Usage(input=1), None)).cost is None


@given(st.text(max_size=400), st.integers(80, 500))
def test_clipped_text_fits_and_says_so(text, most):
    result = clipped(text, most)
    assert len(result.encode()) <= most
    assert result == text if len(text.encode()) <= most else "bytes clipped" in result


@given(st.lists(st.integers(0, 50_000), max_size=8), st.integers(8 * SHORTEST, 100_000))
def test_a_fair_share_is_the_largest_cap_that_fits(sizes, room):
    cap = size_cap(sizes, room)
    assert sum(min(size, cap) for size in sizes) <= room
    assert cap >= max(sizes, default=0) or sum(min(size, cap + 1) for size in sizes) > room
