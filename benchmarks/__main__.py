"""Runs the named benchmarks, or all of them, and prints a Markdown table."""

import argparse
import os
import platform

from benchmarks import (
    agents,
    at_rest,
    console,
    digests,
    harness,
    large_files,
    scale,
    series,
    throughput,
    waiting,
    width,
)
from benchmarks.bench import running_bench

BENCHMARKS = {
    "throughput": throughput,
    "scale": scale,
    "width": width,
    "waiting": waiting,
    "at_rest": at_rest,
    "large_files": large_files,
    "series": series,
    "agents": agents,
    "harness": harness,
    "digests": digests,
    "console": console,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=BENCHMARKS, action="append")
    names = parser.parse_args().only or BENCHMARKS
    print(f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| What | Durable Scholar | Beside | Target |\n|---|---|---|---|")
    for name in names:
        with running_bench() as bench:
            for figure in BENCHMARKS[name].measure(bench):
                target = figure.target + ("" if figure.met else " (missed)")
                print(f"| {figure.what} | {figure.ours} | {figure.peer} | {target} |", flush=True)


main()
