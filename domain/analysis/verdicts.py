"""From a project's runs to its claims: what each comparison concludes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction

from domain.analysis.repeats import earlier_tries
from domain.analysis.reproductions import reproducibility
from domain.analysis.standing import Trial, spoilt_targets, trials_of
from domain.process.contract_results import contracts_in_order
from domain.process.project import Project
from domain.scores.readings import doubts_about
from domain.scores.scales import scale_warnings
from domain.statistics.formulas import holm, mean_and_sd, verdict
from domain.statistics.protocol import TestResult
from domain.statistics.registry import frozen_test
from domain.study.changes import join_words
from domain.study.claims import Analysis, ArmSummary, Claim, ClaimId, Evidence, Pair
from domain.study.history import ContractResults, History
from domain.study.measures import best_of_warning

_NO_HISTORY = History()
_MOST_NAMED = 4


def analyse(
    project: Project, evidence: tuple[Evidence, ...] = (), history: History | None = _NO_HISTORY
) -> Analysis:
    """Computes a project's claims from its runs.

    Claims of the contract in force come first, then those that amendments left behind. With None
    for `history`, the rules are those of formats 1 and 2, which knew of no other project, no
    stopped run and no replication.
    """
    assert project.contract is not None, "only a contract in force is analysed"
    contracts = contracts_in_order(project, history or _NO_HISTORY)
    trials = trials_of(contracts, as_approved=history is None)
    claims, family = _judged({trial: _unadjusted(trial) for trial in _latest_first(trials)})
    is_own = {t: not (t.contract.project or t.contract.void) for t in claims}
    analysis = Analysis(
        contract=project.contract.version,
        family=family,
        claims=tuple(claim for trial, claim in claims.items() if is_own[trial]),
        arms=tuple(_summaries(project, contracts[-1])),
        evidence=evidence,
        reproduction=reproducibility(
            project, project.contract, dict(spoilt_targets(contracts)) if history else {}
        ),
    )
    if history is None:
        return analysis
    replicated = {trial.first for trial in trials}
    others = (t for t in claims if not is_own[t] and (t.has_results or t in replicated))
    return analysis.but(
        history=history,
        earlier=tuple(claims[trial] for trial in others),
        tries=1 + len(earlier_tries(contracts, trials)),
    )


def _latest_first(trials: Sequence[Trial]) -> list[Trial]:
    rank = {
        (place, comparison.id): (-place, number)
        for place, contract in {t.contract.place: t.contract for t in trials}.items()
        for number, comparison in enumerate(contract.comparisons)
    }
    return sorted(trials, key=lambda trial: rank[trial.contract.place, trial.comparison.id])


def _judged(claims: dict[Trial, Claim]) -> tuple[dict[Trial, Claim], int]:
    """The claims with their verdicts, and the size of the family that Holm's correction covers."""
    # A comparison with no test, or with a stopped run, still takes its share of alpha.
    members = [t for t in claims if t.standing in ("confirmatory", "stopped") and _is_judged(t)]
    keys = {t: f"{t.contract.project}/{t.comparison.id}" for t in members}

    def p_values(of: Callable[[Claim], float | None], trials: Iterable[Trial]) -> dict[str, float]:
        found = {keys[t]: of(claims[t]) if claims[t].confirmatory else None for t in trials}
        return {key: 1.0 if p is None else p for key, p in found.items()}

    differing = holm(p_values(lambda c: c.p, members))
    equivalent = holm(p_values(lambda c: c.p_equivalence, (t for t in members if claims[t].margin)))
    judged = claims | {
        t: _with_verdict(claims[t], differing[keys[t]], equivalent.get(keys[t]))
        for t in members
        if claims[t].confirmatory
    }
    for trial, claim in claims.items():
        if trial.standing == "replication" and trial.first:
            judged[trial] = _as_replication(claim, trial.first.contract, judged[trial.first])
    return judged, len(differing)


def _is_judged(trial: Trial) -> bool:
    return trial.contract.counts and not trial.contract.void


def _unadjusted(trial: Trial) -> Claim:
    contract, comparison, metric = trial.contract, trial.comparison, trial.comparison.metric
    is_confirmatory = trial.standing == "confirmatory" and _is_judged(trial)
    pairs = tuple(
        Pair(
            seed=run.seed,
            value=run.values[metric.name],
            against_value=other.values[metric.name],
            job=run.job,
            against_job=other.job,
        )
        for run, other in contract.pairs(comparison)
    )
    test = frozen_test(comparison).run(pairs, comparison)
    warnings = list(_history_warnings(trial))
    warnings += filter(None, [best_of_warning(metric, [c.metric for c in contract.comparisons])])
    warnings += doubts_about(metric.name, (run.doubted or {} for _, run in trial.runs))
    warnings += scale_warnings(v for pair in pairs for v in (pair.value, pair.against_value))
    if all(run.finished for _, run in trial.runs):
        warnings += test.cautions
    else:
        test = TestResult(test.effect, p=1.0 if is_confirmatory else None)
        warnings.append(
            f"Contract {contract.version} was not run to the end of this comparison. Stopping "
            "early can favour a result, so it is not tested"
            + (" and counts in the correction with p = 1." if is_confirmatory else ".")
        )
    return Claim(
        id=comparison.id,
        project=contract.project,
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
        confirmatory=is_confirmatory,
        stopped=trial.standing == "stopped" or None,
        verdict="inconclusive" if is_confirmatory else "exploratory",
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


def _history_warnings(trial: Trial) -> Iterator[str]:
    """What happened before or during the trial's runs that a reader of its result must know."""
    metric = trial.comparison.metric.name
    if trial.standing == "seen":
        where = f" in {trial.seen_in.label}" if trial.seen_in and trial.seen_in.project else ""
        yield (
            f"This comparison was made or changed after results on its seeds had been seen{where}, "
            "so it confirms nothing and its p-value is not adjusted."
            + (" Fresh seeds would make it confirmatory." if trial.first is None else "")
        )
    if trial.stopped:
        yield (
            f"A person stopped {_named(trial.stopped)} after {metric} had been shown. Choosing "
            "which runs to keep can favour a result, so this comparison confirms nothing."
            + (" Fresh seeds would make it confirmatory." if trial.standing == "stopped" else "")
        )
    if failed := [(arm, run.seed) for arm, run in trial.runs if metric in run.failed_after]:
        has_resumed = any(metric in run.failed_after and run.values for _, run in trial.runs)
        yield (
            f"An attempt at {_named(failed)} failed or was lost after {metric} had been shown."
            + " If the next one resumed from a checkpoint, the rule saw only the steps after it."
            * (has_resumed and trial.comparison.metric.has_rule)
        )
    for arm, run in trial.runs:
        if run.dropped:
            yield f'Seed {run.seed} is left out. The PI dropped its run of {arm}: "{run.dropped}"'


def _named(runs: Sequence[tuple[str, int]]) -> str:
    names = join_words([f"{arm} on seed {seed}" for arm, seed in runs], _MOST_NAMED)
    return f"the run{'s' * (len(runs) > 1)} of {names}"


def _with_verdict(claim: Claim, differing: float, equivalent: float | None) -> Claim:
    p = None if claim.p is None else differing
    p_equivalence = None if claim.p_equivalence is None else equivalent
    # The effect itself may be too large or too small for a float. Its sign never is.
    rose = sum(Fraction(pair.value) - Fraction(pair.against_value) for pair in claim.pairs) > 0
    return claim.but(
        p_adjusted=p,
        p_equivalence_adjusted=p_equivalence,
        verdict=verdict(p, p_equivalence, claim.alpha, improved=rose == (claim.better == "higher")),
    )


def _as_replication(claim: Claim, then: ContractResults, first: Claim) -> Claim:
    outcome = (
        "That contract was voided only after this one was approved."
        if then.void
        else f"Its verdict there, {first.verdict}, stands."
    )
    warning = f"This comparison was first tested, on other seeds, in {then.label}. {outcome}"
    return claim.but(
        verdict="replication",
        replicates=ClaimId(project=first.project, contract=first.contract, id=first.id),
        warnings=(warning, *claim.warnings),
    )


def _summaries(project: Project, contract: ContractResults) -> Iterator[ArmSummary]:
    for arm in contract.arms:
        for metric in project.contracts[-1].plan.design(arm.experiment).metrics:
            mean, sd = mean_and_sd([values[metric.name] for values in arm.values.values()])
            yield ArmSummary(
                experiment=arm.experiment,
                condition=arm.condition,
                arm=arm.arm,
                metric=metric.name,
                n=len(arm.values),
                mean=mean,
                sd=sd,
            )
