"""An approved plan, with the jobs and comparisons that it commits the study to."""

from datetime import datetime

from domain.core.values import Blob, Sha256, Value
from domain.study.measures import Rereading
from domain.study.metrics import Metric
from domain.study.plans import Plan, ReproductionTarget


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
    like: tuple[int, str, str] | None = None
    """The contract, experiment and condition where the arm did the same but for unread edits."""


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
    own_id: str | None = None
    """The id that its runs would give it, if it carries on a test across an unread edit."""
    confirmatory: bool
    """Whether it can confirm: not if made or changed after both arms were seen on a seed."""


class UnreadEdits(Value):
    """Says that runs with this footprint read nothing that a new plan changes in a contract's."""

    contract: int
    experiment: str
    footprint: Sha256


class Keeping(Value):
    """The runs that `--keep-runs` asked a contract to keep, and the reruns that check them."""

    jobs: tuple[str, ...]
    checks: tuple[str, ...]
    cells: tuple[Cell, ...]
    comparisons: tuple[Comparison, ...]
    foreseen: tuple[ReproductionTarget, ...] | None = None
    """These three replace the contract's own if the checks pass."""
    passed: bool | None = None
    """None until the checks have ended. The contract cites the runs only once they have passed."""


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
    rereadings: tuple[Rereading, ...] | None = None
    """Its values from jobs that ran under another rule."""
    approved_by: str
    approved_at: datetime
    reason: str | None = None
    """The PI's words on approving it, such as why it amends the one before."""
    void: str | None = None
    """The PI's reason for voiding it."""
    unread: tuple[UnreadEdits, ...] | None = None
    keeping: Keeping | None = None

    @property
    def awaits_checks(self) -> bool:
        return self.keeping is not None and self.keeping.passed is None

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
