"""A stack that waits at a release gate: how fast it answers, and how much memory it holds."""

import statistics
import subprocess
import time
from collections.abc import Iterator

from activities.core.programs.locate import find_program
from activities.settings.programs import ProgramSettings
from benchmarks.bench import SCHOLAR, Bench, Figure, megabytes
from workflows.settings import WorkflowSettings

ROUNDS = 21


def measure(bench: Bench) -> Iterator[Figure]:
    script = 'echo "score=$(( SCHOLAR_SEED * ${#SCHOLAR_ARM} ))"\n'
    folder = bench.study("at-rest", script, "seeds = 20\nparallel = 2", ["score"])
    status = bench.scholar("run", folder, "--approve")
    time.sleep(WorkflowSettings().step_process_idle + 5)

    processes = bench.processes()
    whole = megabytes(processes["supervisor"])
    yield Figure(
        "Memory of the idle stack",
        f"{whole:.0f} MB",
        f"its Temporal server alone: {megabytes(processes['temporal']):.0f} MB",
        "600 MB",
        whole < 600,
    )

    temporal = str(find_program("temporal", ProgramSettings()))
    describe = [temporal, "workflow", "describe", "--workflow-id", status["workflow_id"]]
    describe += ["--address", bench.scholar("doctor")["urls"]["temporal"]]
    own, peer = (
        _seconds(bench, command) for command in ([SCHOLAR, "status", status["id"]], describe)
    )
    yield Figure(
        "A warm `scholar status`",
        f"{own:.2f} s",
        f"`temporal workflow describe`: {peer:.2f} s",
        "0.5 s",
        own < 0.5,
    )


def _seconds(bench: Bench, command: list[str]) -> float:
    times = []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        subprocess.run(command, env=bench.env, capture_output=True, check=True)
        times.append(time.perf_counter() - began)
    return statistics.median(times)
