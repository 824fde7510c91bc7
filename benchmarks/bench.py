"""A throwaway home with a real stack, and the figures that a benchmark reports."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import psutil

from activities.portable.home import Home

SCHOLAR = str(Path(sys.executable).with_name("scholar"))


@dataclass(frozen=True)
class Figure:
    what: str
    ours: str
    peer: str
    target: str
    met: bool


@dataclass(frozen=True)
class Bench:
    root: Path

    @property
    def home(self) -> Home:
        return Home(self.root / "home")

    @property
    def env(self) -> dict[str, str]:
        return os.environ | {"SCHOLAR_HOME": str(self.home.root)}

    def configure(self, profile: str) -> None:
        """Starts the stack afresh with this `profile.toml`."""
        self.scholar("down")
        path = self.home.profiles / "local" / "profile.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(profile)
        self.scholar("up", "--detach")

    def scholar(self, *arguments: str | Path) -> Any:
        done = subprocess.run(
            [SCHOLAR, *arguments, "--json"], env=self.env, capture_output=True, check=False
        )
        if done.returncode:
            raise SystemExit(done.stderr.decode())
        return json.loads(done.stdout)

    def study(self, name: str, script: str, experiment: str, metrics: list[str]) -> Path:
        """A sandboxed shell script that prints each metric as `name=value`."""
        folder = self.root / name
        folder.mkdir()
        (folder / "job.sh").write_text(script)
        declared = ", ".join(
            f"{{name = '{metric}', better = 'lower', pattern = '{metric}=(\\S+)'}}"
            for metric in metrics
        )
        (folder / "study.toml").write_text(
            f"name = '{name}'\n"
            "brief.problem = 'What does the machinery cost?'\n"
            "idea.hypothesis = 'Little.'\n"
            "release.rerun = 'none'\n"
            "[experiment]\n"
            "command = ['sh', 'job.sh']\n"
            "arms = {baseline = [], other = []}\n"
            f"metrics = [{declared}]\n{experiment}\n"
        )
        return folder

    def api(self) -> httpx.Client:
        return httpx.Client(
            base_url=self.scholar("doctor", "--offline")["urls"]["console"],
            headers={"Authorization": f"Bearer {self.home.owner_token.read_text()}"},
            timeout=600,
            trust_env=False,
        )

    def processes(self) -> dict[str, psutil.Process]:
        return {p["role"]: psutil.Process(p["pid"]) for p in self.scholar("doctor")["processes"]}


@contextmanager
def running_bench() -> Iterator[Bench]:
    with tempfile.TemporaryDirectory(prefix="scholar-benchmark-") as root:
        bench = Bench(Path(root))
        bench.scholar("up", "--detach")
        try:
            yield bench
        finally:
            bench.scholar("down")


def megabytes(process: psutil.Process) -> float:
    """Resident memory of a process and its descendants. Shared pages count once for each."""
    total = 0
    for member in (process, *process.children(recursive=True)):
        try:
            total += member.memory_info().rss
        except psutil.NoSuchProcess:
            continue
    return total / 1e6


@contextmanager
def peak_megabytes(process: psutil.Process) -> Iterator[list[float]]:
    """Samples from just before the block to its end."""
    samples, done = [megabytes(process)], threading.Event()

    def sample() -> None:
        while not done.wait(0.05):
            samples.append(megabytes(process))

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield samples
    finally:
        done.set()
        sampler.join()
