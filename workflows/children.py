"""Starts child workflows that outlive their parent's run, and follows them to their end."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any

from temporalio import workflow
from temporalio.exceptions import ChildWorkflowError, WorkflowAlreadyStartedError

from workflows import names


class Children:
    def __init__(self, project: str) -> None:
        self._project = project
        self.followed: dict[str, asyncio.Task[None]] = {}
        """The children of this run that have not ended, by workflow id."""

    async def start(
        self, type: str, argument: object, id: str, title: str, on_end: Callable[[], None]
    ) -> bool:
        """Returns False if it is running already, as after the parent has continued as new."""

        async def follow(child: workflow.ChildWorkflowHandle[Any, Any]) -> None:
            # A child that failed has parked the project, and is left to a retry or the reconciler.
            with contextlib.suppress(ChildWorkflowError):
                await child
                on_end()
            if self.followed.get(id) is asyncio.current_task():
                del self.followed[id]

        with contextlib.suppress(WorkflowAlreadyStartedError):
            child = await workflow.start_child_workflow(
                type,
                argument,
                id=id,
                parent_close_policy=workflow.ParentClosePolicy.ABANDON,
                cancellation_type=workflow.ChildWorkflowCancellationType.ABANDON,
                **names.start_options(self._project, title),
            )
            self.followed[id] = asyncio.create_task(follow(child))
            return True
        return False
