"""Composes the built-in manuscript from the record and the PI's own sections."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from domain.literature import Corpus
from domain.manuscript import findings, methods
from domain.manuscript.charts import Chart
from domain.manuscript.disclosures import deviations
from domain.manuscript.document import (
    Block,
    Cite,
    Document,
    Heading,
    Paragraph,
    Styled,
    Text,
    bullets,
    count,
    find,
    joined,
    paragraph,
    say,
    sentence,
)
from domain.manuscript.references import short_name
from domain.manuscript.results import Results
from domain.manuscript.sections import slot_of, words_of
from domain.runs import Run

_OPENING = ("background", "preliminaries", "motivation")
_CLOSING = ("acknowledg", "appendi", "ethic", "funding")


@dataclass(frozen=True)
class Prose:
    """A section that the PI wrote."""

    name: str
    """Its key in study.toml."""
    title: Text
    """Its file's opening heading, if it has one."""
    blocks: tuple[Block, ...]

    @property
    def words(self) -> str:
        return words_of(self.name)

    @property
    def slot(self) -> str:
        return slot_of(self.name)

    @property
    def heading(self) -> Heading:
        title = re.sub(r"\bai\b", "AI", self.words[:1].upper() + self.words[1:])
        return Heading(1, self.title or (title,))


def compose(
    results: Results,
    corpus: Corpus,
    prose: Sequence[Prose],
    runs: Sequence[Run],
    charts: Sequence[Chart],
    most_listed: int,
) -> Document:
    """The PI's prose opens its section. What the record shows follows, and cannot be left out."""
    study, written = results.project.study, {section.slot for section in prose}
    recorded: dict[str, Iterable[Block]] = {
        "Question": _question(results, introduced="question" in written),
        "Related work": () if "related work" in written else _related(corpus, prose, most_listed),
        "Method": methods.method(results),
        "Results": findings.results_section(results, charts, narrate="results" not in written),
        "Deviations": deviations(results),
        "Limitations": methods.limitations(results, runs),
        "Reproducibility": methods.reproducibility(results, runs),
        "Use of AI": [methods.use_of_ai([section.words for section in prose])],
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
    for title, blocks in recorded.items():
        own = [section for section in prose if section.slot == title.lower()]
        if content := [*(block for section in own for block in section.blocks), *blocks]:
            body += [own[0].heading if own else Heading(1, (title,)), *content]
        for section in extra.get(title, ()):
            body += [section.heading, *section.blocks]
    abstract = tuple(block for each in prose if each.slot == "abstract" for block in each.blocks)
    works = {work.key: work for work in corpus.references}
    cited = dict.fromkeys(key for cite in find(Cite, (abstract, body)) for key in cite.keys)
    finished = max((run.ended_at for run in runs), default=results.contract.approved_at)
    return Document(
        title=study.name,
        authors=study.brief.authors,
        date=f"{finished.day} {finished:%B %Y}",
        abstract=abstract or (findings.abstract(results),),
        body=tuple(body),
        references=tuple(works[key] for key in cited),
    )


def _question(results: Results, introduced: bool) -> Iterator[Block]:
    def labelled(label: str, text: str) -> Paragraph:
        return paragraph((Styled("strong", (f"{label}.",)),), (sentence(text),))

    brief = results.project.study.brief
    if not introduced:
        yield from (Paragraph((sentence(part),)) for part in re.split(r"\n\s*\n", brief.problem))
        if brief.questions:
            yield bullets((sentence(question),) for question in brief.questions)
    yield labelled("Hypothesis", results.contract.plan.hypothesis)
    if not introduced and brief.scope.strip():
        yield labelled("Scope", brief.scope)
    if not introduced and brief.constraints:
        yield labelled("Constraints", " ".join(map(sentence, brief.constraints)))


def _related(corpus: Corpus, prose: Sequence[Prose], most_listed: int) -> Iterator[Block]:
    works = corpus.references
    unsearched = say("No literature search was made, so this report makes no claim of novelty.")
    held = say("The study’s bibliography holds {}", count(len(works), "work"))
    if not works:
        yield paragraph(say("The study has no bibliography."), unsearched)
    elif len(works) <= most_listed:
        named = (say("{}\u00a0{}", short_name(work), Cite((work.key,))) for work in works)
        unread = say(
            "{} listed as supplied, without assessment.", "It is" if len(works) == 1 else "They are"
        )
        yield paragraph(say("{}: {}.", held, joined(named, ", ", " and ")), unread, unsearched)
    elif not any(find(Cite, tuple(prose))):
        yield paragraph(say("{}, too many to list here.", held), unsearched)
