"""A reproduction's results in words and as a table."""

from collections import Counter
from collections.abc import Iterator

from domain.core.numbers import as_given
from domain.manuscript.document import ResultReference, Table, Text, count, say, sentence, term
from domain.manuscript.results import REPRODUCTION, Results
from domain.manuscript.tables import file_name, level
from domain.study.changes import join_words
from domain.study.claims import ReproducedNumber
from domain.study.plans import Design

_TOLD_ONE_BY_ONE = 3
_OUTCOMES = {
    "pass": ("was reproduced", "were reproduced"),
    "fail": ("was not reproduced", "were not reproduced"),
    "inconclusive": ("was inconclusive", "were inconclusive"),
}
RULE = say(
    "Each reported number is compared with the *t*-interval of its mean over seeds. It is a *pass* "
    "if the interval lies within the tolerance, a *fail* if it lies wholly outside, even when "
    "widened by Bonferroni’s rule for the count of reported numbers, and otherwise *inconclusive*. "
    "The reproduction passes if every number does, and fails if any does."
)


def in_brief(results: Results) -> Iterator[Text]:
    assert results.reproduction is not None
    numbers, verdict = (
        results.reproduced,
        ResultReference(REPRODUCTION, results.reproduction.verdict),
    )
    if len(numbers) <= _TOLD_ONE_BY_ONE:
        yield from (finding(results, number) for number in numbers)
    else:
        tally = Counter[str](number.verdict for number in numbers)
        parts = [count(tally[v], *words) for v, words in _OUTCOMES.items() if tally[v]]
        yield say("Of {} reported numbers, {}.", len(numbers), join_words(parts))
    yield say("The verdict on reproducing “{}” is {}.", results.reproduction.paper, verdict)


def finding(results: Results, number: ReproducedNumber) -> Text:
    shown = results.shown(number)
    where = ", ".join(
        filter(None, [number.experiment * (not results.only_experiment), shown.condition])
    )
    return say(
        "The mean {} of {}{} was {} ({} CI {} to {}), against a reported {}: {}.",
        shown.metric,
        term(shown.arm),
        where and f" ({where})",
        results.of(number, "mean"),
        level(number.alpha),
        results.of(number, "mean_low"),
        results.of(number, "mean_high"),
        _reported(number),
        results.of(number, REPRODUCTION),
    )


def cautions(results: Results) -> Iterator[Text]:
    about: dict[str, list[str]] = {}
    for number in results.reproduced:
        for warning in number.warnings:
            about.setdefault(warning, []).append(results.shown(number).label)
    for warning, labels in about.items():
        yield say("*Caution* for {}. {}", join_words(labels, 6), sentence(warning))


def reported_tables(results: Results, design: Design) -> Iterator[Table]:
    rows = tuple(
        (
            (", ".join(filter(None, [shown.arm, shown.condition])),),
            (shown.metric,),
            (_reported(number),),
            (results.of(number, "mean"),),
            say("[{}, {}]", results.of(number, "mean_low"), results.of(number, "mean_high")),
            (results.of(number, REPRODUCTION),),
        )
        for number, shown in ((n, results.shown(n)) for n in results.reproduced)
        if number.experiment == design.name
    )
    if rows:
        names = ("Arm", "Metric", "Reported", "Mean", f"{level(design.alpha)} CI", "Verdict")
        yield Table(
            alignments=("left", "left", "right", "right", "right", "left"),
            header=tuple((name,) for name in names),
            rows=rows,
            caption=say("Each reported number with its tolerance, beside the mean of our runs."),
            label=f"{file_name(design.name)}.reported",
        )


def _reported(number: ReproducedNumber) -> str:
    return f"{as_given(number.value)}\u00a0±\u00a0{as_given(number.tolerance)}"
