"""What one attempt at a job produced, and the manifest that vouches for it."""

from datetime import datetime
from typing import Literal

from domain.core.values import Blob, Problem, Sha256, Value
from domain.scores.readings import Reading

Purpose = Literal["formal", "rerun", "pilot"]
Outcome = Literal["succeeded", "failed", "cancelled"]


class Hardware(Value):
    system: str
    machine: str
    processor: str
    cpus: int
    memory: int
    gpus: tuple[str, ...] = ()


class Run(Value):
    """An attempt that ran to an end, as its runner saw it."""

    outcome: Outcome
    problem: Problem | None = None
    """Why it did not succeed."""
    exit_status: int | None = None
    """The process's exit status, negative for a signal."""
    started_at: datetime
    ended_at: datetime
    isolation: tuple[str, ...]
    """What the runner enforced, in words. Empty for none."""
    hardware: Hardware
    values: dict[str, float] = {}
    """Every declared metric, and any other finite number in the metrics file."""
    readings: dict[str, Reading] | None = None
    """How each declared metric was read. None for a failure, and for the rules before format 3."""
    metrics: Blob | None = None
    """The metrics file as the job wrote it."""
    log: Blob
    footprint: Blob | None = None
    """The `Footprint` of what it read. None if that was not observed, so that every file counts."""
    outputs: Blob | None = None
    """The `Tree` of the output folder. The files themselves stay where they were made."""
    series: Blob | None = None
    """The series that were read from its outputs, if a metric names a `file`."""

    @property
    def seconds(self) -> float:
        return max(0.0, (self.ended_at - self.started_at).total_seconds())


class Manifest(Value):
    format: Literal[1] = 1
    project: str
    job: str
    attempt: int
    purpose: Purpose
    contract: int | None = None
    """The contract's version. A pilot has none."""
    plan: Sha256
    experiment: str
    condition: str
    arm: str
    seed: int
    inputs: Sha256
    code: Sha256
    data: dict[str, Sha256]
    environment: Sha256
    command: tuple[str, ...]
    runner: str
    run: Run
