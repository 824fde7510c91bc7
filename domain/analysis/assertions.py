"""Holds a claim that an agent noted against what the analysis found. The analysis always wins."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from domain.core.grounding import KnownNumbers
from domain.core.numbers import is_rounding
from domain.core.quantities import Quantity, quantities
from domain.study.claims import Analysis, Claim
from domain.study.notes import Note

_THRESHOLDS = (0.05, 0.01, 0.001)


def discrepancies(note: Note, analysis: Analysis, context: Sequence[str]) -> Iterator[str]:
    """Where a claim's verdicts and numbers differ from the analysis. `context` holds no results."""
    claims = {claim.id: claim for claim in analysis.claims}
    for id in note.cites:
        if id not in claims:
            yield f"{id} is in no contract that stands, so it has no verdict."
        elif claims[id].contract != analysis.contract:
            yield f"{id} was superseded by contract {analysis.contract}."
        elif claims[id].verdict != note.asserts:
            yield f"The verdict of {id} is {claims[id].verdict}, and not {note.asserts}."
    cited = [claims[id] for id in note.cites if id in claims]
    grounds = KnownNumbers([*context, *(words for claim in cited for words in _terms(claim))])
    results = [abs(value) for claim in cited for value in _results(claim, analysis) if value]
    strays = (q for q in quantities(note.text) if not grounds.hold(q) and not _fits(q, results))
    for written in dict.fromkeys(quantity.written for quantity in strays):
        yield f"“{written}” is no statistic of the comparisons that it cites."


def _terms(claim: Claim) -> Iterator[str]:
    yield from (claim.id, claim.experiment, claim.condition, claim.arm, claim.against, claim.metric)
    yield f"{claim.n} seeds, alpha {claim.alpha}, {100 * (1 - claim.alpha):g}% interval"
    p = claim.p if claim.p_adjusted is None else claim.p_adjusted
    yield from (f"p < {level}" for level in _THRESHOLDS if p is not None and p < level)


def _results(claim: Claim, analysis: Analysis) -> Iterator[float | None]:
    yield from (claim.effect, claim.ci_low, claim.ci_high, claim.margin)
    yield from (claim.p, claim.p_adjusted, claim.p_exact)
    yield from (claim.p_equivalence, claim.p_equivalence_adjusted)
    cell = claim.experiment, claim.condition, claim.metric
    for arm in analysis.arms:
        if (arm.experiment, arm.condition, arm.metric) == cell and arm.arm in (
            claim.arm,
            claim.against,
        ):
            yield from (arm.mean, arm.sd)


def _fits(quantity: Quantity, results: Sequence[float]) -> bool:
    if not isinstance(quantity.value, Decimal):
        return False
    scales = {"": (1,), "percent": (1, 100)}.get(quantity.unit, ())
    return any(is_rounding(f"{quantity.value:f}", x * scale) for x in results for scale in scales)
