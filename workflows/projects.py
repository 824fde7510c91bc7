"""A project's workflow: it does what `next_action` says, and carries commands to the record.

It holds no fact of its own. A new run, or a new Temporal store, picks up from the log.
"""

import asyncio
import contextlib
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from pydantic import ValidationError
from temporalio import workflow
from temporalio.exceptions import (
    ActivityError,
    ApplicationError,
    ChildWorkflowError,
    WorkflowAlreadyStartedError,
)

from activities import definitions as d
from domain.signatures import Signed
from domain.values import Value
from workflows import names
from workflows.assignments import dismiss
from workflows.calls import call, call_briefly, park, parked, problem_of
from workflows.details import awaited, describe

_SIGNPOST = timedelta(days=365)


@workflow.defn(name=names.PROJECT_WORKFLOW)
class ProjectWorkflow:
    @workflow.init
    def __init__(self, ref: d.ProjectRef) -> None:
        self._ref = ref
        self._stale = True
        self._outlook: d.Outlook | None = None
        self._refusal: str | None = None
        self._step: asyncio.Task[None] | None = None
        self._followers: list[asyncio.Task[None]] = []
        self._asked: dict[str, int] = {}
        """The jobs that have a workflow, each with the epoch in which it was started."""
        self._assigned: tuple[str, int] | None = None
        """The same for the assignment."""

    @workflow.run
    async def run(self, ref: d.ProjectRef) -> str:
        try:
            while True:
                outlook = await self._look()
                if outlook:
                    await self._start_jobs(outlook)
                    await self._assign(outlook)
                    self._start_step(outlook)
                if self._is_over() or self._is_long():
                    # No command may be cut off, and one that comes now may bring new work.
                    await workflow.wait_condition(self._is_at_rest)
                    if self._is_long():
                        workflow.continue_as_new(ref)
                    if not self._stale:
                        return outlook.state if outlook else "There is no such project."
                await self._sleep()
        except Exception as error:
            raise await parked(ref.project, error) from error

    @workflow.update(name=names.COMMAND_UPDATE, description="Commits a signed command.")
    async def command(self, signed: Any) -> d.Receipt:
        return await self._commit(signed, gate_only=False)

    @workflow.signal(
        name=names.DECIDE_GATE_SIGNAL, description="Takes the output of `scholar gate sign`."
    )
    async def decide_gate(self, signed: Any = None, *ignored: Any) -> None:
        # A Signal has no reply, so its refusal is shown in the details.
        refusal = (await self._commit(signed, gate_only=True)).refusal
        self._refusal = f"error[{refusal.code}]: {refusal.message}" if refusal else None

    @workflow.signal(name=names.WAKE_SIGNAL, description="Reads the log again.")
    def wake(self, news: d.Wake | None = None) -> None:
        if not (news and self._outlook and news.revision <= self._outlook.revision):
            self._stale = True

    async def _commit(self, message: Any, *, gate_only: bool) -> d.Receipt:
        delivered = d.Delivered(project=self._ref.project, gate_only=gate_only)
        # Anyone can send anything, and it must not fail the workflow.
        with contextlib.suppress(ValidationError):
            delivered = delivered.but(signed=Signed.model_validate(message))
        try:
            receipt: d.Receipt = await call_briefly(
                d.COMMIT_ORDER, delivered, returns=d.Receipt, summary="Check and commit a command"
            )
        except (ActivityError, ApplicationError) as error:
            receipt = d.Receipt(refusal=problem_of(error))
        self._stale = True
        return receipt

    async def _look(self) -> d.Outlook | None:
        self._stale = False
        before = self._outlook
        outlook: d.Outlook | None = await call_briefly(
            d.READ_PROJECT, self._ref, returns=d.Outlook | None, summary="Read the next action"
        )
        if outlook:
            workflow.set_current_details(describe(outlook, self._refusal))
            if not before or (before.state, before.gate) != (outlook.state, outlook.gate):
                gate = outlook.gate_kind
                workflow.upsert_search_attributes(
                    [
                        names.STATE.value_set(outlook.state),
                        names.GATE.value_set(gate) if gate else names.GATE.value_unset(),
                    ]
                )
        self._outlook = outlook
        return outlook

    async def _start_jobs(self, outlook: d.Outlook) -> None:
        wanted = outlook.action.jobs
        new = [job for job in wanted if self._asked.get(job) != outlook.epoch]
        self._asked = dict.fromkeys(wanted, outlook.epoch)
        await asyncio.gather(*(self._start_job(job, outlook.labels[job]) for job in new))

    async def _start_job(self, job: str, label: str) -> None:
        def forget() -> None:
            self._stale |= self._asked.pop(job, None) is not None

        ref = d.JobRef(project=self._ref.project, job=job)
        id = names.job_workflow_id(ref.project, job)
        await self._start_child(names.JOB_WORKFLOW, ref, id, label, forget)

    async def _assign(self, outlook: d.Outlook) -> None:
        def forget() -> None:
            self._assigned, self._stale = None, True

        project, due = self._ref.project, outlook.action.assignment
        for outdated in outlook.outdated:
            await dismiss(d.AssignmentRef(scope=project, assignment=outdated))
        assigned, self._assigned = self._assigned, (due.id, outlook.epoch) if due else None
        if due and assigned != self._assigned:
            ref = d.AssignmentRef(scope=project, assignment=due.id)
            id = names.assignment_workflow_id(project, due.id)
            await self._start_child(
                names.ASSIGNMENT_WORKFLOW, ref, id, outlook.action.reason, forget
            )

    async def _start_child(
        self, name: str, ref: Value, id: str, label: str, on_end: Callable[[], None]
    ) -> None:
        async def follow(child: workflow.ChildWorkflowHandle[Any, Any]) -> None:
            # A child that failed has parked the project, and is left to a retry or the reconciler.
            with contextlib.suppress(ChildWorkflowError):
                await child
                on_end()

        # A child outlives this run, so finding it already started is success.
        with contextlib.suppress(WorkflowAlreadyStartedError):
            child = await workflow.start_child_workflow(
                name,
                ref,
                id=id,
                parent_close_policy=workflow.ParentClosePolicy.ABANDON,
                cancellation_type=workflow.ChildWorkflowCancellationType.ABANDON,
                search_attributes=names.of_project(self._ref.project),
                static_summary=names.summary(label),
            )
            self._followers = [task for task in self._followers if not task.done()]
            self._followers.append(asyncio.create_task(follow(child)))

    def _start_step(self, outlook: d.Outlook) -> None:
        if self._step and self._step.done():
            self._step.result()
            self._step = None
        if outlook.action.step and self._step is None:
            ref = d.StepRef(
                project=self._ref.project, step=outlook.action.step, epoch=outlook.epoch
            )
            self._step = asyncio.create_task(self._take_step(ref, outlook))

    async def _take_step(self, ref: d.StepRef, outlook: d.Outlook) -> None:
        pace, summary = outlook.pace, outlook.action.reason
        try:
            await call(
                d.TAKE_STEP,
                ref,
                returns=None,
                seconds=pace.step_timeout,
                pace=pace,
                summary=summary,
                route=outlook.route,
            )
        except ActivityError as error:
            await park(ref.project, error, ref)

    async def _sleep(self) -> None:
        def has_news() -> bool:
            return self._stale or (self._step is not None and self._step.done())

        outlook = self._outlook
        if outlook and outlook.action.required_by == "human" and not outlook.action.jobs:
            # The timer does no work: it is how the UI's timeline says what is awaited.
            with contextlib.suppress(TimeoutError):
                await workflow.wait_condition(
                    has_news, timeout=_SIGNPOST, timeout_summary=awaited(outlook)
                )
        else:
            await workflow.wait_condition(has_news)

    def _is_over(self) -> bool:
        return self._outlook is None or not self._outlook.action.needs_workflow

    def _is_long(self) -> bool:
        info = workflow.info()
        limit = self._outlook.pace.history_length if self._outlook else None
        return info.is_continue_as_new_suggested() or (
            limit is not None and info.get_current_history_length() > limit
        )

    def _is_at_rest(self) -> bool:
        return workflow.all_handlers_finished() and (self._step is None or self._step.done())
