"""What the analysis concludes, and the evidence that it accepted."""

from typing import Literal

from domain.core.values import Sha256, Value
from domain.study.history import History
from domain.study.plans import ReproductionTarget

Verdict = Literal[
    "supported", "contradicted", "equivalent", "inconclusive", "exploratory", "replication"
]


class Pair(Value):
    seed: int
    value: float
    against_value: float
    job: str
    against_job: str


class ClaimId(Value):
    """Names a claim of this project or of an earlier one."""

    project: str | None = None
    contract: int
    id: str


class Claim(Value):
    """One comparison's result. A statistic that cannot be computed is None, never zero."""

    id: str
    project: str | None = None
    """The earlier project that this result is from. None for this project's own."""
    contract: int
    """The latest contract that holds the comparison."""
    experiment: str
    condition: str
    arm: str
    against: str
    metric: str
    better: Literal["higher", "lower"]
    unit: str
    alpha: float
    margin: float | None = None
    confirmatory: bool
    stopped: bool | None = None
    """Whether it is exploratory because a person stopped a run that had shown its metric."""
    replicates: ClaimId | None = None
    """The first test of the same comparison, whose verdict stands."""
    verdict: Verdict
    n: int
    effect: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p: float | None = None
    p_adjusted: float | None = None
    p_exact: float | None = None
    """The p-value of the sign-flip test."""
    p_equivalence: float | None = None
    p_equivalence_adjusted: float | None = None
    warnings: tuple[str, ...] = ()
    pairs: tuple[Pair, ...]


class ArmSummary(Value):
    experiment: str
    condition: str
    arm: str
    metric: str
    n: int
    mean: float | None = None
    sd: float | None = None


Agreement = Literal["pass", "fail", "inconclusive"]


class ReproducedNumber(ReproductionTarget):
    verdict: Agreement
    n: int
    mean: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    alpha: float
    warnings: tuple[str, ...] = ()


class Reproducibility(Value):
    """A reproduction's result."""

    paper: str
    verdict: Agreement
    numbers: tuple[ReproducedNumber, ...]


class Evidence(Value):
    """A run whose signed manifest was checked against its contract."""

    job: str
    manifest: Sha256


class Analysis(Value):
    contract: int
    """The contract in force."""
    family: int
    """The number of confirmatory comparisons that Holm's correction covers."""
    claims: tuple[Claim, ...]
    arms: tuple[ArmSummary, ...]
    """The mean and spread of each arm of the contract in force."""
    evidence: tuple[Evidence, ...]
    reproduction: Reproducibility | None = None
    history: History | None = None
    """The study's history. This, `earlier` and `tries` are None in formats 1 and 2."""
    earlier: tuple[Claim, ...] | None = None
    """The results of void contracts, and of the researcher's earlier projects."""
    tries: int | None = None
    """How often the hypothesis has been tested, this time included."""

    @property
    def all_claims(self) -> tuple[Claim, ...]:
        return (*self.claims, *(self.earlier or ()))

    def first_test(self, claim: Claim) -> Claim | None:
        """The claim that a replication repeats."""
        if (first := claim.replicates) is None:
            return None
        wanted = (first.project, first.contract, first.id)
        return next(c for c in self.all_claims if (c.project, c.contract, c.id) == wanted)
