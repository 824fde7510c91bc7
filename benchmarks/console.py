"""The console: a page of a long trajectory, the wait for a commit to show, and a large download.

It needs Chromium, the test tools, and 1 GB of free disk.
"""

import json
import statistics
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import httpx
import psutil
from playwright.sync_api import sync_playwright

from benchmarks.bench import Bench, Figure, peak_megabytes
from domain.core.log import Event
from domain.core.people import SYSTEM
from domain.core.spending import Charge, Usage
from domain.process.decide import PROJECTS
from domain.sessions import events as e
from domain.sessions.agents import AgentSpec, Message, PendingToolCall, Reservation
from domain.sessions.commands import OpenAssignment
from domain.sessions.rules import SESSIONS
from outbox.blobs import Blobs
from outbox.record import Record
from outbox.sqlite import Sqlite
from tests.browsers import CHROMIUM, QUIET

ROUNDS = 21
_NOTE_CHANGES = """new MutationObserver(() => {
    for (const {id} of document.querySelectorAll("tr[id]")) (window.seen ??= {})[id] ??= Date.now()
}).observe(document.body, {subtree: true, childList: true})"""


def measure(bench: Bench) -> Iterator[Figure]:
    with bench.api() as api:
        yield _commit_to_browser(bench, api)
        yield _download(bench, api)
        yield _long_trajectory(bench, api)


def _long_trajectory(bench: Bench, api: httpx.Client) -> Figure:
    pages = [f"/trajectories/{_with_session(bench, api, size)}" for size in (1000, 100_000)]
    times: list[list[float]] = [[], []]
    first = [api.get(page).raise_for_status().elapsed.total_seconds() for page in pages]
    time.sleep(5)  # The worker's own relay catches up.
    for _ in range(ROUNDS):
        for page, taken in zip(pages, times, strict=True):
            taken.append(api.get(page).raise_for_status().elapsed.total_seconds())
    short, long = map(statistics.median, times)
    return Figure(
        "The trajectory page at 100,000 events",
        f"{long * 1000:.0f} ms ({long / short:.2f}×); {first[1]:.0f} s the first time",
        f"at 1,000 events: {short * 1000:.0f} ms",
        "2×",
        long / short <= 2,
    )


def _with_session(bench: Bench, api: httpx.Client, size: int) -> str:
    """Ten assignments of ten agents, whose conversations make up the size."""
    id: str = api.post("/v2/projects", json={"name": f"{size} events"}).json()["id"]
    record, words = Record(Sqlite(bench.home.record)), Blobs(bench.home.blobs).put(b"Words.")
    usage, call = Usage(input=1000, output=50), PendingToolCall(index=0, tool="passage_lookup")

    def append(events: Sequence[Event]) -> None:
        as_given = replace(SESSIONS, decide=lambda *_: events)
        label = OpenAssignment(assignment="any", label="Any")
        record.commit(as_given, id, label, actor=SYSTEM, command_id=uuid.uuid4().hex)

    for assignment in (f"search-{number}" for number in range(10)):
        events: list[Event] = [e.AssignmentOpened(assignment=assignment, label="Survey")]
        for agent in (f"{assignment}.member-{number}" for number in range(10)):
            spec = AgentSpec(
                id=agent,
                label="Read",
                parent=assignment,
                assignment=assignment,
                role="panel",
                mode="one-shot",
                instructions=words,
            )
            message = Message(kind="survey", prompt=words)
            events.append(e.AgentStarted(spec=spec, message=message, generation=0))
            for key in (uuid.uuid4().hex for _ in range(size // 400)):
                charge, now = Charge(tokens=1050, usd=0.001), datetime.now(UTC)
                held = Reservation(id=key, agent=agent, charge=charge, expires_at=now)
                events += [
                    e.RequestReserved(reservation=held),
                    e.RequestSettled(reservation=key, agent=agent, charge=charge, usage=usage),
                    e.ReplyReceived(
                        agent=agent,
                        reply=words,
                        model="m",
                        calls=(call,),
                        is_answer=False,
                        seconds=1,
                    ),
                    e.ToolAnswered(agent=agent, call=call, result=words, outcome="ok", seconds=1),
                ]
            events.append(e.AnswerAccepted(agent=agent, output=words))
        append([*events, e.AssignmentClosed(assignment=assignment, status="succeeded")])
    return id


def _commit_to_browser(bench: Bench, api: httpx.Client) -> Figure:
    """From the event's own time to the change in the page."""
    id = api.post("/v2/projects", json={"name": "Live"}).json()["id"]
    record, waits = Record(Sqlite(bench.home.record)), []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_page()
        page.goto(f"{api.post('/v2/sign-in-links').json()['url']}&next=/projects/{id}/members")
        page.evaluate(_NOTE_CHANGES)
        for person in (f"reader{number}" for number in range(ROUNDS)):
            time.sleep(0.5)
            command = {"type": "AssignMember", "person": person, "role": "viewer"}
            api.post(f"/v2/projects/{id}/commands", json=command).raise_for_status()
            page.wait_for_selector(f"#member-{person}")
            committed = datetime.fromisoformat(record.entries(PROJECTS.stream(id))[-1].time)
            shown = page.evaluate(f"seen[{json.dumps(f'member-{person}')}]")
            waits.append(shown - committed.timestamp() * 1000)
        fetch = "async () => { const t = performance.now(); await fetch(location.href); "
        bare = [page.evaluate(fetch + "return performance.now() - t }") for _ in range(ROUNDS)]
    wait = statistics.median(waits)
    return Figure(
        "From a commit to the open page",
        f"{wait:.0f} ms",
        f"fetching that page: {statistics.median(bare):.0f} ms",
        "200 ms",
        wait < 200,
    )


def _download(bench: Bench, api: httpx.Client) -> Figure:
    script = (
        '[ "$SCHOLAR_ARM $SCHOLAR_SEED" = "other 1" ] && truncate -s 1GB "$SCHOLAR_OUTPUT/model"\n'
        'echo "score=$(( SCHOLAR_SEED * ${#SCHOLAR_ARM} ))"\n'
    )
    id = bench.scholar("run", bench.study("large", script, "seeds = 2", ["score"]), "--approve")[
        "id"
    ]
    job = next(j for j in bench.scholar("jobs", id) if (j["arm"], j["seed"]) == ("other", 1))
    folder = bench.scholar("outputs", job["id"])["folder"]

    def fetch(client: httpx.Client, path: str) -> None:
        with client.stream("GET", path) as response:
            assert sum(map(len, response.iter_raw())) == 10**9

    with peak_megabytes(bench.processes()["api"]) as ours:
        fetch(api, f"/v2/projects/{id}/jobs/{job['id']}/outputs/model")
    command = [sys.executable, "-u", "-m", "http.server", "0", "--bind", "127.0.0.1"]
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with psutil.Popen(command, cwd=folder, text=True, **pipes) as peer:
        url = peer.stdout.readline().split()[6].strip("()")
        with peak_megabytes(peer) as theirs, httpx.Client(trust_env=False) as client:
            fetch(client, f"{url}model")
        peer.terminate()
    added = max(ours) - ours[0]
    return Figure(
        "Memory that serving a 1 GB output adds",
        f"{added:.0f} MB",
        f"Python's `http.server`: {max(theirs) - theirs[0]:.0f} MB",
        "50 MB",
        added < 50,
    )
