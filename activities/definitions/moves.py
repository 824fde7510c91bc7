"""Makes an agent's next move. Importing this loads pydantic-ai, which takes seconds."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Literal

import activities.procedures  # noqa: F401 (defines the prompt specs that sessions name)
from activities.agents.replies import judge_answer, use_tool
from activities.agents.requests import ask_model
from activities.agents.subagents import SUBAGENT, SubagentStarted
from activities.agents.turns import AgentTurn
from activities.core.messages import AgentMove, AgentRef
from activities.harness.dsh.requirements import runtime_program
from activities.installation.installation import Installation
from activities.settings.services import ExternalServices
from domain.core.errors import ScholarError
from outbox.watch import LogWatch


async def make_move(
    installation: Installation,
    services: Callable[[], ExternalServices],
    watch: LogWatch,
    ref: AgentRef,
    move: Literal["ask", "tool"],
) -> AgentMove:
    """Makes the move if the log says that it is due, and returns the one after it."""

    def look() -> AgentTurn | None:
        turn = AgentTurn.find(installation, services(), ref)
        if turn and turn.agent.next_move == "judge":
            judge_answer(turn)
            return look()
        return turn

    turn = first = await asyncio.to_thread(look)
    if turn and turn.agent.spec.substrate:
        if turn.kind is not SUBAGENT:  # Those run inside their caller's runtime.
            await _on_dsh(turn, watch)
        return await asyncio.to_thread(_ending, installation, ref)
    # A request that had to wait for room in the budget has changed nothing, and is still due.
    while turn and first and _next(turn).kind == move and _is_unmoved(turn, first):
        try:
            await (ask_model(turn, watch) if move == "ask" else asyncio.to_thread(use_tool, turn))
        except SubagentStarted as call:
            return AgentMove(kind="delegate", note=call.agent)
        turn = await asyncio.to_thread(look)
    return _next(turn) if turn else await asyncio.to_thread(_ending, installation, ref)


def _ending(installation: Installation, ref: AgentRef) -> AgentMove:
    agent = installation.session(ref.scope).agents.get(ref.agent)
    if agent is None or agent.status == "running":
        return AgentMove(kind="over", note="The log calls for no more of its work just now.")
    if agent.problem:
        return AgentMove(kind="over", note=f"Ended with error[{agent.problem.code}].")
    replies = sum(entry.type == "reply" for entry in agent.turns)
    return AgentMove(kind="over", note=f"Answered, after {replies} of the model's replies.")


async def _on_dsh(turn: AgentTurn, watch: LogWatch) -> None:
    try:
        await asyncio.to_thread(runtime_program)
        from activities.harness.dsh.rollouts import roll_out  # It needs the extra.

        await roll_out(turn, watch)
    except ScholarError as error:  # Before it began, as when its key has gone.
        if error.code.retryable:
            raise
        await asyncio.to_thread(turn.record, turn.failure(error.code, error.message))


def _is_unmoved(turn: AgentTurn, first: AgentTurn) -> bool:
    return (turn.number, turn.agent.effort) == (first.number, first.agent.effort)


def _next(turn: AgentTurn) -> AgentMove:
    agent = turn.agent
    if agent.calls:
        return AgentMove(kind="tool", note=agent.calls[0].tool)
    left = (agent.waits_until - datetime.now(UTC)).total_seconds() if agent.waits_until else 0
    if left > 0 and agent.waits_for:
        return AgentMove(kind="wait", note=agent.waits_for.code, seconds=left)
    return AgentMove(kind="ask")
