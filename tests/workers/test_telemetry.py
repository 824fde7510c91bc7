"""Logging and tracing are set once for a process, so each case runs in its own."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

SCRIPT = """
import logging, os, structlog
from opentelemetry import trace
from activities.portable.home import Home
from workers.profiles import load_settings
from workers.telemetry import configure

configure(load_settings(Home.locate()), "scholar-test")
with trace.get_tracer("test").start_as_current_span("approve") as span:
    print(trace.format_trace_id(span.get_span_context().trace_id))
    structlog.get_logger().debug("too quiet")
    structlog.get_logger().info("decided", gate="scope")
    try:
        token = os.environ["A_TOKEN"]
        1 / 0
    except ZeroDivisionError:
        logging.getLogger("temporalio.activity").exception("failed %d times", 2)
"""


@pytest.fixture
def collector():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server.received.append((self.path, ExportTraceServiceRequest.FromString(body)))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def run(home, script=SCRIPT, **variables):
    environment = {"PATH": os.defpath, "SCHOLAR_HOME": str(home), "A_TOKEN": "hunter2", **variables}
    return subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True
    )


def test_with_no_collector_every_line_has_its_trace_id_and_no_exporter_is_loaded(tmp_path):
    ran = run(tmp_path, f"{SCRIPT}\nimport sys; print('opentelemetry.exporter' in sys.modules)")
    trace_id, has_exporter = ran.stdout.split()
    ours, theirs = map(json.loads, ran.stderr.splitlines())
    assert int(trace_id, 16) != 0
    assert has_exporter == "False"
    assert (ours["event"], ours["gate"], ours["trace_id"]) == ("decided", "scope", trace_id)
    assert (theirs["event"], theirs["trace_id"]) == ("failed 2 times", trace_id)
    assert "ZeroDivisionError" in theirs["exception"]


@pytest.mark.parametrize("variable", ["SCHOLAR_TELEMETRY__ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT"])
def test_spans_reach_a_configured_collector(tmp_path, collector, variable):
    endpoint = {variable: f"http://127.0.0.1:{collector.server_port}/"}
    ran = run(tmp_path, SCHOLAR_LOGGING__FORMAT="console", **endpoint)
    ((path, request),) = collector.received
    (batch,) = request.resource_spans
    (span,) = batch.scope_spans[0].spans
    assert (path, span.name, span.trace_id.hex()) == ("/v1/traces", "approve", ran.stdout.strip())
    assert "scholar-test" in str(batch.resource)
    assert "gate=scope" in ran.stderr
    assert "hunter2" not in ran.stderr
