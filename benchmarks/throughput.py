"""Forty one-second jobs, two at a time, from first start to last end by their own clocks."""

import re
import statistics
import subprocess
from collections.abc import Iterator

from benchmarks.bench import Bench, Figure

JOB = 'began=$(date +%s.%N); sleep 1; echo "began=$began ended=$(date +%s.%N)"\n'
ROUNDS = 3


def measure(bench: Bench) -> Iterator[Figure]:
    ours, theirs = [], []
    for round in range(ROUNDS):
        folder = bench.study(f"forty-{round}", JOB, "seeds = 20\nparallel = 2", ["began", "ended"])
        printed = subprocess.run(
            ["xargs", "-P2", "-n1", "sh", "job.sh"],
            input="job\n" * 40,
            cwd=folder,
            capture_output=True,
            text=True,
            check=True,
        ).stdout
        theirs.append(_span([float(stamp) for stamp in re.findall(r"=(\S+)", printed)]))
        jobs = bench.scholar("jobs", bench.scholar("run", folder, "--approve")["id"])
        ours.append(_span([stamp for job in jobs for stamp in job["values"].values()]))

    own, peer = statistics.median(ours), statistics.median(theirs)
    yield Figure(
        "40 one-second jobs, two at a time",
        f"{own:.2f} s ({own / peer:.3f}×)",
        f"`xargs -P2`: {peer:.2f} s",
        "1.05×",
        own / peer <= 1.05,
    )


def _span(stamps: list[float]) -> float:
    assert len(stamps) == 80, "every job reports its start and its end"
    return max(stamps) - min(stamps)
