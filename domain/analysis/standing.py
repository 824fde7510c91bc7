"""Decides whether each comparison can confirm anything, from all that was run before it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from domain.study.contracts import Comparison
from domain.study.history import ArmResults, ContractResults, SeedResult
from domain.study.plans import ReproductionTarget

Standing = Literal["confirmatory", "seen", "stopped", "replication"]
"""`seen`: its results could be known before it was approved. `stopped`: a person stopped one of its
runs after it had shown the metric. `replication`: the same comparison had been tested before."""


@dataclass(eq=False)
class Trial:
    """One test of one comparison. Later contracts may carry it on unchanged."""

    holders: list[tuple[ContractResults, Comparison]]
    arms: tuple[str, str]
    """What its two arms do, by the key of the first arm that did the same."""
    standing: Standing = "confirmatory"
    seen_in: ContractResults | None = None
    """The contract whose runs had shown its results."""
    first: "Trial | None" = None
    """The test that it replicates."""
    stopped: list[tuple[str, int]] = field(default_factory=list)
    """The arm and seed of each run that a person stopped after it had shown the metric."""

    @property
    def contract(self) -> ContractResults:
        """The latest contract that holds it, and is not void if there is such a one."""
        return self._holder[0]

    @property
    def comparison(self) -> Comparison:
        return self._holder[1]

    @property
    def runs(self) -> list[tuple[str, SeedResult]]:
        """Each with the name of its arm."""
        return [(arm.arm, run) for arm in self.contract.sides(self.comparison) for run in arm.runs]

    @property
    def has_results(self) -> bool:
        return any(self.contract.pairs(self.comparison))

    @property
    def _holder(self) -> tuple[ContractResults, Comparison]:
        return next((h for h in reversed(self.holders) if not h[0].void), self.holders[-1])


def trials_of(contracts: Sequence[ContractResults], *, as_approved: bool = False) -> list[Trial]:
    """Every test that the contracts made, oldest first.

    With `as_approved`, each keeps the standing that its contract gave it, as in formats 1 and 2.
    """
    past, trials = _Past(), list[Trial]()
    by_arms: defaultdict[frozenset[str], list[Trial]] = defaultdict(list)
    by_id: dict[tuple[str | None, str, bool], Trial] = {}
    for contract in contracts:
        past.recognise(contract)
        for comparison in contract.comparisons:
            one, other = (past.name_of(arm) for arm in contract.sides(comparison))
            alike = by_arms[frozenset((one, other))] if contract.counts and not as_approved else []
            id = contract.project, comparison.id, comparison.confirmatory or as_approved
            twins = (
                t for t in alike if t.arms == (one, other) and _is_twin(t, contract, comparison)
            )
            trial = by_id.get(id) or next(twins, None)
            if trial is None or trial.holders[-1][0] is contract:
                trial = Trial([(contract, comparison)], (one, other))
                if contract.counts and not as_approved:
                    trial.seen_in = past.saw(*contract.sides(comparison))
                    trial.first = next(
                        (t for t in alike if _settles(t, contract, comparison)), None
                    )
                trials.append(trial)
                alike.append(trial)
            else:
                trial.holders.append((contract, comparison))
            by_id[id] = trial
            if not as_approved:
                _note_stopped_runs(trial, contract, comparison)
        past.add(contract)
    for trial in trials:
        trial.standing = _standing(trial)
    return trials


def spoilt_targets(
    contracts: Sequence[ContractResults],
) -> Iterator[tuple[ReproductionTarget, str]]:
    """The reported numbers that the last contract, a reproduction's, cannot settle, and why."""
    *before, contract = contracts
    for target in contract.targets:
        arm = contract.arm(*target.place[:3])
        if seeds := [run.seed for run in arm.runs if target.metric in run.stopped_after]:
            yield target, f"A person stopped the run of seed {seeds[0]} after it had shown a value."
        elif then := next((c for c in before if c.project and _foresaw(c, arm, target)), None):
            yield target, f"Results on these seeds had been seen in {then.label}."


def _foresaw(then: ContractResults, arm: ArmResults, target: ReproductionTarget) -> bool:
    for old in (a for a in then.arms if then.counts and (a.key == arm.key or a.repeats(arm))):
        is_twin = (
            target in then.targets
            and old.seeds == arm.seeds
            and old.agrees_with(arm, target.metric)
            and not any(target.metric in run.stopped_after for run in old.runs)
        )
        if not is_twin and any(run.was_seen and run.seed in arm.seeds for run in old.runs):
            return True
    return False


def _standing(trial: Trial) -> Standing:
    if trial.seen_in or not trial.comparison.confirmatory:
        return "seen"
    return "replication" if trial.first else "stopped" if trial.stopped else "confirmatory"


def _note_stopped_runs(trial: Trial, contract: ContractResults, comparison: Comparison) -> None:
    for arm in contract.sides(comparison):
        for run in (run for run in arm.runs if comparison.metric.name in run.stopped_after):
            if (arm.arm, run.seed) not in trial.stopped:
                trial.stopped.append((arm.arm, run.seed))


def _is_twin(trial: Trial, contract: ContractResults, comparison: Comparison) -> bool:
    """Whether another project ran this very test with the same values, which makes it one test."""
    then, asked = trial.holders[-1]
    sides = zip(then.sides(asked), contract.sides(comparison), strict=True)
    terms = {
        (c.metric.name, c.metric.better, c.metric.margin, c.alpha, c.test)
        for c in (asked, comparison)
    }
    return (
        then.project != contract.project
        and not then.was_void_before(contract)
        and len(terms) == 1
        and asked.metric.is_same_measure(comparison.metric)
        and all(a.seeds == b.seeds and a.agrees_with(b, asked.metric.name) for a, b in sides)
        and (then.code == contract.code or trial.has_results)
    )


def _settles(trial: Trial, contract: ContractResults, comparison: Comparison) -> bool:
    """Whether an earlier test of the same arms has answered the comparison's question.

    One that was given up half-way or sooner has not. It stays in the correction with p = 1.
    """
    then, asked = trial.contract, trial.comparison
    pairs = sum(a.finished and b.finished for a, b in then.pairs(asked))
    return (
        then is not contract
        and (then.code == contract.code or then.programs(asked) == contract.programs(comparison))
        and asked.metric.is_same_measure(comparison.metric)
        and _standing(trial) == "confirmatory"
        and not all(holder.was_void_before(contract) for holder, _ in trial.holders)
        and 2 * pairs > len(then.sides(asked)[0].runs)
    )


class _Past:
    """The arms that have run so far, and the seeds on which each could be seen."""

    def __init__(self) -> None:
        self._arms: list[ArmResults] = []
        self._names: dict[str, str] = {}
        self._seen: defaultdict[str, dict[int, ContractResults]] = defaultdict(dict)

    def recognise(self, contract: ContractResults) -> None:
        """An arm with a new command is an old one if it takes its place and repeats its values."""
        keys = {arm.key for arm in contract.arms}
        gone = [arm for arm in self._arms if arm.key not in keys]
        for arm in (arm for arm in contract.arms if arm.key not in self._names):
            old = next((old for old in gone if old.repeats(arm)), None)
            self._names[arm.key] = self._names[old.key] if old else arm.key

    def name_of(self, arm: ArmResults) -> str:
        return self._names[arm.key]

    def saw(self, one: ArmResults, other: ArmResults) -> ContractResults | None:
        """A contract by which both arms had been seen on one of their seeds."""
        first, second = self._seen[self.name_of(one)], self._seen[self.name_of(other)]
        return next((first[s] for s in sorted(one.seeds) if s in first and s in second), None)

    def add(self, contract: ContractResults) -> None:
        for arm in contract.arms if contract.counts else ():
            self._arms.append(arm)
            for run in (run for run in arm.runs if run.was_seen):
                self._seen[self.name_of(arm)].setdefault(run.seed, contract)
