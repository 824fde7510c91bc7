"""Makes an agent's next move. Importing this loads pydantic-ai, which takes seconds."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Literal

from activities.agents.replies import judge_answer, use_tool
from activities.agents.requests import ask_model
from activities.agents.seat import Seat
from activities.agents.subagents import SUBAGENT, Delegated
from activities.definitions import AgentRef, Move
from activities.dsh.needs import runtime_program
from activities.installation import Installation
from activities.outside import Outside
from domain.errors import ScholarError
from outbox.watch import Watch


async def make_move(
    installation: Installation,
    outside: Callable[[], Outside],
    watch: Watch,
    ref: AgentRef,
    move: Literal["ask", "tool"],
) -> Move:
    """Makes the move if the log says that it is due, and returns the one after it."""

    def look() -> Seat | None:
        seat = Seat.find(installation, outside(), ref)
        if seat and seat.agent.next_move == "judge":
            judge_answer(seat)
            return look()
        return seat

    seat = first = await asyncio.to_thread(look)
    if seat and seat.agent.spec.substrate:
        if seat.kind is not SUBAGENT:  # Those run inside their caller's runtime.
            await _on_dsh(seat, watch)
        return Move(kind="over")
    # A request that had to wait for room in the budget has changed nothing, and is still due.
    while seat and first and _next(seat).kind == move and _is_unmoved(seat, first):
        try:
            await (ask_model(seat, watch) if move == "ask" else asyncio.to_thread(use_tool, seat))
        except Delegated as call:
            return Move(kind="delegate", note=call.agent)
        seat = await asyncio.to_thread(look)
    return _next(seat) if seat else Move(kind="over")


async def _on_dsh(seat: Seat, watch: Watch) -> None:
    try:
        await asyncio.to_thread(runtime_program)
        from activities.dsh.rollouts import roll_out  # It needs the extra.

        await roll_out(seat, watch)
    except ScholarError as error:  # Before it began, as when its key has gone.
        if error.code.retryable:
            raise
        await asyncio.to_thread(seat.record, seat.failure(error.code, error.message))


def _is_unmoved(seat: Seat, first: Seat) -> bool:
    return (seat.turn, seat.agent.effort) == (first.turn, first.agent.effort)


def _next(seat: Seat) -> Move:
    agent = seat.agent
    if agent.calls:
        return Move(kind="tool", note=agent.calls[0].tool)
    left = (agent.waits_until - datetime.now(UTC)).total_seconds() if agent.waits_until else 0
    if left > 0 and agent.waits_for:
        return Move(kind="wait", note=agent.waits_for.code, seconds=left)
    return Move(kind="ask")
