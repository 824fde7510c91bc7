"""Logs and traces of a worker or API process."""

import logging
import os
import sys

import structlog
from opentelemetry import trace
from opentelemetry.sdk.resources import SERVICE_NAME, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from structlog.typing import EventDict, Processor, WrappedLogger

from workers.settings import LoggingSettings, Settings, TelemetrySettings

_STANDARD_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


def configure(settings: Settings, service: str) -> None:
    """Sets up logs and traces. Call it once, as the process starts."""
    _configure_logs(settings.logging, service)
    _configure_traces(settings.telemetry, service)


def _configure_logs(settings: LoggingSettings, service: str) -> None:
    def add_origin(_logger: WrappedLogger, _method: str, line: EventDict) -> EventDict:
        line["service"] = service
        if (span := trace.get_current_span().get_span_context()).is_valid:
            line["trace_id"] = trace.format_trace_id(span.trace_id)
            line["span_id"] = trace.format_span_id(span.span_id)
        return line

    common: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.stdlib.add_logger_name,
        structlog.processors.TimeStamper(fmt="iso"),
        add_origin,
        # A plain traceback: structlog's richer ones show local variables, which may be secrets.
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        processors=[
            structlog.stdlib.filter_by_level,
            *common,
            structlog.stdlib.ProcessorFormatter.wrap_for_formatter,
        ],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.stdlib.BoundLogger,
    )
    on_terminal = sys.stderr.isatty()
    renderer: Processor = structlog.processors.JSONRenderer()
    if settings.format == "console" or (settings.format is None and on_terminal):
        renderer = structlog.dev.ConsoleRenderer(
            colors=on_terminal, exception_formatter=structlog.dev.plain_traceback
        )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=renderer, foreign_pre_chain=common)
    )
    logging.basicConfig(handlers=[handler], level=settings.level.upper(), force=True)
    logging.captureWarnings(True)


def _configure_traces(settings: TelemetrySettings, service: str) -> None:
    """Sets up tracing. Spans always get ids, which events store, but are exported only if asked."""
    provider = TracerProvider(resource=Resource.create({SERVICE_NAME: service}))
    if settings.endpoint or any(os.environ.get(name) for name in _STANDARD_ENDPOINTS):
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

        base = settings.endpoint and settings.endpoint.rstrip("/").removesuffix("/v1/traces")
        exporter = OTLPSpanExporter(base and f"{base}/v1/traces", timeout=settings.timeout)
        provider.add_span_processor(BatchSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
