"""The list of statistical tests, and which of them a comparison gets."""

from domain.core.errors import Code, ScholarError
from domain.statistics.paired_t import PairedT
from domain.statistics.protocol import StatisticalTest
from domain.study.contracts import Comparison
from domain.study.metrics import Metric
from domain.study.plans import Design

TESTS: list[StatisticalTest] = [
    PairedT(),
]
"""The available statistical tests. A comparison gets the first that applies."""


def chosen_test(design: Design, metric: Metric) -> StatisticalTest:
    """The test that a new contract freezes for this metric."""
    return next(test for test in TESTS if test.applies(design, metric))


def frozen_test(comparison: Comparison) -> StatisticalTest:
    """The test that a contract froze, whichever would be chosen today."""
    name = comparison.test or PairedT.name
    if found := next((test for test in TESTS if test.name == name), None):
        return found
    message = f"the contract names the test `{name:.40}`, which this release lacks. Upgrade it."
    raise ScholarError(Code.RECORD_TOO_NEW, message)


def stored_name(test: StatisticalTest) -> str | None:
    """The name that a `Comparison` stores for a test: None for the paired t, so old ids hold."""
    return None if test.name == PairedT.name else test.name
