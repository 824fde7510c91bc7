"""Whether Harness² helped: paired by task and seed, with intervals over the tasks' means."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import mean

import numpy as np

from domain.core.numbers import format_number, format_together
from domain.core.values import Value
from domain.harness.observations import Method, Observation
from domain.statistics.formulas import mean_interval

FEWEST_TASKS = 10
_ALPHA = 0.05
_RESAMPLES = 10_000
_MOST_REGRESSING = 0.1
_NOISE = 1e-12
Interval = tuple[float, float]


class MethodComparison(Value):
    """The scores of `harness2` minus those of another method."""

    against: Method
    tasks: int
    pairs: int
    gain: float | None
    bootstrap: Interval | None
    t_interval: Interval | None
    wins: int
    losses: int
    regressions: tuple[str, ...]


class MethodSummary(Value):
    method: Method
    runs: int
    unscored: int
    score: float | None
    delivery_rate: float
    tool_error_rate: float | None
    tokens: float | None
    """The mean tokens of a run. `cost` is a mean too."""
    cost: float | None


class Evaluation(Value):
    release: bool
    reasons: tuple[str, ...]
    """Each condition of a release that is not met."""
    warnings: tuple[str, ...]
    margin: float
    comparisons: tuple[MethodComparison, ...]
    methods: tuple[MethodSummary, ...]


def evaluate(observations: Sequence[Observation], margin: float | None = None) -> Evaluation:
    by_method: defaultdict[Method, dict[tuple[str, str], Observation]] = defaultdict(dict)
    for one in sorted(observations, key=lambda one: (one.method, one.task, one.seed)):
        by_method[one.method][one.task, one.seed] = one
    methods = tuple(_summary(method, list(runs.values())) for method, runs in by_method.items())
    others: list[Method] = ["base", "best-of-n"] if "best-of-n" in by_method else ["base"]
    margin = _default_margin(observations) if margin is None else margin
    ours = by_method["harness2"]
    pairs = {
        other: [(ours[key], one) for key, one in by_method[other].items() if key in ours]
        for other in others
    }
    comparisons = tuple(_compared(other, pairs[other], margin) for other in others)
    reasons = (
        *(reason for c in comparisons for reason in _unmet_gain_conditions(c, margin)),
        *(reason for c in comparisons for reason in _grading_failures(c, pairs[c.against])),
        *_worse_rates(pairs["base"]),
    )
    unpaired = (
        f"Runs of {other} and harness2 with no partner of the same task and seed: {len(alone)}, "
        f"such as task {min(alone)[0]}, seed {min(alone)[1]}. They are left out."
        for other in others
        if (alone := ours.keys() ^ by_method[other].keys())
    )
    return Evaluation(
        release=not reasons,
        reasons=reasons,
        warnings=(*_warnings({summary.method: summary for summary in methods}), *unpaired),
        margin=margin,
        comparisons=comparisons,
        methods=methods,
    )


def bootstrap(values: Sequence[float]) -> Interval:
    """The percentile interval of the mean. Its draws come from SHAKE, so they never change."""
    count, means = len(values), list[float]()
    vector, rows = np.array(values), max(1, 10**6 // count)
    for done in range(0, _RESAMPLES, rows):
        size = 4 * count * min(rows, _RESAMPLES - done)
        draws = np.frombuffer(hashlib.shake_128(b"bootstrap %d" % done).digest(size), "<u4")
        means += vector[draws.reshape(-1, count) % count].mean(axis=1).tolist()
    low, high = np.quantile(means, [_ALPHA / 2, 1 - _ALPHA / 2])
    return float(low), float(high)


def _default_margin(observations: Sequence[Observation]) -> float:
    """The default margin: a tenth of 0 to 1 if all scores fit that, else of the scores' range."""
    scores = [one.score for one in observations if one.score is not None]
    return 0.1 if all(0 <= score <= 1 for score in scores) else (max(scores) - min(scores)) / 10


def _compared(
    against: Method, pairs: Sequence[tuple[Observation, Observation]], margin: float
) -> MethodComparison:
    differences = defaultdict(list)
    for ours, theirs in pairs:
        if ours.score is not None and theirs.score is not None:
            differences[ours.task].append(ours.score - theirs.score)
    # One task's seeds are not independent, so each task counts once.
    gains = {task: mean(values) for task, values in differences.items()}
    gains = {task: gain if abs(gain) > _NOISE else 0.0 for task, gain in gains.items()}
    values = list(gains.values())
    low, high = mean_interval(values, _ALPHA)
    return MethodComparison(
        against=against,
        tasks=len(values),
        pairs=sum(map(len, differences.values())),
        gain=mean(values) if values else None,
        bootstrap=bootstrap(values) if len(values) > 1 else None,
        t_interval=None if low is None or high is None else (low, high),
        wins=sum(gain > 0 for gain in values),
        losses=sum(gain < 0 for gain in values),
        regressions=tuple(task for task, gain in gains.items() if gain < -margin - _NOISE),
    )


def _unmet_gain_conditions(c: MethodComparison, margin: float) -> Iterator[str]:
    if c.tasks < FEWEST_TASKS:
        yield f"Tasks with a scored pair against {c.against}: {c.tasks}. It takes {FEWEST_TASKS}."
    for name, interval in (("bootstrap interval", c.bootstrap), ("t-interval", c.t_interval)):
        if interval and interval[0] <= 0:
            subject = f"The 95% {name} of the gain over {c.against}"
            yield f"{subject} starts at {format_number(interval[0], 3)}, which is not above zero."
    if c.against != "base" or not c.tasks:
        return
    if c.wins <= c.losses:
        yield f"It wins on {c.wins} tasks, and loses on {c.losses}."
    if len(c.regressions) > _MOST_REGRESSING * c.tasks + _NOISE:
        yield (
            f"{len(c.regressions)} of {c.tasks} tasks regress by more than "
            f"{format_number(margin, 3)}, "
            f"which is over a tenth: {', '.join(c.regressions[:10])}."
        )


def _grading_failures(
    c: MethodComparison, pairs: Sequence[tuple[Observation, Observation]]
) -> Iterator[str]:
    """Reports if `harness2` broke the grader more often, since those runs may be hidden losses."""
    ours, theirs = (sum(pair[side].score is None for pair in pairs) for side in (0, 1))
    if c.tasks >= FEWEST_TASKS and ours - theirs > _MOST_REGRESSING * len(pairs):
        yield f"Gradings that failed: {ours} of harness2, and only {theirs} of {c.against}."


def _worse_rates(pairs: Sequence[tuple[Observation, Observation]]) -> Iterator[str]:
    """Reports a worse delivery or tool-error rate. Unscored runs count, so they hide no failure."""
    if not pairs:
        return
    ours, base = ([pair[side] for pair in pairs] for side in (0, 1))
    now, before = (mean(one.delivered for one in runs) for runs in (ours, base))
    if now < before:
        yield f"The delivery rate falls {_change(before, now)}."
    errors, errors_before = _error_rate(ours), _error_rate(base)
    if errors is not None and errors_before is not None and errors > errors_before:
        yield f"The tool-error rate rises {_change(errors_before, errors)}."


def _change(before: float, after: float) -> str:
    first, second = format_together([100 * before, 100 * after], 3)
    return f"from {first}% to {second}%"


def _warnings(methods: dict[Method, MethodSummary]) -> Iterator[str]:
    ours, control = methods.get("harness2"), methods.get("best-of-n")
    if control is None:
        yield "best-of-n was not run, so a gain may come from spending more and nothing else."
    elif ours and ours.tokens and control.tokens and control.tokens < 0.8 * ours.tokens:
        yield f"best-of-n spent only {control.tokens / ours.tokens:.0%} as many tokens."
    if any(summary.tool_error_rate is None for summary in methods.values()):
        yield "Tool calls and errors are not given for every method."
    if unscored := sum(summary.unscored for summary in methods.values()):
        yield f"Runs with no score, whose pairs are left out: {unscored}."


def _summary(method: Method, runs: Sequence[Observation]) -> MethodSummary:
    def mean_of(values: Sequence[float | None]) -> float | None:
        known = [value for value in values if value is not None]
        return mean(known) if known else None

    return MethodSummary(
        method=method,
        runs=len(runs),
        unscored=sum(one.score is None for one in runs),
        score=mean_of([one.score for one in runs]),
        delivery_rate=mean(one.delivered for one in runs),
        tool_error_rate=_error_rate(runs),
        tokens=mean_of([one.tokens for one in runs]),
        cost=mean_of([one.cost for one in runs]),
    )


def _error_rate(runs: Sequence[Observation]) -> float | None:
    """Tool errors per call. A run that does not count its calls counts as one call."""
    known = [one for one in runs if one.tool_errors is not None]
    calls = sum(1 if one.tool_calls is None else one.tool_calls for one in known)
    return sum(one.tool_errors or 0 for one in known) / (calls or 1) if known else None
