"""A thousand stub jobs at once: the longest history, and how soon a command is answered."""

import asyncio
import fcntl
import itertools
import time
from collections.abc import Iterator

from temporalio.client import Client

from benchmarks.bench import Bench, Figure

WIDE, NARROW = 1000, 20


def measure(bench: Bench) -> Iterator[Figure]:
    bench.configure(f"jobs.at_once = {WIDE}\n")
    (peer_history, peer_wait), (history, wait) = (_run(bench, n) for n in (NARROW, WIDE))
    yield Figure(
        f"The longest history with `parallel = {WIDE}`, and {WIDE:,} jobs running",
        f"{history:,} events",
        f"with {NARROW}: {peer_history:,}",
        "3,000",
        history <= 3000,
    )
    yield Figure(
        "The slowest command meanwhile",
        f"{wait:.1f} s",
        f"with {NARROW}: {peer_wait:.1f} s",
        "10 s",
        wait <= 10,
    )


def _run(bench: Bench, width: int) -> tuple[int, float]:
    """The baseline's jobs wait for a lock until all of them run. A command is sent each second."""
    lock = bench.root / f"lock-{width}"
    options = f"seeds = {width}\nparallel = {width}\nrunner = 'process'"
    folder = bench.study(f"wide-{width}", f"flock -s {lock} echo n=$SCHOLAR_SEED", options, ["n"])
    waits = []
    with lock.open("w") as held, bench.api() as api:
        fcntl.flock(held, fcntl.LOCK_EX)
        id = bench.scholar("run", folder, "--approve", "--detach")["id"]
        for number in itertools.count():
            began, command = time.monotonic(), {"type": "AllowPanels", "allowed": number % 2 == 0}
            status = api.post(f"/v2/projects/{id}/commands", json=command).raise_for_status().json()
            waits.append(time.monotonic() - began)
            assert not status["error"], status["error"]
            if status["jobs"]["running"] == width:
                fcntl.flock(held, fcntl.LOCK_UN)
            if status["jobs"]["succeeded"] == 2 * width:
                break
            time.sleep(1)
    address = bench.scholar("doctor", "--offline")["urls"]["temporal"]
    return asyncio.run(_longest_history(address, id)), max(waits)


async def _longest_history(address: str, project: str) -> int:
    client = await Client.connect(address)
    runs = client.list_workflows(f"ScholarProject = '{project}' AND WorkflowType != 'Job'")
    handles = [client.get_workflow_handle(run.id, run_id=run.run_id) async for run in runs]
    return max([(await handle.describe()).history_length for handle in handles])
