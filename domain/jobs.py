"""A job: one experiment, condition, arm and seed, however many attempts it takes."""

from datetime import datetime
from typing import Literal

from domain.plans import Plan
from domain.runs import Purpose
from domain.values import Blob, Problem, Sha256, Value

JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class JobSpec(Value):
    id: str
    purpose: Purpose
    contract: int | None = None
    pilot: int | None = None
    original: str | None = None
    """The job that a rerun repeats."""
    experiment: str
    condition: str
    arm: str
    seed: int
    inputs: Sha256

    @property
    def label(self) -> str:
        parts = [f"arm {self.arm}", self.condition, f"seed {self.seed}"]
        return ", ".join(filter(None, parts))


class Result(Value):
    """What the log keeps of a run. The signed manifest has the rest."""

    manifest: Blob
    log: Blob
    values: dict[str, float]
    seconds: float


class Job(Value):
    spec: JobSpec
    status: JobStatus = "queued"
    attempt: int = 0
    """The number of the latest attempt. It never goes back, so no attempt folder is used twice."""
    lost: int = 0
    """Attempts lost with the machine since the job was last queued by a person."""
    started_at: datetime | None = None
    host: str | None = None
    """The id of the one that holds the latest attempt, where there are several."""
    cancelling: bool = False
    withdrawn: bool = False
    """Nothing needs its result any more."""
    result: Result | None = None
    problem: Problem | None = None
    dropped: str | None = None
    """A PI's reason for going on without it."""

    @property
    def is_open(self) -> bool:
        return self.status in ("queued", "running")

    @property
    def values(self) -> dict[str, float]:
        return self.result.values if self.result and self.status == "succeeded" else {}


class Pilot(Value):
    """Exploratory runs of a folder as it was. They are never evidence."""

    number: int
    plan: Plan
    site: Blob
    jobs: tuple[str, ...]
    assignment: str | None = None
    """The agents' assignment that asked for it."""
    epoch: int | None = None
    """The project's, at that time."""
