"""What the command line can find at an address, other than our API."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import pytest

from activities.portable.home import Home
from domain.core.errors import Code
from scholar.cli.client import Api
from tests.domain.stories import refused
from workers.stack.client import running_stack
from workers.stack.launch import stop_stack


@pytest.mark.parametrize(
    ("status", "headers", "body", "shown"),
    [
        (301, {"Location": "https://lab.example/v2/hosts"}, b"", "https://lab.example"),
        (200, {"Content-Type": "text/html"}, b"<h1>Sign\n in\x1b</h1>", r"Sign in\x1b"),
        (502, {"Content-Type": "application/json"}, b'{"message": "No upstream"}', "No upstream"),
    ],
)
def test_a_proxys_own_answer_is_a_coded_error(monkeypatch, status, headers, body, shown):
    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        monkeypatch.setenv("SCHOLAR_URL", f"http://127.0.0.1:{proxy.server_port}")
        monkeypatch.setenv("SCHOLAR_TOKEN", "any")

        assert shown in refused(Code.STACK_UNAVAILABLE, Api().get, "hosts")


def test_no_token_goes_to_a_server_that_has_taken_a_stopped_stacks_port(monkeypatch, tmp_path):
    tokens = []

    class Newcomer(BaseHTTPRequestHandler):
        def do_GET(self):
            tokens.append(self.headers["Authorization"])
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(b"{}")

    monkeypatch.setenv("SCHOLAR_HOME", str(tmp_path))
    try:
        api = Api()
        address = urlsplit(running_stack(api.home))
        assert api.get("projects") == []
    finally:
        stop_stack(Home.locate())

    with HTTPServer((address.hostname, address.port), Newcomer) as newcomer:
        threading.Thread(target=newcomer.serve_forever, daemon=True).start()
        refused(Code.STACK_UNAVAILABLE, api.get, "projects")
        newcomer.shutdown()
    assert not any(tokens)
