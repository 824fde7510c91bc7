"""One attempt at an agent's next model request: reserve its worst case, send it, settle."""

import asyncio
import time
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

from pydantic_ai.messages import ModelMessage
from pydantic_ai.tools import ToolDefinition

from activities.agents.conversation import messages_of, size_of, tools_of
from activities.agents.replies import received
from activities.agents.seat import Seat
from activities.models.requests import Reply, RequestFailure, request
from activities.models.routing import Model, require_price, route
from activities.spenders import require_spending_allowed
from domain.amounts import duration
from domain.commands import ReportShortfall
from domain.errors import Code, ScholarError
from domain.sessions import events as e
from domain.sessions.agents import Reservation
from domain.sessions.commands import Reserve, Settle
from domain.sessions.rules import shortfall
from domain.spending import Charge, Shortfall, charge_for, worst_case
from domain.values import digest
from outbox.watch import Watch

_BYTES_PER_TOKEN = 3
"""For clipping. English has about four, and Chinese three."""
PROVIDER_TOKENS = 1000
"""Providers add instructions of their own about tools."""
_GRACE = 30
_LOOK_EVERY = 0.5


@dataclass(frozen=True)
class _Attempt:
    model: Model
    messages: list[ModelMessage]
    tools: list[ToolDefinition]
    worst: Charge
    timeout: float


async def ask_model(seat: Seat, watch: Watch) -> None:
    try:
        attempt = await asyncio.to_thread(_prepare, seat)
    except ScholarError as error:
        if error.code.retryable:
            raise
        await asyncio.to_thread(seat.record, seat.failure(error.code, error.message))
        return
    position = watch.position
    reservation = await asyncio.to_thread(reserve, seat, attempt.worst, attempt.timeout)
    if reservation is None:
        # Whoever settles next may make room. The caller looks at the log again.
        await watch.past(position, timeout=1)
        return

    began = time.monotonic()
    sending = asyncio.create_task(
        request(attempt.model, attempt.messages, attempt.tools, attempt.timeout)
    )
    try:
        while not (await asyncio.wait([sending], timeout=_LOOK_EVERY))[0]:
            if not await asyncio.to_thread(seat.is_wanted):
                break
    finally:
        # Also when the activity is cancelled: a reply that has come is paid for, and is kept.
        result = (sending.exception() or sending.result()) if sending.done() else None
        sending.cancel()
        seconds = time.monotonic() - began
        settle = partial(_settle, seat, attempt, reservation, result, seconds)
        await asyncio.shield(asyncio.to_thread(seat.installation.patiently, settle))


def _prepare(seat: Seat) -> _Attempt:
    agent = seat.agent
    for lost in seat.installation.session(seat.commission.scope).reserved.values():
        if lost.agent == seat.id:  # By a worker that died. Nobody knows what it cost.
            seat.tell(Settle(reservation=lost.id, turn=seat.turn, charge=lost.charge))
    check_effort(seat)
    model = route(seat.outside, agent.spec.role, seat.commission.models, agent.spec.model_hint)
    require_price(model, seat.commission.limits.usd)
    tools = tools_of(seat.kind, seat.tools)
    room = (model.context - model.max_tokens) * _BYTES_PER_TOKEN - size_of([], tools)
    is_last = 0 < agent.effort.requests == seat.max_steps - 1
    messages = messages_of(agent, seat.installation.blobs, room, is_last=is_last)
    worst = worst_case(size_of(messages, tools) + PROVIDER_TOKENS, model.max_tokens, model.price)
    return _Attempt(model, messages, tools, worst, min(model.timeout, _seconds_left(seat)))


def check_effort(seat: Seat) -> None:
    effort, settings = seat.agent.effort, seat.installation.settings.agents
    seat.commission.check_time()
    require_spending_allowed(seat.installation, seat.commission.scope)
    if effort.refusals > (seat.kind.repairs or settings.repairs):
        raise ScholarError(
            Code.REPLY_INVALID,
            f"the model gave no acceptable answer in {effort.refusals} tries. In the last, "
            f"{effort.last_refusal}. A stronger model may do better.",
        )
    if effort.requests >= seat.max_steps:
        raise ScholarError(
            Code.STEP_LIMIT,
            f"the model had no answer after {effort.requests} requests "
            f"(setting `agents.max_{'working_' * bool(seat.agent.spec.workspace)}steps`).",
        )
    if _seconds_left(seat) <= 0:
        raise ScholarError(
            Code.AGENT_TIMEOUT,
            f"it had no answer after {duration(seat.agent.spec.seconds or 0)} "
            "(setting `panels.timeout`).",
        )


def _seconds_left(seat: Seat) -> float:
    return (seat.agent.spec.seconds or float("inf")) - seat.agent.effort.seconds


def reserve(seat: Seat, worst: Charge, timeout: float) -> Reservation | None:
    """None if there is no room now. If there never will be, that is recorded."""
    now = datetime.now(UTC)
    reservation = Reservation(
        id=uuid.uuid4().hex,
        agent=seat.id,
        charge=worst,
        expires_at=now + timedelta(seconds=timeout + _GRACE),
    )
    command = Reserve(reservation=reservation, limits=seat.commission.limits, turn=seat.turn)
    try:
        seat.tell(command)
    except ScholarError as error:
        if error.code not in (Code.BUDGET_EXHAUSTED, Code.CONFLICT):
            raise
        if short := shortfall(seat.installation.session(seat.commission.scope), command, now):
            _report(seat, short)
        return None
    return reservation


def _report(seat: Seat, short: Shortfall) -> None:
    commission = seat.commission
    if commission.project:
        report = ReportShortfall(assignment=commission.assignment, shortfall=short)
        key = f"shortfall/{commission.generation}/{digest(report)}"
        seat.installation.report(commission.scope, report, key)
        return
    more = short.proposal()
    flags = f"--tokens {more.tokens}" + (f" --usd {more.usd:g}" if more.usd else "")
    advice = "the next request could pass the limit."
    advice += f" Run it again with `{flags}` to go on." * bool(commission.errand)
    seat.record(seat.failure(Code.BUDGET_EXHAUSTED, advice))


def _settle(
    seat: Seat,
    attempt: _Attempt,
    reservation: Reservation,
    result: Reply | BaseException | None,
    seconds: float,
) -> None:
    """Whatever is not known to have cost less is charged in full."""
    settle = Settle(reservation=reservation.id, turn=seat.turn, charge=reservation.charge)
    if isinstance(result, Reply):
        if result.usage:
            charge = charge_for(result.usage, result.price)
            settle = settle.but(charge=charge, usage=result.usage)
        settle = settle.but(outcome=received(seat, result.response, attempt.model.name, seconds))
    elif isinstance(result, RequestFailure):
        charge = reservation.charge if result.may_be_billed else Charge()
        settle = settle.but(charge=charge, outcome=after_failure(seat, result, seconds))
    seat.tell(settle)
    if isinstance(result, BaseException) and not isinstance(result, RequestFailure):
        raise result


def after_failure(
    seat: Seat, failure: RequestFailure, seconds: float
) -> e.RequestFailed | e.AgentEnded:
    """Retries happen here and nowhere else."""
    settings, problem = seat.installation.settings.agents, failure.problem
    attempts = seat.agent.effort.failures + 1
    pause = failure.retry_after or settings.first_pause * 2 ** (attempts - 1)
    if seconds >= _seconds_left(seat):
        pause = 0  # Its next move finds the time up.
    elif not failure.is_transient:
        return seat.failure(problem.code, problem.message)
    elif attempts >= settings.attempts:
        return seat.failure(problem.code, f"{problem.message} It was tried {attempts} times.")
    elif pause > settings.longest_wait:
        return seat.failure(
            problem.code, f"{problem.message} It asks for a wait of {duration(pause)}."
        )
    retry_at = datetime.now(UTC) + timedelta(seconds=pause)
    return e.RequestFailed(agent=seat.id, problem=problem, retry_at=retry_at, seconds=seconds)
