"""A metric's measure: where its series is, and the rule that takes one value from it."""

from collections.abc import Sequence

from domain.core.values import Sha256, Value, digest
from domain.scores.readings import Reading
from domain.study.metrics import Metric


class Rereading(Value):
    """A value taken from a finished job's series by a rule that the job did not run under."""

    job: str
    metric: str
    measure: Sha256
    value: float
    reading: Reading


def selector_of(metric: Metric, metrics: Sequence[Metric]) -> Metric | None:
    return next((other for other in metrics if other.name == metric.select_by), None)


def measure_of(metric: Metric, metrics: Sequence[Metric]) -> str | None:
    """The hash of all that decides which number a metric takes from a run.

    None for a metric with no `file` and no rule, which its name and pattern alone decide.
    """
    if not (metric.file or metric.has_rule):
        return None
    by = selector_of(metric, metrics)
    return digest([metric.source, metric.reduce, by and [by.source, by.better]])


def is_best_of_itself(metric: Metric) -> bool:
    return metric.reduce == ("max" if metric.better == "higher" else "min")


def rule_in_words(metric: Metric, metrics: Sequence[Metric], selector_name: str = "") -> str:
    """Which value of a run's series is taken, as a noun phrase."""
    if by := selector_of(metric, metrics):
        extreme = "highest" if by.better == "higher" else "lowest"
        return f"the value at the step where {selector_name or by.name} was {extreme}"
    if metric.select_by:
        return f"the value at the step where {selector_name or metric.select_by} was best"
    if metric.reduce in ("max", "min"):
        extreme = "highest" if metric.reduce == "max" else "lowest"
        return f"the {extreme} value of the run"
    if metric.last_count > 1:
        return f"the mean of the last {metric.last_count} values"
    return "the last value"


def best_of_warning(metric: Metric, metrics: Sequence[Metric]) -> str | None:
    """What a reader must know if a tested metric was itself used to choose the step."""
    by = selector_of(metric, metrics)
    if not (is_best_of_itself(metric) or (by and by.source == metric.source)):
        return None
    return (
        "Each run’s value is the best that the tested metric reached during the run. Choosing the "
        "step on that same metric overstates it, and favours an arm that is noisier or is "
        "evaluated more often."
    )
