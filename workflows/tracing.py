"""Keeps a command in its caller's trace as it passes through a running workflow."""

from typing import Any

from opentelemetry import context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from temporalio import worker
from temporalio.contrib.opentelemetry import workflow as traced
from temporalio.converter import PayloadConverter

_HEADER = "_tracer-data"


class CommandTracing(worker.Interceptor):
    """The SDK puts an Update in the trace that started the workflow, and only links its own."""

    def workflow_interceptor_class(
        self, input: worker.WorkflowInterceptorClassInput
    ) -> type[worker.WorkflowInboundInterceptor]:
        return _Inbound


class _Inbound(worker.WorkflowInboundInterceptor):
    async def handle_update_handler(self, input: worker.HandleUpdateInput) -> Any:
        if _HEADER not in input.headers:
            return await super().handle_update_handler(input)
        carrier = PayloadConverter.default.from_payload(input.headers[_HEADER])
        # The handler is a task of its own, so this context ends with it.
        context.attach(TraceContextTextMapPropagator().extract(carrier, context.get_current()))
        traced.completed_span(f"Workflow:{input.update}")
        return await super().handle_update_handler(input)
