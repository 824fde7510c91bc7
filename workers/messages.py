"""Reaches workflows from outside. Each message starts its workflow if that is not running."""

import asyncio
import contextlib
from typing import Any

from temporalio.client import (
    Client,
    WithStartWorkflowOperation,
    WorkflowFailureError,
    WorkflowUpdateFailedError,
)
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError

from activities.definitions import AssignmentRef, CheckRef, JobRef, ProjectRef, Receipt, Wake
from domain.jobs import JobSpec
from domain.orders import Order
from domain.signatures import Signed
from domain.signposts import job_signpost
from domain.values import digest
from workflows import names

_PAUSES = (0.05, 0.1, 0.2, 0.5, 1, 2, 4, 8)


class Messenger:
    def __init__(self, client: Client, task_queue: str) -> None:
        self.client = client
        self._task_queue = task_queue

    async def send(self, order: Order, signed: Signed, title: str) -> Receipt:
        """Sending again is safe, since the record knows each command by its id.

        It is also needed: Temporal drops an Update whose workflow was about to end or continue as
        new when other news reached it, even if the command has been committed.
        """
        for pause in _PAUSES:
            try:
                return await self._update(order, signed, title)
            except (RPCError, WorkflowUpdateFailedError):
                await asyncio.sleep(pause)
        return await self._update(order, signed, title)

    async def _update(self, order: Order, signed: Signed, title: str) -> Receipt:
        start: WithStartWorkflowOperation[Any, Any] = WithStartWorkflowOperation(
            names.PROJECT_WORKFLOW,
            ProjectRef(project=order.project),
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            **self._project_options(order.project, title),
        )
        receipt: Receipt = await self.client.execute_update_with_start_workflow(
            names.COMMAND_UPDATE,
            signed,
            start_workflow_operation=start,
            # Temporal tells Updates apart by id alone, so the id must cover the content.
            id=digest(signed.body),
            result_type=Receipt,
        )
        return receipt

    async def wake(self, project: str, title: str, revision: int) -> None:
        await self.client.start_workflow(
            names.PROJECT_WORKFLOW,
            ProjectRef(project=project),
            start_signal=names.WAKE_SIGNAL,
            start_signal_args=[Wake(revision=revision)],
            **self._project_options(project, title),
        )

    async def start_job(self, project: str, spec: JobSpec) -> None:
        with contextlib.suppress(WorkflowAlreadyStartedError):
            await self.client.start_workflow(
                names.JOB_WORKFLOW,
                JobRef(project=project, job=spec.id),
                id=names.job_workflow_id(project, spec.id),
                task_queue=self._task_queue,
                search_attributes=names.of_project(project),
                static_summary=names.summary(job_signpost(spec)),
            )

    async def start_assignment(self, scope: str, assignment: str, label: str) -> None:
        with contextlib.suppress(WorkflowAlreadyStartedError):
            await self.client.start_workflow(
                names.ASSIGNMENT_WORKFLOW,
                AssignmentRef(scope=scope, assignment=assignment),
                id=names.assignment_workflow_id(scope, assignment),
                task_queue=self._task_queue,
                search_attributes=names.of_project(scope),
                static_summary=names.summary(label),
            )

    async def cancel_assignment(self, scope: str, assignment: str) -> None:
        """Returns when its workflow has ended, so that another can start under that id."""
        handle = self.client.get_workflow_handle(names.assignment_workflow_id(scope, assignment))
        with contextlib.suppress(RPCError, WorkflowFailureError):
            await handle.cancel()
            await handle.result()

    async def start_checks(self, repository: str, run: int) -> None:
        with contextlib.suppress(WorkflowAlreadyStartedError):
            await self.client.start_workflow(
                names.CHECKS_WORKFLOW,
                CheckRef(repository=repository, run=run),
                id=names.checks_workflow_id(repository, run),
                task_queue=self._task_queue,
                search_attributes=names.of_project(repository),
                static_summary=names.summary(f"Checks of {repository}, run {run}"),
            )

    def _project_options(self, project: str, title: str) -> dict[str, Any]:
        return {
            "id": names.project_workflow_id(project),
            "task_queue": self._task_queue,
            "search_attributes": names.of_project(project),
            "static_summary": names.summary(title),
        }
