"""One run of a repository's checks, until each task has its receipt."""

import asyncio

from temporalio import workflow
from temporalio.exceptions import ApplicationError, is_cancelled_exception

from activities.core import messages as m
from activities.definitions.checks import CheckActivities
from workflows.calls import call, call_briefly, is_long, problem_of, read_limits


@workflow.defn(name="Checks")
class ChecksWorkflow:
    """It takes ids alone. Started by hand, it runs nothing that the log has not queued."""

    @workflow.run
    async def run(self, ref: m.CheckRef) -> str:
        summary = "Run each task in its turn, and sign its receipt"
        try:
            limits = await read_limits()
            # The tasks run detached, and are watched in slices, as a job is.
            while not is_long(limits):
                progress = await call(
                    CheckActivities.run_checks, ref, limits, summary, watches=True
                )
                if progress.status != "open":
                    return progress.note
            workflow.continue_as_new(ref)
        except Exception as error:
            if is_cancelled_exception(error):
                raise asyncio.CancelledError from error  # The reconciler starts another.
            problem = problem_of(error)
            failure = m.CheckFailure(ref=ref, problem=problem)
            await call_briefly(CheckActivities.abort_checks, failure, "Record the failure")
            raise ApplicationError(
                problem.message, type=problem.code, non_retryable=True
            ) from error
