"""OpenAlex, Crossref, arXiv, MiniMax and a host of PDFs, on one loopback port.

Each source answers any query with all the works that it knows, in the shelf's order.

    server.add("A title", abstract="…", pages=("Text of page one",))
    server.fail("crossref", 403)
    server.count("crossref")
    server.reset()
"""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.servers import literature_protocols as wire
from tests.servers.literature_protocols import Work

SHELF = (
    Work(
        "Shifted copies as augmentation for digit classifiers",
        "We train digit classifiers on shifted copies of each image. Augmentation by shifts "
        "lowers the error from 2.4% to 1.7% on large scans. Tiny images were not studied.",
        ("Ada Okafor", "Jonas Lindqvist"),
        doi="10.5555/shift.2021.1",
        arxiv="2101.00001",
        pages=(
            "Shifted copies as augmentation for digit classifiers\nWe shift each scan.",
            "Shifts of more than 3 pixels push strokes off the canvas, and accuracy falls.",
        ),
    ),
    Work(
        "When augmentation hurts small classifiers",
        "A small classifier can lack the capacity to fit augmented data, and then underfits.",
        ("Mei Tanaka",),
        2022,
        doi="10.5555/hurts.2022.2",
    ),
    Work(
        "Elastic distortions for low-resolution handwriting",
        "Elastic distortion is an augmentation that suits handwritten digits at low resolution.",
        ("Ravi Menon", "Sofía Álvarez"),
        2019,
        arxiv="1905.00003",
    ),
    Work(
        "Seed variance in small neural networks",
        "Differences between training methods are often smaller than those between seeds.",
        ("Lena van der Berg",),
        2020,
        doi="10.5555/seeds.2020.4",
        arxiv="2003.00004",
    ),
    Work("Tidal patterns of a northern estuary", "", ("Tom Reyes",), 2015, "10.5555/tides.2015.5"),
)


@dataclass(frozen=True)
class Request:
    source: str
    """One of the four, or `pdf`."""
    path: str
    query: dict
    """Of a POST, its JSON."""
    headers: dict
    at: float


@dataclass(frozen=True)
class Reply:
    status: int = 200
    body: object = ""
    """JSON data, text, bytes, or a function that gives chunks to send with no length."""
    headers: dict = field(default_factory=dict)


class LiteratureServer:
    def __init__(self):
        self._listener = _Listener(("127.0.0.1", 0), _Handler)
        self._listener.owner = self
        self.url = f"http://127.0.0.1:{self._listener.server_port}"
        self._lock = threading.Lock()
        self.reset()

    def __enter__(self):
        threading.Thread(target=self._listener.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown()
        self._listener.server_close()

    @property
    def profile(self):
        """The `[literature]` table. It caches nothing, so a change here shows at once."""
        quick = {"pause": "1ms"}
        return {
            "first_pause": "5ms",
            "cache_for": 1e-9,
            **{name: {"base_url": f"{self.url}/{name}", **quick} for name in wire.SOURCES[:3]},
            "web": quick,
            "minimax": {"base_url": f"{self.url}/web"},
            "full_text": {"private_hosts": ["127.0.0.1"], **quick},
        }

    def reset(self, shelf=SHELF):
        """No failures, no requests, and this shelf."""
        self.works, self.requests, self.headers, self._failures = [], [], {}, {}
        for work in shelf:
            self._shelve(work)

    def add(self, title, abstract="", **fields):
        """See `Work`. With no id given, it gets a DOI."""
        if not {"doi", "arxiv"} & set(fields):
            fields["doi"] = f"10.5555/added.{len(self.works)}"
        return self._shelve(Work(title, abstract, **fields))

    def fail(self, source, status=500, body="", headers=None, times=None, after=0):
        """The source, or `pdf`, answers so: for ever, or `times` times, `after` good replies."""
        first = self.count(source) + after
        self._failures[source] = (Reply(status, body, headers or {}), first, times)

    def mend(self, source):
        del self._failures[source]

    def asked(self, source):
        return [request for request in self.requests if request.source == source]

    def count(self, source=None):
        return len(self.asked(source) if source else self.requests)

    def _shelve(self, work):
        if work.pages and not work.pdf:
            work = replace(work, pdf=f"{self.url}/pdf/{len(self.works)}")
        self.works.append(work)
        return work

    def respond(self, request):
        with self._lock:
            number = self.count(request.source)
            self.requests.append(request)
        failure, first, times = self._failures.get(request.source, (None, 0, None))
        if failure and first <= number and (times is None or number < first + times):
            return failure
        if request.source == "pdf":
            return Reply(body=wire.pdf_of(self.works[int(request.path[1:])].pages))
        works = [work for work in self.works if work.is_at(request.source)]
        reply = _SERVICES[request.source](request, works)
        return replace(reply, headers=self.headers.get(request.source, {}))


def _openalex(request, works):
    if request.path != "/works":
        doi = request.path.removeprefix("/works/doi:")
        found = [w for w in works if doi in (w.doi, f"10.48550/arxiv.{w.arxiv}")]
        return Reply(body=wire.openalex(found[0])) if found else Reply(404, "<h1>Not Found</h1>")
    size, cursor = int(request.query.get("per_page", 25)), request.query.get("cursor")
    if size > 100:
        return Reply(400, {"error": "Pagination error.", "message": "per_page is at most 100"})
    start = 0 if cursor in ("*", None) else int(cursor.removeprefix("after-"))
    following = f"after-{start + size}" if cursor and start + size < len(works) else None
    results = [wire.openalex(work) for work in works[start : start + size]]
    return Reply(body={"meta": {"count": len(works), "next_cursor": following}, "results": results})


def _crossref(request, works):
    if request.path != "/works":
        found = [work for work in works if request.path == f"/works/{work.doi}"]
        if not found:
            return Reply(404, "Resource not found.")
        return Reply(body={"status": "ok", "message": wire.crossref(found[0])})
    items = [wire.crossref(work) for work in works[: int(request.query.get("rows", 20))]]
    return Reply(body={"status": "ok", "message": {"total-results": len(works), "items": items}})


def _arxiv(request, works):
    if id := request.query.get("id_list"):
        works = [work for work in works if work.arxiv == id]
    elif request.path != "/api/query" or not request.query.get("search_query"):
        return Reply(400, wire.error_feed("Either a search_query or id_list must be specified"))
    most = int(request.query.get("max_results", 10))
    return Reply(body=wire.feed(map(wire.entry, works[:most]), len(works)))


def _minimax(request, works):
    if request.path != "/v1/coding_plan/search" or "q" not in request.query:
        return Reply(404, "404 page not found")
    if not request.headers.get("authorization", "").startswith("Bearer "):
        return Reply(body={"base_resp": {"status_code": 1004, "status_msg": "login fail"}})
    found = {"organic": [wire.minimax(work) for work in works[:10]], "related_searches": []}
    return Reply(body=found | {"base_resp": {"status_code": 0, "status_msg": "success"}})


_SERVICES = {"openalex": _openalex, "crossref": _crossref, "arxiv": _arxiv, "web": _minimax}


class _Listener(ThreadingHTTPServer):
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        url = urlsplit(self.path)
        source, slash, path = url.path[1:].partition("/")
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        query = json.loads(sent) if sent else dict(parse_qsl(url.query))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(source, slash + unquote(path), query, headers, time.time())
        reply = self.server.owner.respond(request)
        body, headers = reply.body, reply.headers
        if not callable(body):
            body = body if isinstance(body, str | bytes) else json.dumps(body)
            body = body.encode() if isinstance(body, str) else body
            headers = {"content-length": len(body), **headers}
        with suppress(ConnectionError):  # A client that gave up.
            self.send_response(reply.status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in body() if callable(body) else [body]:
                self.wfile.write(chunk)

    do_POST = do_GET

    def log_message(self, *_):
        pass
