"""What a run records about how each score was read, and what that means for the claims."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from domain.core.values import Value
from domain.scores.units import meaning

Doubt = Literal["processes", "step", "pipe", "unreported", "short"]

_WARNINGS: dict[Doubt, str] = {
    "processes": (
        "Several processes of one run, such as ranks, each printed a different score. The last "
        "one printed was taken, and it may cover only that process's share of the data. Combine "
        "the scores, and print the result once."
    ),
    "step": (
        "A program that a run started failed, and the run went on without it. If the score "
        "depends on that program, it is wrong. See the runs' logs."
    ),
    "pipe": (
        "The program that printed the score was cut off by a closed pipe, as `head` leaves one. "
        "The score may be from before the end of the run."
    ),
    "unreported": (
        "A run's Python could not report how it ended, and its wrapper hides the exit status. If "
        "it failed, the score is from before the end. Put `set -eo pipefail` in the wrapper."
    ),
    "short": (
        "A run logged fewer values than its rule averages, so its score is the mean of all that it "
        "logged, those from the start of the run included."
    ),
}


class Reading(Value):
    """How one metric's value was read."""

    unit: str | None = None
    """The unit of a printed value, which is empty for a bare number. None for a metrics file."""
    doubts: tuple[Doubt, ...] = ()


def doubts_about(metric: str, runs: Iterable[Mapping[str, Reading]]) -> Iterator[str]:
    """A warning for each kind of doubt that any of the runs has about a metric."""
    held = {doubt for run in runs if metric in run for doubt in run[metric].doubts}
    return (warning for doubt, warning in _WARNINGS.items() if doubt in held)


def mixed_units(runs: Iterable[tuple[str, str, Mapping[str, Reading]]]) -> list[str]:
    """A sentence for each metric that one experiment's runs printed in different units.

    `runs` holds each run's experiment, job id and readings.
    """
    seen: dict[tuple[str, str], dict[object, str]] = {}
    for experiment, job, readings in runs:
        for metric, reading in readings.items():
            if reading.unit is not None:
                how = f"in {reading.unit}" if reading.unit else "with no unit"
                ways = seen.setdefault((experiment, metric), {})
                ways.setdefault(meaning(reading.unit), f"{how} by job {job}")
    return [
        f"`{metric}` was printed {' and '.join(list(ways.values())[:2])}."
        for (_, metric), ways in seen.items()
        if len(ways) > 1
    ]
