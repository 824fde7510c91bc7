"""A thousand projects that wait at a gate, beside the same stack with none."""

import time
from collections.abc import Iterator

from benchmarks.bench import Bench, Figure, megabytes

PROJECTS = 1000
WATCHED = 120


def measure(bench: Bench) -> Iterator[Figure]:
    idle_share, idle_memory = _cost(bench)
    with bench.api() as api:
        for number in range(PROJECTS):
            id = api.post("/v2/projects", json={"name": f"Project {number}"}).json()["id"]
            answer = {"type": "AnswerQuestion", "topic": "problem", "answer": "Does it help?"}
            for command in (answer, {"type": "ConfirmBrief"}):
                api.post(f"/v2/projects/{id}/commands", json=command).raise_for_status()
        assert len(api.get("/v2/gates").json()) == PROJECTS
    share, memory = _cost(bench)
    yield Figure(
        "1,000 projects waiting at gates",
        f"{share:.1%} of a core, {memory:.0f} MB",
        f"none: {idle_share:.1%}, {idle_memory:.0f} MB",
        "5%, 1,000 MB",
        share < 0.05 and memory < 1000,
    )


def _cost(bench: Bench) -> tuple[float, float]:
    processes = bench.processes()

    def seconds() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in processes.values())

    time.sleep(30)
    before = seconds()
    time.sleep(WATCHED)
    return (seconds() - before) / WATCHED, megabytes(processes["supervisor"])
