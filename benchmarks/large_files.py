"""A 2 GB data set and a 2 GB output: the memory that they add, and how often data is read.

It needs 4 GB of free disk, and Linux, whose kernel counts the bytes that a process reads.
"""

import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.bench import Bench, Figure, peak_megabytes

SIZE = 2 * 10**9
JOB = """\
[ "$SCHOLAR_ARM $SCHOLAR_SEED" = "other 1" ] && cp data.bin "$SCHOLAR_OUTPUT/model.bin"
echo "score=$(( SCHOLAR_SEED * ${#SCHOLAR_ARM} ))"
"""


def measure(bench: Bench) -> Iterator[Figure]:
    stack = bench.processes()["supervisor"]
    small, large = (_study(bench, name, size) for name, size in (("small", 10**6), ("large", SIZE)))
    _run(bench, stack, _study(bench, "warm-up", 10**6))
    small_peak, small_read = _run(bench, stack, small)
    large_peak, large_read = _run(bench, stack, large)
    yield Figure(
        "Peak memory with 2 GB of data and a 2 GB output",
        f"{large_peak:.0f} MB ({large_peak - small_peak:+.0f} MB)",
        f"the same study with 1 MB of each: {small_peak:.0f} MB",
        "+100 MB",
        large_peak - small_peak < 100,
    )

    _, read_again = _run(bench, stack, large)
    passes = (large_read + read_again - small_read - SIZE) / SIZE  # The output is read once.
    began = time.perf_counter()
    subprocess.run(["sha256sum", large / "data.bin"], capture_output=True, check=True)
    yield Figure(
        "Passes over that data, in 4 jobs and 2 `scholar run`s",
        f"{passes:.2f}",
        f"one pass of `sha256sum`: {time.perf_counter() - began:.1f} s",
        "1",
        passes < 1.1,
    )


def _study(bench: Bench, name: str, size: int) -> Path:
    folder = bench.study(name, JOB, "seeds = 2\ndata = ['data.bin']", ["score"])
    block = os.urandom(10**6)
    with (folder / "data.bin").open("wb") as data:
        data.writelines(block for _ in range(size // len(block)))
    time.sleep(3)  # A file that has only just been written is too fresh for its hash to be kept.
    return folder


def _run(bench: Bench, stack: psutil.Process, folder: Path) -> tuple[float, int]:
    """The stack's peak memory during a `scholar run`, and the bytes that it read."""
    before = _bytes_read(stack)
    with peak_megabytes(stack) as samples:
        bench.scholar("run", folder, "--approve")
    return max(samples), _bytes_read(stack) - before


def _bytes_read(stack: psutil.Process) -> int:
    return sum(p.io_counters().read_chars for p in (stack, *stack.children(recursive=True)))
