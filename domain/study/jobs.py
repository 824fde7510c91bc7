"""A job: one experiment, condition, arm and seed, however many attempts it takes."""

from datetime import datetime
from typing import Literal

from domain.core.values import Blob, Problem, Sha256, Value
from domain.scores.readings import Reading
from domain.study.measures import Rereading
from domain.study.plans import Plan
from domain.study.runs import Purpose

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


class JobResult(Value):
    """What the log keeps of a run. The signed manifest has the rest."""

    manifest: Blob
    log: Blob
    values: dict[str, float]
    seconds: float
    readings: dict[str, Reading] | None = None
    shown: tuple[str, ...] | None = None
    """For a run that did not succeed, the metrics that it had printed or written by its end."""
    interrupted: bool | None = None
    """Whether it was ended by SIGINT or SIGTERM from outside, as `kill` sends."""
    footprint: Blob | None = None
    """The `Footprint` of what it read, as in its manifest."""


class FailedAttempt(Value):
    """An attempt that started and did not succeed. Retrying the job does not erase it."""

    spec: JobSpec
    """The job's spec at that attempt. A later contract may have queued the job again."""
    number: int
    outcome: Literal["failed", "cancelled", "lost"]
    problem: Problem | None = None
    result: JobResult | None = None
    log: Blob | None = None
    shown: tuple[str, ...] | None = None
    """The metrics that it had shown. None in records of formats 1 and 2, which do not say."""

    @property
    def id(self) -> str:
        return f"{self.spec.id}/attempt-{self.number}"

    @property
    def was_stopped(self) -> bool:
        """Whether a person ended it: by cancelling it or its contract, or with `kill`."""
        return self.outcome == "cancelled" or bool(self.result and self.result.interrupted)


class Job(Value):
    spec: JobSpec
    status: JobStatus = "queued"
    attempt: int = 0
    """The number of the latest attempt. It never goes back, so no attempt folder is used twice."""
    lost: int = 0
    """Attempts lost with the machine since the job was last queued by a person."""
    started_at: datetime | None = None
    host: str | None = None
    """The id of the lab host that has the latest attempt, where there are several."""
    cancelling: bool = False
    withdrawn: bool = False
    """Whether the job's result is no longer needed."""
    result: JobResult | None = None
    problem: Problem | None = None
    dropped: str | None = None
    """A PI's reason for going on without it."""
    failed_attempts: tuple[FailedAttempt, ...] = ()
    """The attempts that did not succeed, oldest first, including the latest."""
    rereadings: tuple[Rereading, ...] | None = None
    """The values that stand for its own, in the latest contract that uses it."""

    @property
    def is_open(self) -> bool:
        return self.status in ("queued", "running")

    @property
    def was_seen(self) -> bool:
        """Whether the researcher could know how it comes out: it ran, or was stopped part-way.

        An attempt that failed by itself does not count, so that mending a crash costs nothing.
        """
        stopped = any(a.was_stopped and a.shown != () for a in self.failed_attempts)
        return stopped or self.status in ("succeeded", "running")

    @property
    def values(self) -> dict[str, float]:
        own = self.result.values if self.result and self.status == "succeeded" else {}
        return own | {r.metric: r.value for r in self.rereadings} if self.rereadings else own

    @property
    def readings(self) -> dict[str, Reading]:
        own = (self.result and self.status == "succeeded" and self.result.readings) or {}
        return own | {r.metric: r.reading for r in self.rereadings} if self.rereadings else own


class Pilot(Value):
    """Exploratory runs of a folder as it was. They are never evidence."""

    number: int
    plan: Plan
    site: Blob
    jobs: tuple[str, ...]
    assignment: str | None = None
    """The agents' assignment that asked for it."""
    epoch: int | None = None
    """The project's epoch when the pilot was requested."""
