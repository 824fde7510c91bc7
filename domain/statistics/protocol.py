"""What a statistical test must provide. `registry.TESTS` lists the tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from domain.study.claims import Pair
from domain.study.contracts import Comparison
from domain.study.metrics import Metric
from domain.study.plans import Design


@dataclass(frozen=True)
class TestResult:
    """One comparison's statistics. One that cannot be computed, or fits no float, is None."""

    effect: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p: float | None = None
    p_exact: float | None = None
    p_equivalence: float | None = None
    cautions: tuple[str, ...] = ()
    """Sentences for the claim's warnings, such as why there is no p-value."""


class StatisticalTest(Protocol):
    """A test that compares two arms. Every process loads it, so import SciPy inside methods."""

    name: str
    """The test's id. Contracts and comparisons' ids hold it, so it never changes."""
    title: str
    """What the contract gate calls it."""
    method: str
    """How the paper states it, with `*` around italics and `{}` for the level α."""

    def applies(self, design: Design, metric: Metric) -> bool:
        """Whether the plan calls for this test. It must not look at any result."""

    def run(self, pairs: Sequence[Pair], comparison: Comparison) -> TestResult:
        """Tests an arm minus its control. `verify` runs it again, and must get the same result."""

    def detectable_effect(self, sd: float, seeds: int, alpha: float) -> float:
        """The true effect that it finds 80% of the time, when paired differences have this `sd`."""
