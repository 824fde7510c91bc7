"""What SCHOLAR_URL can lead to, other than our API."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from domain.errors import Code
from scholar.cli.client import Api
from tests.domain.stories import refused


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
