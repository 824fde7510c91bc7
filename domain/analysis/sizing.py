"""How many seeds an experiment needs, going by its pilot."""

from bisect import bisect_left
from collections.abc import Iterator
from statistics import mean, stdev

from domain.core.numbers import format_together
from domain.core.values import Value
from domain.process import pilots
from domain.process.project import Project
from domain.statistics.registry import chosen_test
from domain.study.engineering import Sizing
from domain.study.jobs import Pilot
from domain.study.repositories import Repository

_USUAL = (3, 5, 8, 10, 15, 20, 30, 50, 100, 200, 500, 1000)
_FEWEST = 5


class SeedOption(Value):
    seeds: int
    detectable: float | None = None
    """With 80% power, after correction. None if the pilot's pairs do not differ among seeds."""
    job_hours: float


class SeedOptions(Value):
    metric: str
    spread: float | None = None
    """The standard deviation of the pilot's paired differences."""
    fewest: int
    most: int
    """What the PI's limits on seeds and job-hours allow."""
    rows: tuple[SeedOption, ...]


class Sizer:
    def __init__(self, p: Project, repository: Repository, pilot: Pilot) -> None:
        [self._design], jobs = pilot.plan.experiments, pilots.jobs_of(p, pilot)
        self._original, self._jobs = pilot.plan.original, jobs
        self._spread = pilots.pooled_sd(jobs, self._design, self._design.tested_metrics[0].name)
        seconds = mean(job.result.seconds for job in jobs if job.result)
        self._hours_a_seed = seconds * len(self._design.arms) / 3600
        self._most = repository.max_seeds
        if (limit := repository.budget.job_hours) and self._hours_a_seed:
            # One seed's worth is left for the reruns.
            self._most = max(2, min(self._most, int(limit / self._hours_a_seed) - 1))
        self._fewest = min(_FEWEST, self._most)

    def options(self) -> SeedOptions:
        counts = [n for n in _USUAL if self._fewest < n < self._most]
        return SeedOptions(
            metric=self._design.tested_metrics[0].name,
            spread=self._spread,
            fewest=self._fewest,
            most=self._most,
            rows=tuple(
                SeedOption(
                    seeds=n, detectable=self._detectable(n), job_hours=n * self._hours_a_seed
                )
                for n in dict.fromkeys((self._fewest, *counts, self._most))
            ),
        )

    def to_reproduce(self) -> Sizing | None:
        """The seeds that a reproduction needs. No agent judges them: the PI set the tolerances."""
        from domain.statistics.formulas import t_half_width  # Loads SciPy.

        if self._original is None:
            return None
        targets, alpha = self._original.targets, self._design.alpha
        spreads = [
            stdev(job.values[t.metric] for job in self._jobs if job.spec.arm == t.arm)
            for t in targets
        ]

        def is_enough(seeds: int) -> bool:
            reach = t_half_width(seeds, alpha)
            return all(reach * s <= t.tolerance / 2 for s, t in zip(spreads, targets, strict=True))

        counts = range(self._fewest, self._most)
        seeds = self._fewest + bisect_left(counts, True, key=is_enough)
        short = "Even the most seeds allowed may leave the result inconclusive."
        return Sizing(
            seeds=seeds,
            smallest_effect=targets[0].tolerance or 1,
            rationale="The fewest seeds whose intervals, at the pilot's spread, take up half of "
            "each tolerance.",
            concerns=() if is_enough(seeds) else (short,),
        )

    def faults(self, sizing: Sizing) -> Iterator[str]:
        if not self._fewest <= sizing.seeds <= self._most:
            yield f"`seeds` must be from {self._fewest} to {self._most}."
        elif sizing.seeds < (needed := self._needed(sizing.smallest_effect)):
            found, wanted = format_together(
                [self._detectable(sizing.seeds), sizing.smallest_effect], 3
            )
            yield (
                f"{sizing.seeds} seeds find a difference of {found}, "
                f"and you say that {wanted} matters. Take {needed} or more."
            )

    def _needed(self, effect: float) -> int:
        """The fewest seeds that are enough, or as many as are allowed if even those fall short."""
        counts = range(self._fewest, self._most)
        enough = bisect_left(counts, True, key=lambda n: (self._detectable(n) or 0) <= effect)
        return self._fewest + enough

    def _detectable(self, seeds: int) -> float | None:
        design = self._design
        if not self._spread:
            return None
        alpha = design.alpha / (
            len(design.compare) * len(design.tested_metrics)
        )  # Holm's strictest step.
        return chosen_test(design, design.tested_metrics[0]).detectable_effect(
            self._spread, seeds, alpha
        )
