"""An approved plan, with the jobs and comparisons that it commits the study to."""

from datetime import datetime

from domain.core.values import Blob, Sha256, Value
from domain.study.plans import Plan, ReproductionTarget
from domain.study.study_file import Metric


class Cell(Value):
    """One arm under one condition.

    A job may be reused from an earlier contract, where its experiment had another name, so go
    from cells to jobs and not the other way.
    """

    experiment: str
    condition: str
    arm: str
    jobs: tuple[str, ...]
    """The id of the job for each of the design's seeds, in their order."""


class Comparison(Value):
    id: str
    """An id that is the same in every contract that asks the same question of the same runs."""
    experiment: str
    condition: str
    arm: str
    against: str
    metric: Metric
    alpha: float
    test: str | None = None
    """The name of its statistical test. None stands for the paired t-test."""
    confirmatory: bool
    """Whether it can confirm: not if made or changed after both arms were seen on a seed."""


class Contract(Value):
    version: int
    digest: Sha256
    """The digest of the plan."""
    plan: Plan
    site: Blob
    cells: tuple[Cell, ...]
    comparisons: tuple[Comparison, ...]
    foreseen: tuple[ReproductionTarget, ...] | None = None
    """A reproduction's targets that were set or changed after results on their seeds were seen."""
    approved_by: str
    approved_at: datetime
    reason: str | None = None
    """The PI's words on approving it, such as why it amends the one before."""
    void: str | None = None
    """The PI's reason for voiding it."""

    def cell(self, experiment: str, condition: str, arm: str) -> Cell:
        wanted = (experiment, condition, arm)
        return next(c for c in self.cells if (c.experiment, c.condition, c.arm) == wanted)

    @property
    def jobs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(job for cell in self.cells for job in cell.jobs))


class BaselineMiss(Value):
    experiment: str
    condition: str
    metric: str
    mean: float
    expected: float
    tolerance: float


class BaselineCheck(Value):
    misses: tuple[BaselineMiss, ...]
    accepted: str | None = None
    """The PI's reason for going on despite the misses."""
