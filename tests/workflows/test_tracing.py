import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.lab import eventually

TRACE = "0af7651916cd43dd8448eb211c80319c"


def test_one_trace_follows_a_command_through_api_workflow_and_activity(own_lab):
    lab, spans = own_lab, []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = self.rfile.read(int(self.headers["Content-Length"]))
            for resource in ExportTraceServiceRequest.FromString(sent).resource_spans:
                spans.extend(span for scope in resource.scope_spans for span in scope.spans)
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Collector) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        lab.configure(telemetry={"endpoint": f"http://127.0.0.1:{server.server_port}"})
        id = lab.submit(lab.study(), approve=False)
        # The workflow is running by now, in the trace of the command that started it.
        headers = {"traceparent": f"00-{TRACE}-b7ad6b7169203331-01"}
        route = f"gates/{id}-scope-1/decision"
        lab.request("POST", route, headers=headers, json={"decision": "approve"})

        wanted = {"POST /v2/gates/{gate}/decision", "Workflow:command", "RunActivity:commit_order"}
        eventually(lambda: wanted <= {s.name for s in spans if s.trace_id.hex() == TRACE})
        assert lab.events(id, "GateApproved")[0]["trace_id"] == TRACE
        server.shutdown()
