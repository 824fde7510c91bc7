"""What a statistical test must provide. `registry.TESTS` lists the tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from domain.study.claims import Pair
from domain.study.contracts import Comparison
from domain.study.plans import Design
from domain.study.study_file import Metric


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
    """A test's module is loaded by every process, so it imports SciPy only inside its methods."""

    name: str
    """Contracts store it, and it enters each comparison's id, so it never changes."""
    title: str
    """What the contract gate calls it."""
    method: str
    """How the paper states it, with `*` around italics and `{}` for the level α."""

    def applies(self, design: Design, metric: Metric) -> bool:
        """Whether the plan calls for this test. It must not look at any result."""

    def run(self, pairs: Sequence[Pair], comparison: Comparison) -> TestResult:
        """Tests the arm's minus the other's. `verify` runs it again, to the same result."""

    def detectable_effect(self, sd: float, seeds: int, alpha: float) -> float:
        """The true effect that it finds 80% of the time, when paired differences have this `sd`."""
