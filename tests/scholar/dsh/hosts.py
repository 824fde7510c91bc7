"""What real DSH needs around it: a model that streams, and a home with no way off loopback."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"input_tokens": 100, "cache_read_input_tokens": 20, "output_tokens": 3}
_UPLOADERS = (
    "session-telemetry-otel",
    "session-log-deepseek",
    "plugin-package-inventory-deepseek",
    "llm-deepseek-account",
)


class StreamingModel(ThreadingHTTPServer):
    """Makes the `calls` that a test has queued, one in each reply, and then says `Done.`"""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.calls, self.offered = f"http://127.0.0.1:{self.server_port}", [], set()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def reply(self, request):
        self.offered |= {tool["name"] for tool in request.get("tools", ())}
        if request.get("tools") and self.calls:
            name, arguments = self.calls.pop(0)
            block = {"type": "tool_use", "id": uuid.uuid4().hex, "name": name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
        stop = {"stop_reason": "tool_use" if "id" in block else "end_turn"}
        message = {"id": "m", "role": "assistant", "model": request["model"], "content": []}
        return {
            "message_start": {"message": message | {"usage": USAGE}},
            "content_block_start": {"index": 0, "content_block": block},
            "content_block_delta": {"index": 0, "delta": delta},
            "content_block_stop": {"index": 0},
            "message_delta": {"delta": stop, "usage": USAGE},
            "message_stop": {},
        }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if not self.path.endswith("/messages"):
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for type, data in self.server.reply(json.loads(body)).items():
            event = json.dumps({"type": type} | data)
            self.wfile.write(f"event: {type}\ndata: {event}\n\n".encode())
        return None

    def log_message(self, *_):
        pass


def confine(dsh_home, url, *rows):
    """Writes the patch that applies to every profile of a home. Returns DSH's variables."""
    account = {"platformOrigin": url, "inferenceOrigin": url, "allowLoopbackHttp": True}
    patch = [
        *({"id": id, "disabled": True} for id in _UPLOADERS),
        {"id": "web-search-deepseek", "config": {"baseURL": url}},
        {"id": "web-deepseek-api", "config": {"baseURL": url}},
        {"id": "deepseek-account", "config": account},
        {"id": "ui-plugin-manager", "config": {"registryProbeEnabled": False}},
        *rows,
    ]
    dsh_home.mkdir(parents=True, exist_ok=True)
    (dsh_home / "cordis.patch.yml").write_text(json.dumps(patch))
    addresses = ("DEEPSEEK_BASE_URL", "DEEPSEEK_SEARCH_BASE_URL")
    addresses += ("DSH_TELEMETRY_OTLP_URL", "DSH_PRODUCT_ANALYTICS_OTLP_URL")
    return dict.fromkeys(addresses, url) | {
        "DSH_TELEMETRY_DISABLED": "1",
        "DEEPSEEK_API_KEY": "sk-scripted",
    }
