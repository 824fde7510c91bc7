"""From a project's runs to its claims: which comparisons count, and what each concludes."""

from collections.abc import Iterator
from fractions import Fraction

from domain.claims import Analysis, ArmSummary, Claim, Evidence, Pair
from domain.contracts import Comparison, Contract
from domain.jobs import Job
from domain.project import Project
from domain.reproductions import reproducibility
from domain.statistics import PairedTest, holm, mean_and_sd, paired_test, verdict

_EXPLORATORY = (
    "This comparison was made or changed after results on its seeds had been seen, so it "
    "confirms nothing and its p-value is not adjusted. Fresh seeds would make it confirmatory."
)


def analyse(project: Project, evidence: tuple[Evidence, ...] = ()) -> Analysis:
    """Claims of the contract in force come first, then those that amendments left behind."""
    contract = project.contract
    assert contract is not None, "only a contract in force is analysed"
    claims = [_unadjusted(project, *held) for held in _standing_comparisons(project)]
    family = [claim for claim in claims if claim.confirmatory]
    # A comparison with no test still takes its share of alpha.
    differing = holm({c.id: _or_one(c.p) for c in family})
    equivalent = holm({c.id: _or_one(c.p_equivalence) for c in family if c.margin})
    return Analysis(
        contract=contract.version,
        family=len(differing),
        claims=tuple(_judged(c, differing, equivalent) if c.confirmatory else c for c in claims),
        arms=tuple(_summaries(project, contract)),
        evidence=evidence,
        reproduction=reproducibility(project, contract),
    )


def _standing_comparisons(project: Project) -> Iterator[tuple[Contract, Comparison]]:
    """Each comparison of a contract that is not void, under the latest one that holds it."""
    carried_on: set[str] = set()
    for contract in reversed(project.contracts):
        if not contract.void:
            yield from ((contract, c) for c in contract.comparisons if c.id not in carried_on)
            carried_on.update(c.id for c in contract.comparisons)


def _unadjusted(project: Project, contract: Contract, comparison: Comparison) -> Claim:
    metric = comparison.metric
    seeds = contract.plan.design(comparison.experiment).seeds
    arms = (comparison.arm, comparison.against)
    cells = (contract.cell(comparison.experiment, comparison.condition, arm) for arm in arms)
    treated, control = ([project.jobs[id] for id in cell.jobs] for cell in cells)
    pairs = tuple(
        Pair(
            seed=seed,
            value=job.values[metric.name],
            against_value=other.values[metric.name],
            job=job.spec.id,
            against_job=other.spec.id,
        )
        for seed, job, other in zip(seeds, treated, control, strict=True)
        if job.values and other.values
    )
    test = paired_test(
        [pair.value for pair in pairs],
        [pair.against_value for pair in pairs],
        comparison.alpha,
        metric.margin,
    )
    warnings = [] if comparison.confirmatory else [_EXPLORATORY]
    warnings += [
        f"Seed {job.spec.seed} is left out. The PI dropped its run of {job.spec.arm}: "
        f'"{job.dropped}"'
        for job in (*treated, *control)
        if job.dropped
    ]
    if all(_finished_under(contract, job) for job in (*treated, *control)):
        warnings += _cautions(test, len(pairs), comparison.alpha)
    else:
        test = PairedTest(test.method, test.effect, p=1.0 if comparison.confirmatory else None)
        warnings.append(
            f"Contract {contract.version} was not run to the end of this comparison. Stopping "
            "early can favour a result, so it is not tested"
            + (" and counts in the correction with p = 1." if comparison.confirmatory else ".")
        )
    return Claim(
        id=comparison.id,
        contract=contract.version,
        experiment=comparison.experiment,
        condition=comparison.condition,
        arm=comparison.arm,
        against=comparison.against,
        metric=metric.name,
        better=metric.better,
        unit=metric.unit,
        alpha=comparison.alpha,
        margin=metric.margin,
        confirmatory=comparison.confirmatory,
        verdict="inconclusive" if comparison.confirmatory else "exploratory",
        n=len(pairs),
        effect=test.effect,
        ci_low=test.ci_low,
        ci_high=test.ci_high,
        p=test.p,
        p_exact=test.p_exact,
        p_equivalence=test.p_equivalence,
        warnings=tuple(warnings),
        pairs=pairs,
    )


def _finished_under(contract: Contract, job: Job) -> bool:
    """A job that a later contract had to queue again was not finished under this one."""
    ended = job.status == "succeeded" or job.dropped is not None
    return ended and (job.spec.contract or 0) <= contract.version


def _cautions(test: PairedTest, n: int, alpha: float) -> Iterator[str]:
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


def _judged(claim: Claim, differing: dict[str, float], equivalent: dict[str, float]) -> Claim:
    p = None if claim.p is None else differing[claim.id]
    p_equivalence = None if claim.p_equivalence is None else equivalent[claim.id]
    # The effect itself may be too large or too small for a float. Its sign never is.
    rose = sum(Fraction(pair.value) - Fraction(pair.against_value) for pair in claim.pairs) > 0
    return claim.but(
        p_adjusted=p,
        p_equivalence_adjusted=p_equivalence,
        verdict=verdict(p, p_equivalence, claim.alpha, improved=rose == (claim.better == "higher")),
    )


def _summaries(project: Project, contract: Contract) -> Iterator[ArmSummary]:
    for cell in contract.cells:
        results = [project.jobs[id].values for id in cell.jobs if project.jobs[id].values]
        for metric in contract.plan.design(cell.experiment).metrics:
            mean, sd = mean_and_sd([values[metric.name] for values in results])
            yield ArmSummary(
                experiment=cell.experiment,
                condition=cell.condition,
                arm=cell.arm,
                metric=metric.name,
                n=len(results),
                mean=mean,
                sd=sd,
            )


def _or_one(p: float | None) -> float:
    return 1.0 if p is None else p
