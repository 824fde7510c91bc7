"""What the machinery adds to a panel's wait, and how a long agent's history grows.

The model is the tests' loopback server, which answers by script.
"""

import asyncio
import json
import re
import statistics
import time
import urllib.request
from collections.abc import Iterator
from datetime import datetime
from itertools import count

from temporalio.client import Client

from benchmarks.bench import Bench, Figure
from domain.sessions import events as e
from domain.sessions.rules import SESSIONS
from outbox.record import Record
from outbox.sqlite import Sqlite
from tests.servers.models import ModelServer, Reply, Request, answer, call

ROUNDS = 5
_serial = count(1)


def measure(bench: Bench) -> Iterator[Figure]:
    with ModelServer(_slowly) as server:
        bench.configure(
            "[panels]\nenabled = true\nconcurrency = 6\n"
            "[agents]\nmax_steps = 200\ntokens = 100_000_000\n"
            "[models.default]\nprovider = 'openai-compatible'\nname = 'scripted'\n"
            f"base_url = '{server.url}/v1'\n"
        )
        yield _panel(bench, server)
        yield _history(bench, server)


def _panel(bench: Bench, server: ModelServer) -> Figure:
    """From the commit that starts the members to the one that accepts the last answer."""
    _ideate(bench, panels=True)  # A worker's first request loads the model libraries.
    ours, theirs = [], []
    for _ in range(ROUNDS):
        stream = SESSIONS.stream(_ideate(bench, panels=True))
        entries = Record(Sqlite(bench.home.record)).entries(stream)
        accepted = [entry for entry in entries if entry.type == e.AnswerAccepted.__name__]
        started = next(entry for entry in entries if entry.type == e.AgentStarted.__name__)
        began_at, ended_at = (datetime.fromisoformat(x.time) for x in (started, accepted[5]))
        ours.append((ended_at - began_at).total_seconds())

        body = json.dumps(server.requests[-2].body).encode()
        began = time.monotonic()
        urllib.request.urlopen(f"{server.url}/v1/chat/completions", body).read()
        theirs.append(time.monotonic() - began)
    own, peer = statistics.median(ours), statistics.median(theirs)
    return Figure(
        "A panel of six with 1 s replies, at concurrency 6",
        f"{own:.2f} s ({own / peer:.2f}×)",
        f"One bare request: {peer:.2f} s",
        "1.5×",
        own / peer <= 1.5,
    )


def _history(bench: Bench, server: ModelServer) -> Figure:
    sizes, sent = [], []
    for steps in (25, 100):

        def script(request: Request, steps: int = steps) -> Reply:
            if request.wants == "Ideas" and request.turn < steps - 1:
                return call("passage_lookup", query=f"look number {request.turn}")
            return _answer(request)

        server.script, server.requests = script, []
        sizes.append(asyncio.run(_history_bytes(bench, _ideate(bench, panels=False))))
        sent.append(sum(len(json.dumps(r.body)) for r in server.requests if r.wants == "Ideas"))
    return Figure(
        "The Temporal history of an agent of 25 steps, and of 100",
        f"{sizes[0] / 1e3:.0f} kB and {sizes[1] / 1e3:.0f} kB ({sizes[1] / sizes[0]:.1f}×)",
        f"Its requests: {sent[0] / 1e3:,.0f} kB and {sent[1] / 1e3:,.0f} kB",
        "Linear (4×, within 10%)",
        sizes[1] / sizes[0] <= 4.4,
    )


async def _history_bytes(bench: Bench, project: str) -> int:
    doctor = bench.scholar("doctor")
    client = await Client.connect(doctor["urls"]["temporal"], namespace=doctor["namespace"])
    runs = client.list_workflows(f"ScholarProject = '{project}' AND WorkflowType = 'Agent'")
    described = [
        await client.get_workflow_handle(run.id, run_id=run.run_id).describe()
        async for run in runs
        if run.id.endswith(".proposer")
    ]
    assert described, "the agent had a workflow"
    return sum(run.raw_info.history_size_bytes for run in described)


def _ideate(bench: Bench, *, panels: bool) -> str:
    folder = bench.root / f"question-{next(_serial)}"
    folder.mkdir()
    (folder / "study.toml").write_text(f"name = '{folder.name}'\nbrief.problem = 'What helps?'\n")
    id: str = bench.scholar("run", folder)["id"]
    if panels:
        bench.scholar("panels", "allow", id)
    bench.scholar("gate", "approve", id)
    time.sleep(3)  # A command that starts meanwhile would take one of the cores.
    assert bench.scholar("wait", id)["next_action"]["code"] == "decide_idea"
    return id


def _slowly(request: Request) -> Reply:
    time.sleep(1)
    return _answer(request)


def _answer(request: Request) -> Reply:
    if request.wants == "Ideas":
        texts = ("title", "hypothesis", "gap", "difference", "falsified_by", "experiment")
        card = dict.fromkeys(texts, "Words.") | {"hypothesis": f"Change {next(_serial)} helps."}
        scores = dict.fromkeys(("importance", "novelty", "feasibility", "testability"), 3)
        return answer(ideas=[{**card, "scores": scores, "nearest_work": [], "queries": ["a"]}])
    if request.wants == "Ranking":
        numbers = re.findall(r'<data of="idea (\d+)">', request.prompt)
        return answer(places=[{"idea": int(n), "reason": "Words."} for n in numbers])
    return answer()
