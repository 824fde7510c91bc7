"""Reaches workflows from outside. Each message starts its workflow if that is not running."""

import asyncio
import contextlib
from collections.abc import Sequence
from typing import Any

from temporalio.client import (
    Client,
    WithStartWorkflowOperation,
    WorkflowExecution,
    WorkflowFailureError,
    WorkflowUpdateFailedError,
)
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError

from activities.core.messages import (
    AssignmentRef,
    CheckRef,
    CommandResult,
    ProjectRef,
    Wake,
)
from domain.core.signatures import Signed
from domain.core.values import Value, digest
from domain.process.signed_commands import CommandOrder
from workflows import names

_PAUSES = (0.05, 0.1, 0.2, 0.5, 1, 2, 4, 8)


class Messenger:
    def __init__(self, client: Client, task_queue: str) -> None:
        self.client = client
        self._task_queue = task_queue

    async def send(self, order: CommandOrder, signed: Signed, title: str) -> CommandResult:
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

    async def _update(self, order: CommandOrder, signed: Signed, title: str) -> CommandResult:
        start: WithStartWorkflowOperation[Any, Any] = WithStartWorkflowOperation(
            "Project",
            ProjectRef(project=order.project),
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            **self._options("Project", [order.project], title),
        )
        receipt: CommandResult = await self.client.execute_update_with_start_workflow(
            names.COMMAND_UPDATE,
            signed,
            start_workflow_operation=start,
            # Temporal tells Updates apart by id alone, so the id must cover the content.
            id=digest(signed.body),
            result_type=CommandResult,
        )
        return receipt

    async def wake(self, project: str, title: str, revision: int | None) -> None:
        """With no `revision`, the project's workflow also starts any child that is missing."""
        await self.client.start_workflow(
            "Project",
            ProjectRef(project=project),
            start_signal=names.WAKE_SIGNAL,
            start_signal_args=[Wake(revision=revision)],
            **self._options("Project", [project], title),
        )

    async def report_missing_jobs(self, project: str, jobs: Sequence[str]) -> None:
        """Has the experiment's workflow start these jobs' workflows again."""
        experiment = self.client.get_workflow_handle(names.workflow_id("Experiment", project))
        with contextlib.suppress(RPCError):  # It has just ended.
            await experiment.signal(names.WAKE_SIGNAL, Wake(ended=tuple(jobs)))

    async def start_standalone(self, id: str, label: str) -> None:
        await self._start(
            names.standalone_type(id), AssignmentRef(scope=id, assignment=id), [id], label
        )

    async def cancel_standalone(self, id: str) -> None:
        """Returns when its workflow has ended, so that another can start under that id."""
        handle = self.client.get_workflow_handle(names.workflow_id(names.standalone_type(id), id))
        with contextlib.suppress(RPCError, WorkflowFailureError):
            await handle.cancel()
            await handle.result()

    async def start_follow_up(self, scope: str, assignment: str) -> None:
        ref = AssignmentRef(scope=scope, assignment=assignment)
        await self._start("FollowUp", ref, [scope, assignment], "Follow-up")

    async def start_checks(self, repository: str, run: int) -> None:
        ref, title = CheckRef(repository=repository, run=run), f"Checks of {repository}, run {run}"
        await self._start("Checks", ref, [repository, str(run)], title)

    async def running(self) -> list[WorkflowExecution]:
        """The running workflows of our task queue. The list lags a little behind the truth."""
        listed = self.client.list_workflows("ExecutionStatus = 'Running'")
        return [run async for run in listed if run.task_queue == self._task_queue]

    async def end_outdated(self) -> None:
        """Ends the workflows that another version started, since their histories would not replay.

        Nothing is lost: jobs run on by themselves, and the reconciler starts today's from the log.
        """
        for run in await self.running():
            if await run.memo_value("version", "") != names.VERSION:
                handle = self.client.get_workflow_handle(run.id, run_id=run.run_id)
                with contextlib.suppress(RPCError):  # It has just ended.
                    await handle.terminate(reason="Durable Scholar was upgraded.")

    async def _start(self, type: str, argument: Value, ids: Sequence[str], title: str) -> None:
        with contextlib.suppress(WorkflowAlreadyStartedError):
            await self.client.start_workflow(type, argument, **self._options(type, ids, title))

    def _options(self, type: str, ids: Sequence[str], title: str) -> dict[str, Any]:
        where = {"id": names.workflow_id(type, *ids), "task_queue": self._task_queue}
        return where | names.start_options(ids[0], title)
