"""Counts how often a hypothesis has been tested, void contracts and earlier projects included."""

from collections.abc import Sequence

from domain.analysis.standing import Trial
from domain.study.history import ContractResults


def earlier_tries(
    contracts: Sequence[ContractResults], trials: Sequence[Trial]
) -> list[ContractResults]:
    """The contracts whose results on the same question the last contract has left behind."""
    *before, current = contracts
    if current.targets:
        return _earlier_reproductions(before, current)
    held = [trial for trial in trials if trial.contract is current]
    questions = {question for trial in held for question in _questions(trial)}
    carried_on = {contract.place for trial in held for contract, _ in trial.holders}
    tried = {
        trial.contract.place
        for trial in trials
        if trial.contract is not current and trial.has_results
        # New names hide nothing: a plan that was wholly replaced counts by its hypothesis.
        if _questions(trial) & questions
        or (trial.contract.place not in carried_on and _shares_hypothesis(trial.contract, current))
    }
    return [contract for contract in before if contract.place in tried]


def _questions(trial: Trial) -> set[object]:
    """What the trial asks, by what its arms do and by what they are called."""
    c = trial.comparison
    names = (c.condition, frozenset((c.arm, c.against)), c.metric.name)
    return {(frozenset(trial.arms), c.metric.name), (c.experiment, *names)}


def _shares_hypothesis(one: ContractResults, other: ContractResults) -> bool:
    return one.hypothesis == other.hypothesis


def _earlier_reproductions(
    before: Sequence[ContractResults], current: ContractResults
) -> list[ContractResults]:
    def results(contract: ContractResults) -> frozenset[object]:
        return frozenset(
            (target.place, seed, values[target.metric])
            for target in contract.targets
            for seed, values in contract.arm(*target.place[:3]).values.items()
        )

    distinct = {results(contract): contract for contract in before}
    return [contract for found, contract in distinct.items() if not found <= results(current)]
