"""How workflows call activities, and how they report that the machinery has failed."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Any, TypeVar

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

from activities.core import messages as m
from activities.definitions.projects import ProjectActivities
from domain.core.errors import Code

A = TypeVar("A")
R = TypeVar("R")
Activity = Callable[[Any, A], Awaitable[R]]
"""A method of one of the classes in `activities.definitions`."""

# A workflow's first call has no settings yet, since settings reach it only as a result.
_BRIEF = timedelta(seconds=120)
_BRIEF_ATTEMPTS = 3


async def call_briefly(activity: Activity[A, R], argument: A, summary: str) -> R:
    """Calls a quick read or commit, as a local activity that costs no trip through the server."""
    return await workflow.execute_local_activity_method(
        activity,
        argument,
        start_to_close_timeout=_BRIEF,
        retry_policy=_retries(_BRIEF_ATTEMPTS),
        summary=summary,
    )


async def call(
    activity: Activity[A, R],
    argument: A,
    limits: m.WorkflowLimits,
    summary: str,
    *,
    watches: bool = False,
    route: m.Route | None = None,
) -> R:
    """Calls long work. If its worker dies, the heartbeat stops and another takes it over.

    An activity that `watches` may wait for one watch slice besides.
    """
    return await workflow.execute_activity_method(
        activity,
        argument,
        task_queue=f"{workflow.info().task_queue}/{route.queue}" if route else None,
        schedule_to_start_timeout=timedelta(seconds=route.patience) if route else None,
        start_to_close_timeout=timedelta(
            seconds=limits.step_timeout + limits.watch_slice * watches
        ),
        heartbeat_timeout=timedelta(seconds=limits.heartbeat_timeout),
        retry_policy=_retries(limits.attempts),
        summary=summary,
    )


def was_not_taken(error: ActivityError) -> bool:
    """Whether a routed activity failed only because no host took it in time."""
    return getattr(error.cause, "type", None) == TimeoutType.SCHEDULE_TO_START


async def read_limits(job: m.JobRef | None = None) -> m.WorkflowLimits:
    return await call_briefly(ProjectActivities.read_limits, job, "Read settings")


def is_long(limits: m.WorkflowLimits) -> bool:
    """Whether this workflow's history has grown enough that it should continue as new."""
    info = workflow.info()
    is_past = info.get_current_history_length() > limits.history_length
    return is_past or info.is_continue_as_new_suggested()


async def park(project: str, error: Exception, step: m.StepRef | None = None) -> None:
    """Puts a failure in the record, where `scholar status` shows it."""
    failure = m.ProjectFailure(project=project, problem=problem_of(error), step=step)
    await call_briefly(ProjectActivities.park_project, failure, "Park the project")


async def parked(project: str, error: Exception) -> BaseException:
    """The error to fail a workflow with. That loses nothing: the reconciler starts another."""
    if is_cancelled_exception(error):
        return asyncio.CancelledError()  # Somebody cancelled it in the UI, which is no fault.
    workflow.logger.exception("the workflow failed")
    await park(project, error)
    problem = problem_of(error)
    return ApplicationError(problem.message, type=problem.code, non_retryable=True)


def problem_of(error: BaseException) -> m.Failure:
    if isinstance(error, ChildWorkflowError) and isinstance(error.cause, TerminatedError):
        return m.Failure(code=Code.AGENT_CANCELLED, message="an agent's workflow was terminated.")
    if isinstance(error, ChildWorkflowError) and error.cause:
        error = error.cause
    cause = error.cause if isinstance(error, ActivityError) else error
    if isinstance(cause, ApplicationError) and cause.type and cause.type in Code.__members__:
        stored = cause.details[0] if cause.details else None
        return m.Failure(code=Code(cause.type), message=cause.message, stored=stored)
    if isinstance(error, ActivityError):
        message = f"{error.activity_type} ran out of time or of attempts ({cause})."
        return m.Failure(code=Code.STACK_UNAVAILABLE, message=message)
    message = f"a workflow met an unexpected {type(error).__name__}. See the worker's log."
    return m.Failure(code=Code.INTERNAL, message=message)


def _retries(attempts: int) -> RetryPolicy:
    return RetryPolicy(
        initial_interval=timedelta(seconds=0.25),
        maximum_interval=timedelta(seconds=5),
        maximum_attempts=attempts,
    )
