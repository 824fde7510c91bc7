"""One run of a repository's checks, until each task has its receipt."""

import asyncio

from temporalio import workflow
from temporalio.exceptions import ApplicationError, is_cancelled_exception

from activities import definitions as d
from workflows import names
from workflows.calls import call, call_briefly, problem_of


@workflow.defn(name=names.CHECKS_WORKFLOW)
class ChecksWorkflow:
    """It takes ids alone. Started by hand, it runs nothing that the log has not queued."""

    @workflow.run
    async def run(self, ref: d.CheckRef) -> d.JobProgress:
        try:
            pace: d.Pace = await call_briefly(d.READ_PACE, returns=d.Pace, summary="Read settings")
            # The tasks run detached, and are watched in slices, as a job is.
            while workflow.info().get_current_history_length() < pace.history_length:
                progress: d.JobProgress = await call(
                    d.RUN_CHECKS,
                    ref,
                    returns=d.JobProgress,
                    seconds=pace.watch_slice + pace.step_timeout,
                    pace=pace,
                    summary="Run each task in its turn, and sign its receipt",
                )
                if progress.status != "open":
                    return progress
            workflow.continue_as_new(ref)
        except Exception as error:
            if is_cancelled_exception(error):
                raise asyncio.CancelledError from error  # The reconciler starts another.
            problem = problem_of(error)
            fault = d.CheckFault(ref=ref, problem=problem)
            await call_briefly(d.ABORT_CHECKS, fault, returns=None, summary="Record the fault")
            raise ApplicationError(
                problem.message, type=problem.code, non_retryable=True
            ) from error
