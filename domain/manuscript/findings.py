"""The results in words: the abstract, and the section that holds the tables and figures."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from domain.analysis.cautions import cautions
from domain.core.numbers import as_given
from domain.manuscript import reproductions
from domain.manuscript.charts import Chart
from domain.manuscript.document import (
    Block,
    Figure,
    Heading,
    Paragraph,
    Pointer,
    Table,
    Text,
    bullets,
    count,
    joined,
    labelled,
    paragraph,
    printable,
    say,
    sentence,
    term,
)
from domain.manuscript.results import Results
from domain.manuscript.tables import condition_name, effects_tables, level, means_tables
from domain.study.changes import join_words
from domain.study.claims import Claim
from domain.study.plans import Design

_COMPUTED = "Computed result"
_TOLD_ONE_BY_ONE = 3
_IN_ABSTRACT = 4
_MOST_NAMED = 6
_CAUTIONS_IN_ABSTRACT = 3
_OUTCOMES = {
    "supported": "better",
    "contradicted": "worse",
    "equivalent": "equivalent",
    "inconclusive": "inconclusive",
    "exploratory": "exploratory",
    "replication": "a replication",
}
_TALLIES = {
    "supported": ("showed an improvement",) * 2,
    "contradicted": ("showed a worse result",) * 2,
    "equivalent": ("showed equivalence",) * 2,
    "inconclusive": ("was inconclusive", "were inconclusive"),
    "exploratory": ("was exploratory", "were exploratory"),
    "replication": ("was a replication", "were replications"),
}


def abstract(results: Results) -> Paragraph:
    project = results.project
    runs = count(sum(bool(project.jobs[id].values) for id in results.contract.jobs), "run")
    seeds = "seeds" if results.reproduction else "paired seeds"
    if len(results.designs) == 1:
        [design] = results.designs
        matrix = f" under {len(design.conditions)} conditions" if len(design.conditions) > 1 else ""
        scale = (
            f"{count(len(design.arms), 'arm')}{matrix} with {len(design.seeds)} {seeds} ({runs})"
        )
    else:
        scale = f"{len(results.designs)} experiments with {seeds} ({runs})"
    amendments = len(project.contracts) - 1
    times = {1: "once", 2: "twice"}.get(amendments, f"{amendments} times")
    plan = f"approved in advance and amended {times}"
    told = [
        (sentence(project.study.brief.problem),),
        say("We tested the hypothesis “{}”", sentence(results.contract.plan.hypothesis)),
        say(
            "We ran {}, under a plan that was {}.",
            scale,
            plan if amendments else "fixed before the first of them",
        ),
    ]
    return paragraph(*told, *_in_brief(results))


def verdicts(results: Results) -> Paragraph:
    """The computed result, which follows any abstract that a person or a model wrote."""
    return printable(labelled(_COMPUTED, *_in_brief(results)))


def _in_brief(results: Results) -> Iterator[Text]:
    project, claims, design = results.project, results.claims, results.designs[0]
    if results.reproduction:
        yield from reproductions.in_brief(results)
    elif len(claims) <= _TOLD_ONE_BY_ONE:
        yield from (_finding(results, claim, named=not results.only_experiment) for claim in claims)
    else:
        yield _tally(claims)
        yield _first_verdicts(results, claims)
        if (
            results.only_experiment
            and len(design.compare) * len(design.tested_metrics) <= _IN_ABSTRACT
        ):
            yield from _by_arm(results, design, claims)
    if dropped := sum(bool(project.jobs[id].dropped) for id in results.contract.jobs):
        yield say("{} left out.", count(dropped, "run was", "runs were"))
    if (tries := results.analysis.tries or 1) > 1:
        times = "twice" if tries == 2 else f"{tries} times"
        yield say("The hypothesis was tested {}, and we report the earlier results too.", times)
    # A warning's first sentence says what happened, and the rest what to do about it.
    if gists := list(dict.fromkeys(w.partition(". ")[0] for w in cautions(results.analysis))):
        yield say("*Caution.* {}", " ".join(map(sentence, gists[:_CAUTIONS_IN_ABSTRACT])))
    if more := len(gists[_CAUTIONS_IN_ABSTRACT:]):
        yield say("The analysis has {}.", count(more, "more warning"))


def results_section(
    results: Results, charts: Sequence[Chart], prose: Sequence[Block]
) -> Iterator[Block]:
    """The results section. Under one heading, verdicts come before the prose about them."""
    if results.reproduction:
        yield from _reproduction(results, charts, prose)
        return
    opens = not results.only_experiment
    told = partial(labelled, _COMPUTED) if prose else paragraph
    yield from prose if opens else ()
    for design in results.designs:
        claims = [claim for claim in results.claims if claim.experiment == design.name]
        means, effects = list(means_tables(results, design)), list(effects_tables(results, design))
        figures = [chart.figure for chart in charts if chart.experiment == design.name]
        if not results.only_experiment:
            yield Heading(2, say("Experiment {}", design.name))
        guide = [
            say(
                "{} each arm’s mean, and {} the paired comparisons.",
                _pointing("Table", means, "give"),
                _pointing("Table", effects),
            ),
            say("{} every run.", _pointing("Figure", figures, "show")) if figures else (),
        ]
        if len(claims) <= _TOLD_ONE_BY_ONE:
            yield told(*(_finding(results, claim, means=True) for claim in claims), *guide)
        else:
            yield told(_tally(claims), _first_verdicts(results, claims), *guide)
            pairs = list(_by_arm(results, design, claims))
            yield bullets(pairs) if len(pairs) > 1 else paragraph(*pairs)
        yield from _cautions([results.shown(claim) for claim in claims])
        yield from () if opens else prose
        yield from (*means, *effects)
        yield from figures


def _reproduction(
    results: Results, charts: Sequence[Chart], prose: Sequence[Block]
) -> Iterator[Block]:
    reported = [t for d in results.designs for t in reproductions.reported_tables(results, d)]
    means = [table for design in results.designs for table in means_tables(results, design)]
    figures = [chart.figure for chart in charts]
    guide = say(
        "{} the reported numbers beside ours, {} each arm’s mean, and {} every run.",
        _pointing("Table", reported, "set"),
        _pointing("Table", means, "give"),
        _pointing("Figure", figures, "show"),
    )
    told = partial(labelled, _COMPUTED) if prose else paragraph
    yield told(*reproductions.in_brief(results), guide)
    yield from map(paragraph, reproductions.cautions(results))
    yield from (*prose, *reported, *means, *figures)


def _finding(results: Results, claim: Claim, named: bool = False, means: bool = False) -> Text:
    def side(arm: str) -> Text:
        summary = results.summary(claim.experiment, claim.condition, arm, claim.metric)
        return say(
            "{}{} for {}", results.of(summary, "mean"), unit, term(results.shown(summary).arm)
        )

    shown = results.shown(claim)
    unit = claim.unit if claim.unit in ("", "%") else f" {claim.unit}"
    opening = f"With {shown.condition}, " if claim.condition else ""
    if named:
        opening = f"In experiment {claim.experiment}, {opening[:1].lower()}{opening[1:]}"
    opening += "the" if opening else "The"
    arms = say("{} minus {}", term(shown.arm), term(shown.against))
    lead = say("{} difference in {} ({})", opening, shown.metric, arms)
    if claim.effect is None:
        return say("{} could not be estimated. {}", lead, _reading(results, claim))
    lead = say("{} was", lead)
    if means:
        sides = say("{} and {}", side(claim.arm), side(claim.against))
        lead = say("{} mean {} was {}, a paired difference of", opening, shown.metric, sides)
    details = []
    if claim.ci_low is not None and claim.ci_high is not None:
        ends = results.of(claim, "ci_low"), results.of(claim, "ci_high")
        details.append(say("{} CI {} to {}", level(claim.alpha), *ends))
    if claim.p_adjusted is not None:
        adjusted = "adjusted " if results.analysis.family > 1 else ""
        details.append(say("{}*p*\u00a0=\u00a0{}", adjusted, results.of(claim, "p_adjusted")))
    elif claim.p is not None:
        details.append(say("unadjusted *p*\u00a0=\u00a0{}", results.of(claim, "p")))
    bracket = say(" ({})", joined(details, "; ")) if details else ()
    effect = say("{}{}{}", results.of(claim, "effect"), unit, bracket)
    return say("{} {}. {}", lead, effect, _reading(results, claim))


def _reading(results: Results, claim: Claim) -> Text:
    shown = results.shown(claim)
    verdict, arms = results.of(claim, "verdict"), (term(shown.arm), term(shown.against))
    match claim.verdict:
        case "supported":
            return say("An improvement of {} over {} is {}.", *arms, verdict)
        case "contradicted":
            return say("An improvement is {}: {} did worse than {}.", verdict, *arms)
        case "equivalent":
            margin = as_given(claim.margin or 0)
            p = say("*p*\u00a0=\u00a0{}", results.of(claim, "p_equivalence_adjusted"))
            return say("The arms are {} within ±{} (equivalence test, {}).", verdict, margin, p)
        case "exploratory":
            return say("This comparison is {}, and confirms nothing.", verdict)
    if first := results.analysis.first_test(claim):
        return say("This is a {} on other seeds. {}", verdict, _first_result(results, first))
    if claim.pairs and all(pair.value == pair.against_value for pair in claim.pairs):
        return say("The result is {}: the arms gave identical results on every seed.", verdict)
    return say("The result is {}: it neither shows a difference nor rules one out.", verdict)


def _first_result(results: Results, first: Claim) -> Text:
    found = say("{} (*p*\u00a0=\u00a0{})", results.of(first, "effect"), results.of(first, "p"))
    if not first.confirmatory:
        return say("The first test found {}, and was later voided.", found)
    verdict = results.of(first, "verdict")
    return say("The first test found {}, and its verdict stands: {}.", found, verdict)


def _first_verdicts(results: Results, claims: Sequence[Claim]) -> Text:
    firsts = filter(None, map(results.analysis.first_test, claims))
    if parts := _tallied([first for first in firsts if first.confirmatory]):
        return say("The verdicts of the first tests stand: {}.", join_words(parts))
    return ()


def _tallied(claims: Sequence[Claim]) -> list[str]:
    verdicts = Counter[str](claim.verdict for claim in claims)
    return [count(verdicts[v], *words) for v, words in _TALLIES.items() if verdicts[v]]


def _tally(claims: Sequence[Claim]) -> Text:
    parts = _tallied(claims)
    outcome = f"all {parts[0]}" if len(parts) == 1 else join_words(parts)
    if not any(claim.confirmatory for claim in claims):
        return say("Of the comparisons, {}, and confirm nothing.", outcome)
    return say("Of {} comparisons, after correction for multiple tests, {}.", len(claims), outcome)


def _by_arm(results: Results, design: Design, claims: Sequence[Claim]) -> Iterator[Text]:
    """For each pair of arms and each metric, the conditions with each verdict."""
    names = {c.label: condition_name(results, design, c) for c in design.conditions}
    found: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    for claim in claims:
        found[claim.arm, claim.against, claim.metric, claim.verdict].append(names[claim.condition])

    def outcome(word: str, where: list[str]) -> str:
        if len(where) == len(names):
            return word if len(names) == 1 else f"{word} in every condition"
        if len(names) > _MOST_NAMED:
            return f"{word} in {count(len(where), 'condition')}"
        return f"{word} for {join_words(where)}"

    for arm, against in design.compare:
        told = []
        for metric in design.tested_metrics:
            groups = ((word, found[arm, against, metric.name, v]) for v, word in _OUTCOMES.items())
            outcomes = ", ".join(outcome(word, where) for word, where in groups if where)
            told.append(f"{results.labels.metric(design.name, metric.name)} was {outcomes}")
        sides = (term(results.labels.arm(design.name, name)) for name in (arm, against))
        yield say("For {} against {}, {}.", *sides, "; ".join(told))


def _cautions(claims: Sequence[Claim]) -> Iterator[Paragraph]:
    """Each of the analysis's warnings once, with the comparisons that it is about."""
    about: defaultdict[str, dict[str, None]] = defaultdict(dict)
    times = Counter(warning for claim in claims for warning in set(claim.warnings))
    for claim in claims:
        where = ", ".join(filter(None, [claim.condition, claim.metric]))
        for warning in claim.warnings:
            about[warning][f"{claim.arm} against {claim.against} ({where})"] = None
    for warning, names in about.items():
        everywhere = "" if len(claims) == 1 else " for each comparison"
        scope = (
            everywhere
            if times[warning] == len(claims)
            else f" for {join_words(list(names), _MOST_NAMED)}"
        )
        yield paragraph(say("*Caution*{}. {}", scope, sentence(warning)))


def _pointing(noun: str, targets: Sequence[Table | Figure], verb: str = "") -> Text:
    first, last = Pointer(targets[0].label), Pointer(targets[-1].label)
    if len(targets) == 1:
        return say("{}\u00a0{}{}", noun, first, verb and f" {verb}s")
    link = "and" if len(targets) == 2 else "to"
    return say("{}s\u00a0{} {}\u00a0{}{}", noun, first, link, last, verb and f" {verb}")
