"""Empty jobs beside Snakemake's, the wait for the first of them, and ten times as many.

Snakemake is installed into a throwaway environment.
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench, Figure

SNAKEMAKE = "snakemake==9.27.2"
ROUNDS = 3
JOB = 'echo "began=$(date +%s.%N)"\n'
SNAKEFILE = """\
rule all:
    input: expand("out/{n}", n=range(200))
rule job:
    output: "out/{n}"
    shell: "sh job.sh > {output}"
"""


def measure(bench: Bench) -> Iterator[Figure]:
    environment = bench.root / "snakemake"
    subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    subprocess.run([environment / "bin" / "pip", "install", "--quiet", SNAKEMAKE], check=True)
    ours, theirs = [], []
    for round in range(ROUNDS):
        ours.append(_ours(bench, f"empty-{round}", 200))
        theirs.append(_theirs(environment / "bin" / "snakemake", bench.root / f"peer-{round}"))
    first, whole = map(statistics.median, zip(*ours, strict=True))
    peer_first, peer = map(statistics.median, zip(*theirs, strict=True))
    yield Figure(
        "200 empty jobs, two at a time",
        f"{whole:.1f} s ({whole / peer:.2f}×)",
        f"Snakemake: {peer:.1f} s",
        "1×",
        whole <= peer,
    )
    yield Figure(
        "From a gate's decision to the first job",
        f"{first * 1000:.0f} ms",
        f"from Snakemake's start: {peer_first * 1000:.0f} ms",
        "300 ms",
        first < 0.3,
    )
    few, many = whole / 200, _ours(bench, "many", 2000)[1] / 2000
    yield Figure(
        "One of 2,000 empty jobs",
        f"{many * 1000:.0f} ms ({many / few:.2f}×)",
        f"one of 200: {few * 1000:.0f} ms",
        "1.2×",
        many <= 1.2 * few,
    )


def _ours(bench: Bench, name: str, jobs: int) -> tuple[float, float]:
    """The seconds from sending the decision to the start of the first job, and of the last."""
    folder = bench.study(name, JOB, f"seeds = {jobs // 2}\nparallel = 2", ["began"])
    id = bench.scholar("run", folder)["id"]
    with bench.api() as api:
        while True:
            [gate] = bench.scholar("wait", id)["gates"]
            decided = time.time()
            api.post(
                f"/v2/gates/{gate['id']}/decision", json={"decision": "approve"}
            ).raise_for_status()
            if gate["kind"] == "contract":
                break
        while (counts := api.get(f"/v2/projects/{id}").json()["jobs"])["succeeded"] < jobs:
            assert not counts["failed"]
            time.sleep(3)
    bench.scholar("wait", id)
    starts = [job["values"]["began"] - decided for job in bench.scholar("jobs", id)]
    return min(starts), max(starts)


def _theirs(snakemake: Path, folder: Path) -> tuple[float, float]:
    folder.mkdir()
    (folder / "job.sh").write_text(JOB)
    (folder / "Snakefile").write_text(SNAKEFILE)
    began = time.time()
    subprocess.run(
        [snakemake, "--cores", "2", "--quiet"], cwd=folder, capture_output=True, check=True
    )
    starts = [float(out.read_text().partition("=")[2]) - began for out in folder.glob("out/*")]
    return min(starts), max(starts)
