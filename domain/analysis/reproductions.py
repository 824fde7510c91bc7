"""Whether a paper's reported numbers were found again, within their tolerances."""

from collections.abc import Mapping, Sequence

from domain.process.project import Project
from domain.scores.readings import doubts_about
from domain.scores.scales import scale_warnings
from domain.statistics.formulas import mean_and_sd, mean_interval
from domain.study.claims import Agreement, ReproducedNumber, Reproducibility
from domain.study.contracts import Contract
from domain.study.plans import ReproductionTarget

_ROUNDING = 1e-9


def reproducibility(
    p: Project, contract: Contract, spoilt: Mapping[ReproductionTarget, str]
) -> Reproducibility | None:
    """Judges a reproduction. `spoilt` says why these runs cannot settle some reported numbers."""
    if (original := contract.plan.original) is None:
        return None
    family = len(original.targets)
    numbers = tuple(_judged(p, contract, t, family, spoilt.get(t)) for t in original.targets)
    verdicts = {number.verdict for number in numbers}
    worst: Agreement = "fail" if "fail" in verdicts else min(verdicts)
    return Reproducibility(paper=original.paper, verdict=worst, numbers=numbers)


def agreement(
    values: Sequence[float], target: ReproductionTarget, alpha: float, family: int
) -> Agreement:
    """Whether the values reproduce one reported number, within its tolerance.

    The study passes only if every number does, so a pass needs no correction. One failure fails it,
    so that rests on an interval widened by Bonferroni's rule.
    """
    slack = target.tolerance + _ROUNDING * max(abs(target.value), target.tolerance)
    least, most = target.value - slack, target.value + slack
    low, high = mean_interval(values, alpha)
    if low is not None and high is not None and least <= low and high <= most:
        return "pass"
    low, high = mean_interval(values, alpha / family)
    is_apart = (high is not None and high < least) or (low is not None and low > most)
    return "fail" if is_apart else "inconclusive"


def _judged(
    p: Project, contract: Contract, target: ReproductionTarget, family: int, spoilt: str | None
) -> ReproducedNumber:
    jobs = [p.jobs[id] for id in contract.cell(*target.place[:3]).jobs]
    values = [job.values[target.metric] for job in jobs if job.values]
    alpha = contract.plan.design(target.experiment).alpha
    verdict, (low, high) = agreement(values, target, alpha, family), mean_interval(values, alpha)
    warnings = [f"Seed {job.spec.seed} is left out." for job in jobs if job.dropped]
    warnings += doubts_about(target.metric, (job.readings for job in jobs))
    warnings += scale_warnings([*values, target.value])
    if len(values) > 1 and len(set(values)) == 1:
        warnings.append("Every seed gave the same value. Check that the script uses its seed.")
    if verdict == "inconclusive" and agreement(values, target, alpha, 1) == "fail":
        warnings.append(f"It misses by too little to rule out chance among {family} numbers.")
    if target in (contract.foreseen or ()):
        spoilt = "The code, seeds or tolerance changed after results on these seeds had been seen."
    if spoilt:
        verdict = "inconclusive"
        warnings.append(f"{spoilt} Fresh seeds would settle it.")
    return ReproducedNumber(
        **dict(target),
        verdict=verdict,
        n=len(values),
        mean=mean_and_sd(values)[0],
        ci_low=low,
        ci_high=high,
        alpha=alpha,
        warnings=tuple(warnings),
    )
