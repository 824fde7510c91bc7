"""One job, from its turn in the queue to its recorded result."""

from temporalio import workflow

from activities import definitions as d
from workflows import names
from workflows.calls import call, call_briefly, parked


@workflow.defn(name=names.JOB_WORKFLOW)
class JobWorkflow:
    """It takes ids alone. Started by hand, it runs nothing that the log has not queued."""

    @workflow.run
    async def run(self, ref: d.JobRef) -> d.JobProgress:
        try:
            pace: d.Pace = await call_briefly(d.READ_PACE, returns=d.Pace, summary="Read settings")
            # The job runs detached, and is watched in slices. So a job that takes days has no
            # more than the usual bound on retries within any one slice.
            route = None
            while workflow.info().get_current_history_length() < pace.history_length:
                progress: d.JobProgress | None = await call(
                    d.RUN_JOB,
                    ref,
                    returns=d.JobProgress,
                    seconds=pace.watch_slice + pace.step_timeout,
                    pace=pace,
                    summary="Wait for a turn, run, and record the result",
                    route=route,
                )
                if progress and progress.status != "open":
                    return progress
                route = progress.route if progress else None
            workflow.continue_as_new(ref)
        except Exception as error:
            raise await parked(ref.project, error) from error
