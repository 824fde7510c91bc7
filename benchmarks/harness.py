"""A harness run, beside the replies on its critical path. The model answers by script."""

import json
import statistics
import time
import urllib.request
from collections.abc import Iterator
from datetime import datetime

from benchmarks.bench import Bench, Figure
from domain.sessions.rules import SESSIONS
from outbox.record import Record
from outbox.sqlite import Sqlite
from tests.servers.casts import cast
from tests.servers.casts.harness import write_then_answer
from tests.servers.models import ModelServer, Reply, Request

ROUNDS = 3
CRITICAL_PATH = 9
"""Three rollouts of two replies each, a proposer, a composer and the selector."""


def measure(bench: Bench) -> Iterator[Figure]:
    script = cast(Deliverable=write_then_answer("answer.txt", "Words."))  # type: ignore[no-untyped-call]

    def slowly(request: Request) -> Reply:
        time.sleep(1)
        reply: Reply = script(request)
        return reply

    with ModelServer(slowly) as server:
        bench.configure(
            "[models.default]\nprovider = 'openai-compatible'\nname = 'scripted'\n"
            f"base_url = '{server.url}/v1'\n"
        )
        # A worker's first request loads the model libraries.
        ours = statistics.median([_seconds(bench, seed) for seed in range(ROUNDS + 1)][1:])
        body, began = json.dumps(server.requests[-1].body).encode(), time.monotonic()
        for _ in range(CRITICAL_PATH):
            urllib.request.urlopen(f"{server.url}/v1/chat/completions", body).read()
        peer = time.monotonic() - began
    yield Figure(
        "A parallel harness run with k = 3 and 1 s replies",
        f"{ours:.2f} s ({ours / peer:.2f}×)",
        f"Its critical path, as {CRITICAL_PATH} bare requests: {peer:.2f} s",
        "1.25×",
        ours <= 1.25 * peer,
    )


def _seconds(bench: Bench, seed: int) -> float:
    """From the run's first commit to its last."""
    run = bench.scholar("harness", "run", "Write some words.", "--k", "3", "--seed", str(seed))
    entries = Record(Sqlite(bench.home.record)).entries(SESSIONS.stream(run["id"]))
    began, ended = (datetime.fromisoformat(entries[at].time) for at in (0, -1))
    return (ended - began).total_seconds()
