"""A project's experiment, which dispatches its jobs: formal runs, pilots and reruns."""

import asyncio
import contextlib

from temporalio import workflow
from temporalio.exceptions import ActivityError

from activities.core import messages as m
from activities.definitions.jobs import JobActivities
from activities.definitions.projects import ProjectActivities
from workflows import names
from workflows.calls import call, call_briefly, is_long, parked, read_limits, was_not_taken
from workflows.children import Children

_MOST_CHILDREN = 1000
"""Temporal allows one run 2,000 unfinished children. Those of earlier runs do not count."""


@workflow.defn(name="Experiment")
class ExperimentWorkflow:
    """Keeps a workflow going for each job that is running or next in line, until none is."""

    @workflow.init
    def __init__(self, dispatched: m.Dispatched) -> None:
        self._project, self._epoch = dispatched.project, dispatched.epoch
        self._jobs = dict.fromkeys(dispatched.jobs)
        self._children = Children(dispatched.project)
        self._is_stale = True

    @workflow.run
    async def run(self, dispatched: m.Dispatched) -> str:
        try:
            while True:
                changes = await self._read_changes()
                await asyncio.gather(*map(self._start, changes.to_start, changes.to_start.values()))
                if not (self._jobs or self._is_stale):
                    return f"Jobs: {changes.progress or 'none'}."
                await self._wait_for_news(changes.limits)
                if is_long(changes.limits) or len(self._children.followed) > _MOST_CHILDREN:
                    workflow.continue_as_new(self._dispatched)
        except Exception as error:
            raise await parked(self._project, error) from error

    @workflow.signal(name=names.WAKE_SIGNAL, description="Reads the log again.")
    def wake(self, news: m.Wake | None = None) -> None:
        self._forget(*(news.ended if news else ()))

    @property
    def _dispatched(self) -> m.Dispatched:
        return m.Dispatched(project=self._project, epoch=self._epoch, jobs=tuple(self._jobs))

    async def _read_changes(self) -> m.DispatchChanges:
        self._is_stale = False
        # A local activity's input is not kept in the history, so it may name thousands of jobs.
        changes = await call_briefly(
            ProjectActivities.read_jobs, self._dispatched, "Read the queue"
        )
        workflow.set_current_details(f"Jobs: {changes.progress}.")
        for job in changes.ended:
            self._jobs.pop(job, None)
        self._jobs |= dict.fromkeys(changes.to_start)
        self._epoch, self._is_stale = changes.epoch, self._is_stale or changes.has_more
        return changes

    async def _wait_for_news(self, limits: m.WorkflowLimits) -> None:
        """Jobs that an earlier run started do not report their end here, so those get a timer."""
        has_unfollowed = len(self._jobs) > len(self._children.followed)
        with contextlib.suppress(TimeoutError):
            timeout = limits.watch_slice if has_unfollowed else None
            await workflow.wait_condition(lambda: self._is_stale, timeout=timeout)

    async def _start(self, job: str, title: str) -> None:
        ref, id = m.JobRef(project=self._project, job=job), ("Job", self._project, job)
        await self._children.start(
            "Job", ref, names.workflow_id(*id), title, on_end=lambda: self._forget(job)
        )

    def _forget(self, *jobs: str) -> None:
        """Notes that these jobs have no workflow. The next read says whether they need one."""
        self._is_stale = True
        for job in jobs:
            self._jobs.pop(job, None)


@workflow.defn(name="Job")
class JobWorkflow:
    """One job, until it has a result. Started by hand, it runs only what the log has queued."""

    @workflow.run
    async def run(self, ref: m.JobRef) -> str:
        summary = "Wait for a turn, run, and record the result"
        try:
            limits, route = await read_limits(ref), None
            # The job runs detached, and is watched in slices. So a job that takes days has no
            # more than the usual bound on retries within any one slice.
            while not is_long(limits):
                try:
                    progress = await call(
                        JobActivities.run_job, ref, limits, summary, watches=True, route=route
                    )
                except ActivityError as error:
                    if not was_not_taken(error):
                        raise
                    progress = m.JobProgress(status="open")
                if progress.status != "open":
                    return progress.note
                route = progress.route
            workflow.continue_as_new(ref)
        except Exception as error:
            raise await parked(ref.project, error) from error
