"""How workflows call activities, and how they report that the machinery has failed."""

import asyncio
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import (
    ActivityError,
    ApplicationError,
    ChildWorkflowError,
    TerminatedError,
    TimeoutType,
    is_cancelled_exception,
)

from activities import definitions as d
from domain.errors import Code
from domain.values import Value

# A workflow's first call has no settings yet, since settings reach it only as a result.
_BRIEF = timedelta(seconds=120)
_BRIEF_ATTEMPTS = 3


async def call_briefly(name: str, *arguments: Value, returns: Any, summary: str) -> Any:
    """A read or a commit. As a local activity it costs no round trip through the server."""
    return await workflow.execute_local_activity(
        name,
        args=arguments,
        result_type=returns,
        start_to_close_timeout=_BRIEF,
        retry_policy=_retries(_BRIEF_ATTEMPTS),
        summary=summary,
    )


async def call(
    name: str,
    argument: Value,
    *,
    returns: Any,
    seconds: float,
    pace: d.Pace,
    summary: str,
    route: d.Route | None = None,
) -> Any:
    """Long work. If its worker dies, the heartbeat stops and another takes it over.

    Returns None if nobody on the route took it.
    """
    try:
        return await workflow.execute_activity(
            name,
            argument,
            result_type=returns,
            task_queue=f"{workflow.info().task_queue}/{route.queue}" if route else None,
            schedule_to_start_timeout=timedelta(seconds=route.patience) if route else None,
            start_to_close_timeout=timedelta(seconds=seconds),
            heartbeat_timeout=timedelta(seconds=pace.heartbeat_timeout),
            retry_policy=_retries(pace.attempts),
            summary=summary,
        )
    except ActivityError as error:
        if route and getattr(error.cause, "type", None) == TimeoutType.SCHEDULE_TO_START:
            return None
        raise


async def park(project: str, error: Exception, step: d.StepRef | None = None) -> None:
    """Puts a failure in the record, where `scholar status` shows it."""
    fault = d.Fault(project=project, problem=problem_of(error), step=step)
    await call_briefly(d.REPORT_FAULT, fault, returns=None, summary="Park the project")


async def parked(project: str, error: Exception) -> BaseException:
    """The error to fail a workflow with. That loses nothing: the reconciler starts another."""
    if is_cancelled_exception(error):
        return asyncio.CancelledError()  # Somebody cancelled it in the UI, which is no fault.
    workflow.logger.exception("the workflow failed")
    await park(project, error)
    problem = problem_of(error)
    return ApplicationError(problem.message, type=problem.code, non_retryable=True)


def problem_of(error: BaseException) -> d.Failure:
    if isinstance(error, ChildWorkflowError) and isinstance(error.cause, TerminatedError):
        return d.Failure(code=Code.AGENT_CANCELLED, message="an agent's workflow was terminated.")
    if isinstance(error, ChildWorkflowError) and error.cause:
        error = error.cause
    cause = error.cause if isinstance(error, ActivityError) else error
    if isinstance(cause, ApplicationError) and cause.type and cause.type in Code.__members__:
        stored = cause.details[0] if cause.details else None
        return d.Failure(code=Code(cause.type), message=cause.message, stored=stored)
    if isinstance(error, ActivityError):
        message = f"{error.activity_type} ran out of time or of attempts ({cause})."
        return d.Failure(code=Code.STACK_UNAVAILABLE, message=message)
    message = f"a workflow met an unexpected {type(error).__name__}. See the worker's log."
    return d.Failure(code=Code.INTERNAL, message=message)


def _retries(attempts: int) -> RetryPolicy:
    return RetryPolicy(
        initial_interval=timedelta(seconds=0.25),
        maximum_interval=timedelta(seconds=5),
        maximum_attempts=attempts,
    )
