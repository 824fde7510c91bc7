"""One attempt at an agent's next model request: reserve its worst case, send it, settle."""

import asyncio
import time
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

from pydantic_ai.messages import ModelMessage
from pydantic_ai.tools import ToolDefinition

from activities.agents.conversation import messages_of, request_size, tool_definitions
from activities.agents.replies import reply_event
from activities.agents.turns import AgentTurn
from activities.installation.spenders import require_spending_allowed
from activities.models.requests import ModelReply, RequestFailure, request
from activities.models.routing import Model, require_price, route
from domain.core.amounts import duration
from domain.core.errors import Code, ScholarError
from domain.core.spending import Charge, Shortfall, charge_for, worst_case
from domain.core.values import digest
from domain.process.commands import ReportShortfall
from domain.sessions import events as e
from domain.sessions.agents import Reservation
from domain.sessions.commands import Reserve, Settle
from domain.sessions.rules import shortfall
from outbox.watch import LogWatch

_BYTES_PER_TOKEN = 3
"""An estimate for clipping prompts. English has about four, and Chinese three."""
PROVIDER_TOKENS = 1000
"""An allowance for the instructions about tools that providers add to a request."""
_GRACE_SECONDS = 30
_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class _Attempt:
    model: Model
    messages: list[ModelMessage]
    tools: list[ToolDefinition]
    worst: Charge
    timeout: float


async def ask_model(turn: AgentTurn, watch: LogWatch) -> None:
    try:
        attempt = await asyncio.to_thread(_prepare, turn)
    except ScholarError as error:
        if error.code.retryable:
            raise
        await asyncio.to_thread(turn.record, turn.failure(error.code, error.message))
        return
    position = watch.position
    reservation = await asyncio.to_thread(reserve, turn, attempt.worst, attempt.timeout)
    if reservation is None:
        # Whoever settles next may make room. The caller looks at the log again.
        await watch.past(position, timeout=1)
        return

    began = time.monotonic()
    sending = asyncio.create_task(
        request(attempt.model, attempt.messages, attempt.tools, attempt.timeout)
    )
    try:
        while not (await asyncio.wait([sending], timeout=_POLL_SECONDS))[0]:
            if not await asyncio.to_thread(turn.is_wanted):
                break
    finally:
        # Also when the activity is cancelled: a reply that has come is paid for, and is kept.
        result = (sending.exception() or sending.result()) if sending.done() else None
        sending.cancel()
        seconds = time.monotonic() - began
        settle = partial(_settle, turn, attempt, reservation, result, seconds)
        await asyncio.shield(asyncio.to_thread(turn.installation.retry_on_outage, settle))


def _prepare(turn: AgentTurn) -> _Attempt:
    agent = turn.agent
    for lost in turn.installation.session(turn.terms.scope).reserved.values():
        if lost.agent == turn.id:  # By a worker that died. Nobody knows what it cost.
            turn.tell(Settle(reservation=lost.id, turn=turn.number, charge=lost.charge))
    check_effort(turn)
    model = route(turn.services, agent.spec.role, turn.terms.models, agent.spec.model_hint)
    require_price(model, turn.terms.limits.usd)
    tools = tool_definitions(turn.kind, turn.tools)
    room = (model.context - model.max_tokens) * _BYTES_PER_TOKEN - request_size([], tools)
    is_last = 0 < agent.effort.requests == turn.max_steps - 1
    messages = messages_of(agent, turn.installation.blobs, room, is_last=is_last)
    worst = worst_case(
        request_size(messages, tools) + PROVIDER_TOKENS, model.max_tokens, model.price
    )
    return _Attempt(model, messages, tools, worst, min(model.timeout, _seconds_left(turn)))


def check_effort(turn: AgentTurn) -> None:
    effort, settings = turn.agent.effort, turn.installation.settings.agents
    turn.terms.check_time()
    require_spending_allowed(turn.installation, turn.terms.scope)
    if effort.refusals > (turn.kind.repairs or settings.repairs):
        raise ScholarError(
            Code.REPLY_INVALID,
            f"the model gave no acceptable answer in {effort.refusals} tries. In the last, "
            f"{effort.last_refusal}. A stronger model may do better.",
        )
    if effort.requests >= turn.max_steps:
        raise ScholarError(
            Code.STEP_LIMIT,
            f"the model had no answer after {effort.requests} requests "
            f"(setting `agents.max_{'working_' * bool(turn.agent.spec.workspace)}steps`).",
        )
    if _seconds_left(turn) <= 0:
        raise ScholarError(
            Code.AGENT_TIMEOUT,
            f"it had no answer after {duration(turn.agent.spec.seconds or 0)} "
            "(setting `panels.timeout`).",
        )


def _seconds_left(turn: AgentTurn) -> float:
    return (turn.agent.spec.seconds or float("inf")) - turn.agent.effort.seconds


def reserve(turn: AgentTurn, worst: Charge, timeout: float) -> Reservation | None:
    """Reserves a request's worst cost. None if it does not fit; a lasting shortfall is recorded."""
    now = datetime.now(UTC)
    reservation = Reservation(
        id=uuid.uuid4().hex,
        agent=turn.id,
        charge=worst,
        expires_at=now + timedelta(seconds=timeout + _GRACE_SECONDS),
    )
    command = Reserve(reservation=reservation, limits=turn.terms.limits, turn=turn.number)
    try:
        turn.tell(command)
    except ScholarError as error:
        if error.code not in (Code.BUDGET_EXHAUSTED, Code.CONFLICT):
            raise
        if short := shortfall(turn.installation.session(turn.terms.scope), command, now):
            _report_shortfall(turn, short)
        return None
    return reservation


def _report_shortfall(turn: AgentTurn, short: Shortfall) -> None:
    terms = turn.terms
    if terms.project:
        report = ReportShortfall(assignment=terms.assignment, shortfall=short)
        key = f"shortfall/{terms.generation}/{digest(report)}"
        turn.installation.report(terms.scope, report, key)
        return
    more = short.proposal()
    flags = f"--tokens {more.tokens}" + (f" --usd {more.usd:g}" if more.usd else "")
    advice = "the next request could pass the limit."
    advice += f" Run it again with `{flags}` to go on." * bool(terms.standalone)
    turn.record(turn.failure(Code.BUDGET_EXHAUSTED, advice))


def _settle(
    turn: AgentTurn,
    attempt: _Attempt,
    reservation: Reservation,
    result: ModelReply | BaseException | None,
    seconds: float,
) -> None:
    """Records the request's outcome and its charge: the worst case, unless known to be less."""
    settle = Settle(reservation=reservation.id, turn=turn.number, charge=reservation.charge)
    if isinstance(result, ModelReply):
        if result.usage:
            charge = charge_for(result.usage, result.price)
            settle = settle.but(charge=charge, usage=result.usage)
        settle = settle.but(outcome=reply_event(turn, result.response, attempt.model.name, seconds))
    elif isinstance(result, RequestFailure):
        charge = reservation.charge if result.may_be_billed else Charge()
        settle = settle.but(charge=charge, outcome=after_failure(turn, result, seconds))
    turn.tell(settle)
    if isinstance(result, BaseException) and not isinstance(result, RequestFailure):
        raise result


def after_failure(
    turn: AgentTurn, failure: RequestFailure, seconds: float
) -> e.RequestFailed | e.AgentEnded:
    """Schedules a failed request's retry, or ends the agent. Nothing else retries a request."""
    settings, problem = turn.installation.settings.agents, failure.problem
    attempts = turn.agent.effort.failures + 1
    pause = failure.retry_after or settings.first_pause * 2 ** (attempts - 1)
    if seconds >= _seconds_left(turn):
        pause = 0  # Its next move finds the time up.
    elif not failure.is_transient:
        return turn.failure(problem.code, problem.message)
    elif attempts >= settings.attempts:
        return turn.failure(problem.code, f"{problem.message} It was tried {attempts} times.")
    elif pause > settings.longest_wait:
        return turn.failure(
            problem.code, f"{problem.message} It asks for a wait of {duration(pause)}."
        )
    retry_at = datetime.now(UTC) + timedelta(seconds=pause)
    return e.RequestFailed(agent=turn.id, problem=problem, retry_at=retry_at, seconds=seconds)
