"""Pays for a runtime's requests from the run's budget: reserve the worst case, send, settle."""

import asyncio
import time
from datetime import UTC, datetime

import httpx2

from activities.agents.requests import PROVIDER_TOKENS, after_failure, check_effort, reserve
from activities.agents.turns import AgentTurn
from activities.harness.dsh.journal import RolloutJournal
from activities.harness.dsh.messages import ProxiedRequest, StreamedReply, send
from activities.models.failures import RequestFailure
from activities.models.routing import Model
from domain.core.errors import ScholarError
from domain.core.spending import Charge, charge_for, worst_case
from domain.core.values import Problem
from domain.sessions import events as e
from domain.sessions.agents import USER_FIXABLE_CODES, Reservation
from domain.sessions.commands import Settle
from outbox.watch import LogWatch


class MeteredModel:
    def __init__(
        self, journal: RolloutJournal, model: Model, http: httpx2.AsyncClient, watch: LogWatch
    ) -> None:
        self._journal, self._model, self._http, self._watch = journal, model, http, watch
        self.requests = 0
        """How many model requests the runtime has made."""

    async def answer(self, session: str, content: bytes) -> bytes:
        """Gets the model's reply to a request, with any agent's retries, so that DSH needs none.

        What ends a subagent alone is recorded here, and raised as `SubagentFailed`.
        """
        self.requests += 1
        try:
            return await self._answer(session, content)
        except ScholarError as error:
            if error.code in USER_FIXABLE_CODES or error.code.retryable:
                raise
            if await asyncio.to_thread(self._journal.fail_subagent, session, Problem.of(error)):
                raise SubagentFailed(error.message) from None
            raise

    async def _answer(self, session: str, content: bytes) -> bytes:
        model = self._model
        parsed = await asyncio.to_thread(ProxiedRequest.read, content, model)
        body = parsed.body(model)
        worst = worst_case(len(body) + PROVIDER_TOKENS, parsed.max_tokens, model.price)
        while True:
            position = self._watch.position
            turn = await asyncio.to_thread(self._journal.turn, session)
            if until := turn.agent.waits_until:
                await asyncio.sleep((until - datetime.now(UTC)).total_seconds())
            check_effort(turn)
            reservation = await asyncio.to_thread(reserve, turn, worst, model.timeout)
            if reservation is None:  # Whoever settles next may make room.
                await self._watch.past(position, timeout=1)
            elif stream := await self._attempt(turn, reservation, body):
                return stream.events

    async def _attempt(
        self, turn: AgentTurn, reservation: Reservation, body: bytes
    ) -> StreamedReply | None:
        """Sends a request once. It is charged its worst case, unless known to cost less."""
        settle = Settle(reservation=reservation.id, turn=turn.number, charge=reservation.charge)
        began = time.monotonic()
        try:
            stream = await send(self._http, self._model, body)
        except RequestFailure as failure:
            settle = settle if failure.may_be_billed else settle.but(charge=Charge())
            outcome = after_failure(turn, failure, time.monotonic() - began)
            if isinstance(outcome, e.AgentEnded):
                raise outcome.problem.error() from None
            settle = settle.but(outcome=outcome)
            return None
        else:
            if usage := stream.usage:
                settle = settle.but(charge=charge_for(usage, stream.price), usage=usage)
            return stream
        finally:
            await asyncio.shield(asyncio.to_thread(turn.tell, settle))


class SubagentFailed(Exception):
    """A subagent's request failed for good. The agent that called it is told, and goes on."""
