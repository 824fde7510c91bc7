"""Composes the built-in manuscript from the record, and the PI's and the writer's sections."""

import re
from collections.abc import Iterable, Iterator, Sequence

from domain.literature.works import Corpus
from domain.manuscript import findings, methods
from domain.manuscript.charts import Chart
from domain.manuscript.credits import use_of_ai
from domain.manuscript.curves import Curves, curves_section
from domain.manuscript.disclosures import deviations
from domain.manuscript.document import (
    Block,
    Cite,
    Document,
    Heading,
    Paragraph,
    bullets,
    count,
    find,
    joined,
    labelled,
    paragraph,
    printable,
    say,
    sentence,
)
from domain.manuscript.references import short_name
from domain.manuscript.results import Results
from domain.manuscript.searches import UNSEARCHED, search_report
from domain.manuscript.sections import Prose, drafted_slots
from domain.study.runs import Run

_OPENING = ("background", "preliminaries", "motivation")
_CLOSING = ("acknowledg", "appendi", "ethic", "funding")


def compose(
    results: Results,
    bibliography: Corpus,
    corpus: Corpus,
    prose: Sequence[Prose],
    runs: Sequence[Run],
    charts: Sequence[Chart | Curves],
    most_listed: int,
) -> Document:
    """The built-in manuscript. Prose opens each section, and what the record shows always follows.

    The computed result stands beside any abstract or results section, whoever wrote it. `corpus` is
    all that can be cited.
    """
    study, written = results.project.study, {section.slot for section in prose}
    drafted = written & drafted_slots(results.project)
    theirs = written - drafted

    def blocks_of(slot: str) -> tuple[Block, ...]:
        return tuple(block for each in prose if each.slot == slot for block in each.blocks)

    related = (
        () if "related work" in written else _related(results, bibliography, prose, most_listed)
    )
    if search := search_report(results):
        related = (*related, search)
    elif "related work" in drafted:
        related = (paragraph(UNSEARCHED),)
    question = _question(
        results, introduced="question" in written, bounded="question" not in theirs
    )
    recorded: dict[str, Iterable[Block]] = {
        "Question": question,
        "Related work": related,
        "Method": methods.method(results),
        "Results": [
            *findings.results_section(
                results, [c for c in charts if isinstance(c, Chart)], blocks_of("results")
            ),
            *curves_section([c for c in charts if isinstance(c, Curves)]),
        ],
        "Deviations": deviations(results),
        "Limitations": methods.limitations(results, runs),
        "Reproducibility": methods.reproducibility(results, runs),
        "Use of AI": [use_of_ai(results)],
    }
    known = {"abstract", *(title.lower() for title in recorded)}

    extra: dict[str, list[Prose]] = {"Related work": [], "Results": [], "Use of AI": []}
    for section in (section for section in prose if section.slot not in known):
        closing = section.slot.startswith(_CLOSING)
        after = (
            "Related work" if section.slot in _OPENING else "Use of AI" if closing else "Results"
        )
        extra[after].append(section)

    body: list[Block] = []
    appendix: list[Block] = []
    for title, blocks in recorded.items():
        own = [section for section in prose if section.slot == title.lower()]
        if content := [*(() if title == "Results" else blocks_of(title.lower())), *blocks]:
            is_apart = title == "Deviations" and study.writing.deviations_in_appendix
            heading = own[0].heading if own else Heading(1, (title,))
            (appendix if is_apart else body).extend(printable((heading, *content)))
        for section in extra.get(title, ()):
            body += [section.heading, *section.blocks]
    abstract = blocks_of("abstract")
    if abstract:
        abstract += (findings.verdicts(results),)
    works = {work.key: work for work in corpus.references}
    cited = dict.fromkeys(
        key for cite in find(Cite, (abstract, body, appendix)) for key in cite.keys
    )
    finished = max((run.ended_at for run in runs), default=results.contract.approved_at)
    return Document(
        title=study.name,
        authors=study.brief.authors,
        date=f"{finished.day} {finished:%B %Y}",
        abstract=abstract or (printable(findings.abstract(results)),),
        body=tuple(body),
        references=tuple(works[key] for key in cited),
        appendix=tuple(appendix),
    )


def _question(results: Results, introduced: bool, bounded: bool) -> Iterator[Block]:
    brief = results.project.study.brief
    if not introduced:
        yield from (Paragraph((sentence(part),)) for part in re.split(r"\n\s*\n", brief.problem))
        if brief.questions:
            yield bullets((sentence(question),) for question in brief.questions)
    yield labelled("Hypothesis", (sentence(results.contract.plan.hypothesis),))
    if bounded and brief.scope.strip():
        yield labelled("Scope", (sentence(brief.scope),))
    if bounded and brief.constraints:
        yield labelled("Constraints", (" ".join(map(sentence, brief.constraints)),))


def _related(
    results: Results, bibliography: Corpus, prose: Sequence[Prose], most_listed: int
) -> tuple[Block, ...]:
    """The related work. What a search merely found is not listed: nobody said it is relevant."""
    works, unsearched = bibliography.references, () if search_report(results) else UNSEARCHED
    held = say("The study’s bibliography holds {}", count(len(works), "work"))
    if not works:
        return (paragraph(say("The study has no bibliography."), unsearched),) if unsearched else ()
    if len(works) <= most_listed:
        named = (say("{}\u00a0{}", short_name(work), Cite((work.key,))) for work in works)
        unread = say(
            "{} listed as supplied, without assessment.", "It is" if len(works) == 1 else "They are"
        )
        return (paragraph(say("{}: {}.", held, joined(named, ", ", " and ")), unread, unsearched),)
    if any(find(Cite, tuple(prose))):
        return ()
    return (paragraph(say("{}, too many to list here.", held), unsearched),)
