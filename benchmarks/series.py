"""100 jobs that each log a million points: the memory that reading and plotting them adds.

It needs 4 GB of free disk.
"""

import time
from collections.abc import Iterator

import psutil

from benchmarks.bench import Bench, Figure, peak_megabytes

JOBS, POINTS, FEW = 100, 10**6, 1000
JOB = """\
awk -v seed="$SCHOLAR_SEED" -v arm=${#SCHOLAR_ARM} 'BEGIN {
    srand(seed * 100 + arm); print "step,loss"
    for (n = 1; n <= POINTS; n++) printf "%d,%.5f\\n", n, arm / (1 + 9 * n / POINTS) + rand()
}' > metrics.csv
"""


def measure(bench: Bench) -> Iterator[Figure]:
    stack = bench.processes()["supervisor"]
    small, _ = _run(bench, stack, "small", 4, FEW)
    large, seconds = _run(bench, stack, "large", JOBS, POINTS)
    yield Figure(
        f"Peak memory as {JOBS} jobs of {POINTS:,} points are read, plotted and bundled",
        f"{large:.0f} MB ({large - small:+.0f} MB), in {seconds:.0f} s",
        f"4 jobs of {FEW:,} points: {small:.0f} MB",
        "+300 MB",
        large - small < 300,
    )


def _run(
    bench: Bench, stack: psutil.Process, name: str, jobs: int, points: int
) -> tuple[float, float]:
    """The stack's peak memory from the first job to the verified bundle, and the seconds."""
    script = JOB.replace("POINTS", str(points))
    folder = bench.study(name, script, f"seeds = {jobs // 2}\nparallel = 2", ["loss"])
    study = folder / "study.toml"
    rule = "file = 'metrics.csv', reduce = 'mean_last:100'"
    study.write_text(study.read_text().replace("pattern = 'loss=(\\S+)'", rule))
    began = time.perf_counter()
    with peak_megabytes(stack) as samples:
        status = bench.scholar("run", folder, "--approve")
        bench.scholar("export", status["id"], "--out", bench.root / f"{name}-export")
    if not status["bundle"] or not list(bench.root.glob(f"{name}-export/figures/*--curves.pdf")):
        raise SystemExit(f"the {name} study did not get as far as its curves and its bundle")
    return max(samples), time.perf_counter() - began
