"""The tables of results, for the built-in manuscript and for export alike."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import TypeVar

from domain.core.numbers import as_given
from domain.core.values import digest, slug
from domain.manuscript.document import Alignment, Group, Mark, Table, Text, find, joined, say, term
from domain.manuscript.results import Results
from domain.study.claims import Claim
from domain.study.metrics import Metric
from domain.study.plans import Condition, Design

T = TypeVar("T")
_SIGNS = {
    "supported": "△",
    "contradicted": "▽",
    "equivalent": "≈",
    "exploratory": "†",
    "replication": "‡",
}
_MEANINGS = {
    "supported": "significantly better",
    "contradicted": "significantly worse",
    "equivalent": "equivalent",
    "exploratory": "exploratory, so not judged",
    "replication": "a replication, so not judged",
}
_MOST_COLUMNS = 4
_HYPHENATED = r"\w+(-\w+)*"


def file_name(experiment: str, metric: str = "") -> str:
    """A name that is safe for a file and for a label, and that no other pair of names gets."""

    def safe(name: str, pattern: str) -> str:
        plain = re.fullmatch(pattern, name, re.ASCII) and len(name) <= 60
        return name if plain else f"{slug(name, 'x')}-{digest(name)[:6]}"

    return safe(experiment, r"\w+") + (f"-{safe(metric, _HYPHENATED)}" if metric else "")


def portions(items: Sequence[T], most: int) -> list[Sequence[T]]:
    """Splits items into as few parts of a limited size as there can be, about equally long."""
    number = math.ceil(len(items) / most)
    ends = [math.ceil(len(items) * part / number) for part in range(1, number + 1)]
    return [items[start:end] for start, end in pairwise([0, *ends])]


def condition_name(results: Results, design: Design, condition: Condition) -> str:
    """A condition as printed. With no label, a number or one of several factors has its key."""
    values = list(condition.values.values())
    is_word = len(values) == 1 and values[0][:1].isalpha() and values[0] not in ("true", "false")
    shown = results.labels.condition(design.name, condition.label)
    return values[0] if is_word and shown == condition.label else shown


def metric_name(results: Results, design: Design, metric: Metric) -> str:
    """A metric's label or name, with its unit."""
    name = results.labels.metric(design.name, metric.name)
    return f"{name} ({metric.unit})" if metric.unit else name


def level(alpha: float) -> str:
    return f"{as_given(100 - 100 * alpha)}%"


def interval(results: Results, claim: Claim) -> Text:
    if claim.ci_low is None or claim.ci_high is None:
        return (results.of(claim, "ci_low" if claim.ci_low is None else "ci_high"),)
    return say("[{}, {}]", results.of(claim, "ci_low"), results.of(claim, "ci_high"))


def means_tables(results: Results, design: Design) -> Iterator[Table]:
    """Tables of means: arms by condition for each metric or, with no matrix, arms by metric."""
    arms, conditions = [arm.name for arm in design.arms], design.conditions
    [(against, _)] = Counter(other for _, other in design.compare).most_common(1) or [("", 0)]
    verdicts = {
        (c.condition, c.arm, c.metric): c.verdict
        for c in results.claims
        if (c.experiment, c.against) == (design.name, against)
    }

    shown = {arm: results.labels.arm(design.name, arm) for arm in (*arms, against)}
    sizes = sorted({a.n for a in results.analysis.arms if a.experiment == design.name})
    seeds = f"{sizes[0]} to {sizes[-1]}" if len(sizes) > 1 else str(sizes[0])

    def cell(condition: Condition, arm: str, metric: Metric) -> Text:
        summary = results.summary(design.name, condition.label, arm, metric.name)
        mark = Mark(_SIGNS.get(verdicts.get((condition.label, arm, metric.name), ""), ""))
        mean, sd = results.of(summary, "mean"), results.of(summary, "sd")
        return (mean, "\u00a0±\u00a0", sd, mark)

    def tables(subject: str, name: str, grid: Sequence[Sequence[Text]]) -> Iterator[Table]:
        """The grid as tables, several if it is wide. Its first row and column hold names."""
        opening = f"{_of(results, design)}Mean ± standard deviation {subject}."
        for part, columns in enumerate(portions(range(1, len(grid[0])), _MOST_COLUMNS), start=1):
            header, *rows = (tuple(row[i] for i in (0, *columns)) for row in grid)
            used = {mark.sign for mark in find(Mark, rows)}
            key = "; ".join(f"{s}\u00a0{_MEANINGS[v]}" for v, s in _SIGNS.items() if s in used)
            marks = say("Against {}: {}.", term(shown[against]), key)
            yield Table(
                alignments=_alignments(len(columns)),
                header=(header[0], *((*text, Mark("")) for text in header[1:])),
                rows=tuple(rows),
                caption=joined([(opening,), marks if key else ()]),
                label=f"{name}.means{part if part > 1 else ''}",
            )

    grid: list[Sequence[Text]]
    if not conditions[0].label:
        across = [
            f"{metric_name(results, design, m)}\u00a0{'↑↓'[m.better == 'lower']}"
            for m in design.metrics
        ]
        grid = [[(name,) for name in ("Arm", *across)]]
        grid += [
            [(shown[arm],), *(cell(conditions[0], arm, m) for m in design.metrics)] for arm in arms
        ]
        ways = {metric.better: "↑↓"[metric.better == "lower"] for metric in design.metrics}
        key = "; ".join(f"{arrow}\u00a0{way} is better" for way, arrow in ways.items())
        yield from tables(f"over {seeds} seeds ({key})", file_name(design.name), grid)
        return
    for metric in design.metrics:
        turned = len(conditions) > max(len(arms), _MOST_COLUMNS)
        grid = [
            [
                ("Condition" if turned else "Arm",),
                *((condition_name(results, design, c),) for c in conditions),
            ]
        ]
        grid += [[(shown[arm],), *(cell(c, arm, metric) for c in conditions)] for arm in arms]
        unit = metric.unit and f"{metric.unit}; "
        name = results.labels.metric(design.name, metric.name)
        yield from tables(
            f"of {name} over {seeds} seeds ({unit}{metric.better} is better)",
            file_name(design.name, metric.name),
            list(zip(*grid, strict=True)) if turned else grid,
        )


def effects_tables(results: Results, design: Design) -> Iterator[Table]:
    claims = [claim for claim in results.claims if claim.experiment == design.name]
    if not claims:
        return
    names = {
        condition.label: condition_name(results, design, condition)
        for condition in design.conditions
    }
    if not design.conditions[0].label:
        metrics = {
            metric.name: metric_name(results, design, metric) for metric in design.tested_metrics
        }
        claims.sort(key=lambda claim: list(metrics).index(claim.metric))
        subject = (
            f" in {metric_name(results, design, design.tested_metrics[0])}"
            if len(metrics) == 1
            else ""
        )
        yield effects_table(
            results,
            claims,
            lambda claim: "" if subject else metrics[claim.metric],
            say("{}Paired differences{}", _of(results, design), subject),
            f"{file_name(design.name)}.effects",
        )
        return
    for metric in design.tested_metrics:
        yield effects_table(
            results,
            [claim for claim in claims if claim.metric == metric.name],
            lambda claim: names[claim.condition],
            say(
                "{}Paired differences in {}",
                _of(results, design),
                metric_name(results, design, metric),
            ),
            f"{file_name(design.name, metric.name)}.effects",
        )


def effects_table(
    results: Results,
    claims: Sequence[Claim],
    group: Callable[[Claim], str],
    subject: Text,
    label: str,
    *,
    judged: bool = True,
) -> Table:
    """One row for each claim. Neighbours with the same `group` stand under that title.

    Claims that are not `judged`, such as a void contract's, get no column of verdicts.
    """
    others, alphas = {results.shown(c).against for c in claims}, {c.alpha for c in claims}
    statistics = {"p": say("*p*"), "p_adjusted": say("Holm *p*"), "p_exact": say("Sign-flip *p*")}
    corrected = results.analysis.family > 1 and any(c.confirmatory for c in claims)
    if not corrected:
        del statistics["p_adjusted"]
    rows: list[tuple[Text, ...] | Group] = []
    for title, members in groupby(claims, group):
        rows += [Group((title,))] if title else []
        rows += [
            (
                (shown.arm if len(others) == 1 else f"{shown.arm} vs {shown.against}",),
                (results.of(c, "pairs"),),
                (results.of(c, "effect"),),
                interval(results, c),
                *((results.of(c, statistic),) for statistic in statistics),
                *[(results.of(c, "verdict"),)] * judged,
            )
            for c, shown in ((c, results.shown(c)) for c in members)
        ]
    ci = f"{level(*alphas)} CI" if len(alphas) == 1 else "CI"
    minus = say("each arm minus {}", term(min(others)))
    minus = minus if len(others) == 1 else say("the first arm minus the second")
    notes = [say("{}. The effect is {}, averaged over *n* seeds.", subject, minus)]
    if corrected:
        notes.append(say("Verdicts rest on Holm’s *p*; the interval is not adjusted."))
    header = (("Arm",), say("*n*"), ("Effect",), (ci,), *statistics.values())
    left: Alignment = "left"
    return Table(
        alignments=(*_alignments(len(header) - 1), *[left] * judged),
        header=(*header, *[("Verdict",)] * judged),
        rows=tuple(rows),
        caption=joined(notes),
        label=label,
    )


def _alignments(numbers: int) -> tuple[Alignment, ...]:
    right: Alignment = "right"
    return ("left", *[right] * numbers)


def _of(results: Results, design: Design) -> str:
    return "" if results.only_experiment else f"Experiment {design.name}. "
