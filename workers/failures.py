"""Takes the message out of each activity's failure before Temporal sees it."""

import asyncio
from typing import Any

from temporalio import worker
from temporalio.exceptions import ApplicationError

from activities.installation.installation import Installation
from activities.installation.stored_messages import store_problem
from domain.core.errors import Code
from domain.core.values import Problem


class StoredFailures(worker.Interceptor):
    """Stores each activity's error as a blob, since it may quote a plan, a log or a model."""

    def __init__(self, installation: Installation) -> None:
        self._installation = installation

    def intercept_activity(
        self, next: worker.ActivityInboundInterceptor
    ) -> worker.ActivityInboundInterceptor:
        return _Inbound(next, self._installation)


class _Inbound(worker.ActivityInboundInterceptor):
    def __init__(self, next: worker.ActivityInboundInterceptor, installation: Installation) -> None:
        super().__init__(next)
        self._installation = installation

    async def execute_activity(self, input: worker.ExecuteActivityInput) -> Any:
        try:
            return await super().execute_activity(input)
        except ApplicationError as error:  # `heartbeating` makes every failure one, with a code.
            problem = Problem(code=Code(str(error.type)), message=error.message)
            failure = await asyncio.to_thread(store_problem, self._installation, problem)
            raise ApplicationError(
                failure.message, failure.stored, type=error.type, non_retryable=error.non_retryable
            ) from None
