"""How the study was run, what that leaves open, and how to check it."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from domain.core.numbers import as_given
from domain.manuscript.document import (
    Block,
    CodeBlock,
    Heading,
    InlineCode,
    Table,
    Text,
    bullets,
    count,
    joined,
    paragraph,
    say,
)
from domain.manuscript.reproductions import RULE
from domain.manuscript.results import Results, factors
from domain.statistics.registry import frozen_test
from domain.study.changes import join_words
from domain.study.measures import is_best_of_itself, rule_in_words
from domain.study.metrics import Metric
from domain.study.plans import Design
from domain.study.runs import Hardware, Run

_MOST_NAMED = 12
_FEW_SEEDS = 5
_RERUNS = {
    "none": "The plan asks for no rerun before release.",
    "one": "The plan calls for one seed to be run again before release.",
    "all": "The plan calls for every run to be repeated before release.",
}


def method(results: Results) -> Iterator[Block]:
    for design in results.designs:
        if not results.only_experiment:
            yield Heading(2, say("Experiment {}", design.name))
        yield from _design(results, design)
    if not results.only_experiment:
        yield Heading(2, say("Analysis"))
    if results.reproduction:
        paper = results.reproduction.paper
        yield paragraph(say("The reported numbers are those of “{}”.", paper), RULE)
        return
    alphas = join_words([as_given(alpha) for alpha in sorted({d.alpha for d in results.designs})])
    family = results.analysis.family
    covered = f"the study’s {family} confirmatory comparisons"
    if any(claim.project and claim.confirmatory for claim in results.analysis.all_claims):
        covered += ", those of earlier projects included"
    methods = dict.fromkeys(frozen_test(c).method for c in results.contract.comparisons)
    margins = any(metric.margin for design in results.designs for metric in design.tested_metrics)
    yield paragraph(
        *(say(method, alphas) for method in methods),
        say("Holm’s correction covers {}.", covered) if family > 1 else (),
        say("A result is *supported* if it is significant in the better direction,"),
        say("*contradicted* if it is significant in the worse,"),
        say("*equivalent* if it is neither and two one-sided tests place it within the margin,")
        if margins
        else (),
        say("and otherwise *inconclusive*."),
    )


def _design(results: Results, design: Design) -> Iterator[Block]:
    seeds = join_words([str(seed) for seed in design.seeds], _MOST_NAMED)
    values = {
        key: list(dict.fromkeys(condition.values[key] for condition in design.conditions))
        for key, _ in factors(design.conditions[0])
    }
    matrix = [f"{key} ({join_words(each, _MOST_NAMED)})" for key, each in values.items()]
    conditions = f" and each value of {join_words(matrix)}" if matrix else ""
    measured = (_metric(m, results.labels.metric(design.name, m.name)) for m in design.metrics)
    metrics = joined(measured, ", ", " and ")
    has_table = len(design.arms) > 1 or any(arm.arguments for arm in design.arms)
    yield paragraph(
        say(
            "{} ran once for each of {} seeds ({}){}.",
            f"Each of {len(design.arms)} arms" if len(design.arms) > 1 else "The one arm",
            len(design.seeds),
            seeds,
            conditions,
        ),
        say("We measured {}.", metrics),
        *_rules(results, design),
        say("Every run used this command{}:", ", followed by its arm’s arguments" * has_table),
    )
    variables = [f"{name}={_word(value)}" for name, value in sorted(design.env.items())]
    yield CodeBlock(" ".join([*variables, *map(_word, design.command)]))
    rows = tuple(
        (
            (results.labels.arm(design.name, arm.name),),
            (InlineCode(" ".join(map(_word, arm.arguments))),) if arm.arguments else say("*none*"),
        )
        for arm in design.arms
    )
    if has_table:
        yield Table(("left", "left"), (("Arm",), ("Arguments",)), rows)


def _rules(results: Results, design: Design) -> Iterator[Text]:
    """Which value of each series is a run's result, and which metrics are not tested."""
    shown = {m.name: results.labels.metric(design.name, m.name) for m in design.metrics}
    is_told = any(metric.file or metric.has_rule for metric in design.metrics)
    for metric in (metric for metric in design.metrics if is_told and metric.has_series):
        rule = rule_in_words(metric, design.metrics, shown.get(metric.select_by or "", ""))
        is_best = metric.is_tested and is_best_of_itself(metric)
        best = ", which is the best of a tested metric" * is_best
        yield say("For {}, each run gives {}{}.", shown[metric.name], rule, best)
    if names := [shown[metric.name] for metric in design.metrics if not metric.is_tested]:
        yield say("We report {} as descriptive, in no test and no correction.", join_words(names))


def _word(word: str) -> str:
    """One word of a command, quoted only where a reader could not tell where it ends."""
    return word if len(word.split()) == 1 else shlex.quote(word)


def _metric(metric: Metric, shown: str) -> Text:
    notes = [f"in {metric.unit}"] if metric.unit else []
    notes.append(f"{metric.better} is better")
    notes += [f"margin of equivalence {as_given(metric.margin)}"] if metric.margin else []
    if metric.expected is not None and metric.tolerance is not None:
        notes.append(
            f"expected baseline {as_given(metric.expected)} ± {as_given(metric.tolerance)}"
        )
    return say("{} ({})", shown, "; ".join(notes))


def limitations(results: Results, runs: Sequence[Run]) -> Iterator[Block]:
    points = list(_limits(results, runs))
    yield bullets(points) if len(points) > 2 else paragraph(*points)


def _limits(results: Results, runs: Sequence[Run]) -> Iterator[Text]:
    yield say(
        "The intervals describe variation between seeds alone. They say nothing about other data, "
        "code or settings."
    )
    if 2 <= (fewest := min((claim.n for claim in results.claims), default=0)) <= _FEW_SEEDS:
        yield say(
            "With {} pairs, the *t*-test’s assumption of normal differences cannot be checked, and "
            "the sign-flip test cannot give a *p* below {}.",
            fewest,
            as_given(2 ** (1 - fewest)),
        )
    if results.reproduction:
        yield say(
            "We supplied the reported numbers and chose their tolerances. A failure does not "
            "show whether the paper, the code or this setting of it is at fault."
        )
    if any(claim.verdict == "inconclusive" for claim in results.claims):
        yield say("An inconclusive result is not evidence that there is no effect.")
    if any(results.project.jobs[id].dropped for id in results.contract.jobs):
        yield say("Leaving out a run biases the result if its failure was related to its outcome.")
    if any(not run.isolation for run in runs):
        yield say("Runs were not isolated, so they could read files that the plan does not pin.")
    if any(design.network for design in results.designs):
        yield say("Runs could reach the network, and what they fetched is not pinned.")
    if mounts := list(dict.fromkeys(m for design in results.designs for m in design.mounts)):
        yield say("Runs could read {}, whose content is not pinned.", join_words(mounts))


def reproducibility(results: Results, runs: Sequence[Run]) -> Iterator[Block]:
    plan, designs = results.contract.plan, results.designs
    yield paragraph(
        say("The computed results come from {},", count(len(results.analysis.evidence), "run")),
        say("each with a signed manifest that names its code, data, environment and command."),
        say("Given the study’s bundle, {} checks the signatures", InlineCode("scholar verify")),
        say("and computes those results again."),
        say("It cannot check a date, or a number that an author typed into the text."),
        (_RERUNS[plan.rerun],),
    )
    pins = {pin.path: ("Data", pin) for design in designs for pin in design.data}
    pins |= {pin.path: ("Package", pin) for d in designs for pin in d.environment.editable}
    rows = [("Plan", _hash(results.contract.digest)), ("Code", _hash(plan.code.sha256))]
    rows += [
        (kind, say("{}, {}", InlineCode(p.path), _hash(p.sha256))) for kind, p in pins.values()
    ]
    rows += [("Environment", (e,)) for e in dict.fromkeys(d.environment.summary for d in designs)]
    rows += [("Runner", (label,)) for label in dict.fromkeys(d.runner_label for d in designs)]
    rows += [
        ("Machine", (f"{name} ({count(number, 'run')})",))
        for name, number in Counter(_machine(run.hardware) for run in runs).items()
    ]
    if runs:
        rows.append(("Run time", (f"{_duration(sum(run.seconds for run in runs))} in all",)))
    yield Table(("left", "left"), (), tuple(((name,), text) for name, text in rows))


def _hash(sha256: str) -> Text:
    return say("SHA-256 {}…", InlineCode(sha256[:16]))


def _machine(hardware: Hardware) -> str:
    gpus = [f"{n} × {name}" for name, n in Counter(hardware.gpus).items()]
    memory = f"{hardware.memory / 2**30:.0f} GiB"
    system = f"{hardware.system} {hardware.machine}"
    return ", ".join(
        filter(None, [system, hardware.processor, count(hardware.cpus, "CPU"), memory, *gpus])
    )


def _duration(seconds: float) -> str:
    size, unit = (
        (3600, "hours")
        if seconds >= 7200
        else (60, "minutes")
        if seconds >= 120
        else (1, "seconds")
    )
    return f"{seconds / size:,.1f} {unit}"
