"""What the runs of each contract showed, in a form that is the same for any project.

An analysis keeps this for the researcher's earlier projects, so that a bundle can compute its
verdicts again without them.
"""

from collections.abc import Iterator
from functools import cached_property

from domain.core.values import Sha256, Value
from domain.scores.readings import Reading
from domain.study.contracts import Comparison
from domain.study.plans import ReproductionTarget

_LEAST_DISTINCT = 3
"""Fewer distinct values than this can be equal by chance, as accuracies on a small set are."""


class SeedResult(Value):
    """What became of one job of a contract."""

    seed: int
    job: str
    values: dict[str, float]
    """Empty unless it succeeded."""
    finished: bool
    """Whether it succeeded or was dropped under this contract, and not under a later one."""
    was_seen: bool
    """Whether the researcher could know how it comes out, before the next contract's approval."""
    dropped: str | None = None
    stopped_after: tuple[str, ...] = ()
    """The metrics that an attempt had shown when a person stopped it."""
    failed_after: tuple[str, ...] = ()
    """The metrics that an attempt had shown when it failed or was lost."""
    doubted: dict[str, Reading] | None = None
    """The readings of its metrics that hold a doubt, if any do."""


class ArmResults(Value):
    """One arm under one condition."""

    experiment: str
    condition: str
    arm: str
    key: Sha256
    """Equal for arms with the same data and arguments, whatever their names and spelling."""
    runs: tuple[SeedResult, ...]
    code: Sha256 | None = None
    """Earlier code that is its contract's but for edits which the arm did not read."""

    @cached_property
    def values(self) -> dict[int, dict[str, float]]:
        """By seed, for the runs that succeeded."""
        return {run.seed: run.values for run in self.runs if run.values}

    @property
    def seeds(self) -> set[int]:
        return {run.seed for run in self.runs}

    def agrees_with(self, other: "ArmResults", metric: str) -> bool:
        """Whether no seed gave the two a different value."""
        shared = self.values.keys() & other.values.keys()
        return all(self.values[s].get(metric) == other.values[s].get(metric) for s in shared)

    def repeats(self, other: "ArmResults") -> bool:
        """Whether the two gave the same varied values, seed for seed, and so did the same thing."""
        shared = sorted(self.values.keys() & other.values.keys())
        if len(shared) < _LEAST_DISTINCT:
            return False
        ours, theirs = (
            {name: tuple(arm.values[s].get(name) for s in shared) for name in arm.values[shared[0]]}
            for arm in (self, other)
        )
        if any(ours[name] != theirs[name] for name in ours.keys() & theirs.keys()):
            return False
        return any(len(set(v)) >= _LEAST_DISTINCT for v in set(ours.values()) & {*theirs.values()})


class ContractResults(Value):
    """One approved contract, with what its runs showed."""

    project: str | None = None
    """None for the project under analysis."""
    title: str
    hypothesis: str
    version: int
    code: Sha256
    """Equal for contracts that ran the same program."""
    arms: tuple[ArmResults, ...]
    comparisons: tuple[Comparison, ...]
    targets: tuple[ReproductionTarget, ...] = ()
    place: int
    """Its position, from 0, in the order in which all the contracts were approved."""
    void: str | None = None
    void_from: int | None = None
    """The `place` of the first contract that could be approved after it was voided."""
    counts: bool = True
    """False for an earlier project with other code, which is reported and changes no verdict."""

    @cached_property
    def _by_name(self) -> dict[tuple[str, str, str], ArmResults]:
        return {(a.experiment, a.condition, a.arm): a for a in self.arms}

    @property
    def label(self) -> str:
        return f"contract {self.version}" + (f" of project {self.project}" if self.project else "")

    def arm(self, experiment: str, condition: str, arm: str) -> ArmResults:
        return self._by_name[experiment, condition, arm]

    def sides(self, c: Comparison) -> tuple[ArmResults, ArmResults]:
        """The comparison's arm, and the one that it is set against."""
        where = c.experiment, c.condition
        return self.arm(*where, c.arm), self.arm(*where, c.against)

    def programs(self, comparison: Comparison) -> set[tuple[str, str]]:
        """The key and the code of each side, which no unread edit changes."""
        return {(arm.key, arm.code or self.code) for arm in self.sides(comparison)}

    def pairs(self, comparison: Comparison) -> Iterator[tuple[SeedResult, SeedResult]]:
        """The runs of each seed that has a result in both arms."""
        treated, control = self.sides(comparison)
        both = zip(treated.runs, control.runs, strict=True)
        return ((one, other) for one, other in both if one.values and other.values)

    def was_void_before(self, later: "ContractResults") -> bool:
        return self.void_from is not None and self.void_from <= later.place


class History(Value):
    """All that an analysis rests on besides the project's own log."""

    earlier: tuple[ContractResults, ...] = ()
    """The contracts of this researcher's earlier projects on the same question."""
    shown: dict[str, tuple[str, ...]] = {}
    """By attempt, the metrics in its log, for attempts recorded before format 3."""
