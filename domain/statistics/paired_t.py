"""The two-sided paired t-test over seeds, which applies wherever no other test does."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from domain.statistics.protocol import TestResult
from domain.study.claims import Pair
from domain.study.contracts import Comparison
from domain.study.metrics import Metric
from domain.study.plans import Design

if TYPE_CHECKING:
    from domain.statistics.formulas import PairedTest


class PairedT:
    name = "paired-t"
    title = "Two-sided paired t-test by seed"
    method = (
        "Runs are paired by seed, and each comparison is a two-sided paired *t*-test at "
        "α\u00a0=\u00a0{}. A sign-flip test, which does not assume normal differences, is given "
        "beside it."
    )

    def applies(self, design: Design, metric: Metric) -> bool:
        return True

    def run(self, pairs: Sequence[Pair], comparison: Comparison) -> TestResult:
        from domain.statistics.formulas import paired_test

        values, against = [p.value for p in pairs], [p.against_value for p in pairs]
        test = paired_test(values, against, comparison.alpha, comparison.metric.margin)
        numbers = {name: value for name, value in asdict(test).items() if name != "method"}
        return TestResult(**numbers, cautions=tuple(_cautions(test, len(pairs), comparison.alpha)))

    def detectable_effect(self, sd: float, seeds: int, alpha: float) -> float:
        from domain.statistics.power import detectable_effect

        return detectable_effect(sd, seeds, alpha)


def _cautions(test: "PairedTest", n: int, alpha: float) -> Iterator[str]:
    match test.method:
        case "too few pairs":
            yield "Fewer than two seeds have a result in both arms, so there is nothing to test."
        case "identical arms":
            yield (
                "The two arms' results are identical on every seed. Check that the script reads "
                "the arm's arguments."
            )
        case "idle seeds":
            yield (
                "Each arm gives an identical result on every seed, so the seeds are repeats of one "
                "run and no test applies. Check that the script uses its seed."
            )
        case "sign-flip":
            yield (
                "The difference is the same on every seed, which leaves the t-test no spread to "
                "work with. The sign-flip test decides, and there is no interval."
            )
            if test.p is not None and test.p >= alpha:
                yield f"With {n} seeds its p-value cannot be below {test.p:.3g}. More are needed."
