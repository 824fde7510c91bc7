"""How an activity stays alive for Temporal, and how its failures reach Temporal and the record."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import structlog
from temporalio import activity
from temporalio.exceptions import ApplicationError

from domain.core.errors import Code, ScholarError
from domain.core.values import Problem
from domain.study.sites import without_paths
from outbox.disk import disk_full, is_disk_full

log = structlog.get_logger()


def problem_of(error: Exception) -> Problem:
    """An error as a `Problem` that an event may hold. A bug's details stay in the worker's log."""
    if is_disk_full(error):
        error = disk_full()
    if isinstance(error, ScholarError):
        return Problem(code=error.code, message=without_paths(error.message))
    log.error("unexpected failure", exc_info=error)
    return Problem(
        code=Code.INTERNAL,
        message=f"an unexpected {type(error).__name__}. The details are in the worker's log, "
        "`logs/worker.log` in SCHOLAR_HOME.",
    )


@asynccontextmanager
async def heartbeating() -> AsyncIterator[None]:
    """Heartbeats throughout, and lets Temporal retry only what a retry can help."""
    timeout = activity.info().heartbeat_timeout
    pulse = asyncio.create_task(_heartbeat(timeout.total_seconds() / 4)) if timeout else None
    try:
        yield
    except Exception as error:
        problem = problem_of(error)
        raise ApplicationError(
            problem.message, type=problem.code, non_retryable=not problem.code.retryable
        ) from None
    finally:
        if pulse:
            pulse.cancel()


async def _heartbeat(every: float) -> None:
    while True:
        await asyncio.sleep(every)
        activity.heartbeat()
