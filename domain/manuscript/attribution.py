"""Whether each number, name and quotation in a model's sentence has the source that it needs."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache

from domain.core.grounding import KnownNumbers
from domain.core.quantities import quantities, visible_text
from domain.literature.works import CorpusSnapshot, Reference
from domain.manuscript import methods
from domain.manuscript.reading import CITATION, RESULT, Sentence, as_markdown
from domain.manuscript.results import Results
from domain.manuscript.tables import level

_NAME = r"(?<![\w'-])[^\W\d_a-z][\w'-]{1,40}"
_YEAR = r"(?:1[89]|20)\d\d[a-z]?"
_TYPED_CITATIONS = tuple(
    re.compile(pattern)
    for pattern in (
        rf"(?P<name>{_NAME}),? (?:et\.? ?al\b\.?|and (?:colleagues|co-?workers|co-?authors))"
        rf"(?:,? ?[(\[]?(?P<year>{_YEAR})\b)?",
        rf"(?P<name>{_NAME}) ?[(\[](?P<year>{_YEAR})[)\]]",
        rf"(?:[(\[;] ?|\b(?:see|cf\.|e\.g\.,?) )(?P<name>{_NAME})(?: (?:and|&) {_NAME})?,? "
        rf"(?P<year>{_YEAR})(?=[)\];,])",
        rf"(?P<name>{_NAME}) (?:and|&) {_NAME}(?= {CITATION}| (?:show|report|found|argue|propose))",
    )
)
_BRACKETED = re.compile(
    r"(?<![\w\]])\[(?:[1-9]\d{0,2}(?: ?[,;–-] ?\d{1,3})*|[A-Za-z+]+\d{2,4}\w*)\]"
)
_QUOTATION = re.compile(r'[“"]([^“”"]+)[”"]')
_SHORTEST_QUOTATION = 5


class Attribution:
    """Checks a model's sentences against the sources that they may draw on.

    The brief and the contract serve every sentence. A work serves those that cite it.
    """

    def __init__(self, results: Results, snapshot: CorpusSnapshot) -> None:
        self._results, self._snapshot = results, snapshot
        self._works = {work.key: work for work in snapshot.corpus.references}
        self._texts = cache(self._texts_of)
        self._grounds = cache(lambda key: KnownNumbers(self._texts(key)))
        self._words = cache(lambda key: "\n".join(map(_folded, self._texts(key))))

    def faults(self, section: Sequence[Sentence]) -> Iterator[str]:
        keys = dict.fromkeys(key for sentence in section for key in sentence.works)
        cited = [self._works[key] for key in keys if key in self._works]
        if not any("retract" in sentence.words.lower() for sentence in section):
            for work in (work for work in cited if work.retracted):
                yield f"@{work.key} was retracted. Say so, or do not cite it."
        for sentence in section:
            sources = (None, *(key for key in sentence.works if key in self._works))
            yield from _typed_citations(sentence, cited)
            yield from self._numbers(sentence, sources)
            yield from self._quotations(sentence, sources)

    def _numbers(self, sentence: Sentence, sources: Sequence[str | None]) -> Iterator[str]:
        for quantity in quantities(sentence.words):
            if any(self._grounds(key).hold(quantity) for key in sources):
                continue
            printed = self._results.printed.items()
            keys = [key for key, text in printed if text.lstrip("-") == quantity.written]
            advice = (
                f"If it is a result, write its placeholder, such as {{{{{keys[0]}}}}}."
                if keys
                else "Write a result as its placeholder, and compute nothing from one. For a "
                "number from a paper, cite that paper in the same sentence. Else leave it out."
            )
            yield (
                f"“{quantity.written}” in {sentence.quoted} is not in the brief, the contract or a "
                f"work that this sentence cites. {advice}"
            )

    def _quotations(self, sentence: Sentence, sources: Sequence[str | None]) -> Iterator[str]:
        for words in _QUOTATION.findall(sentence.words):
            if len(words.split()) < _SHORTEST_QUOTATION or RESULT in words:
                continue
            if not any(_folded(words) in self._words(key) for key in sources):
                yield (
                    f"The quotation “{words[:80]}” is not in the brief or a work that its sentence "
                    "cites. Quote exactly and cite the work, or use your own words."
                )

    def _texts_of(self, key: str | None) -> list[str]:
        """The texts of a cited work, or of the study itself for None."""
        if key is None:
            return list(_study_texts(self._results))
        work = self._works[key]
        passages = (passage.text for passage in self._snapshot.passages if passage.key == key)
        return [work.title, work.abstract, str(work.year or ""), *passages]


def _study_texts(results: Results) -> Iterator[str]:
    study, contract = results.project.study, results.contract
    yield from (study.name, contract.plan.hypothesis, as_markdown(methods.method(results)))
    for _, written in study.brief:
        yield from [written] if isinstance(written, str) else written or ()
    yield f"{len(contract.jobs)} runs and {len(results.claims)} comparisons"
    yield from (f"{number.value:.12g} {number.tolerance:.12g}" for number in results.reproduced)
    for design in results.designs:
        yield f"{len(design.conditions)} conditions, with a {level(design.alpha)} interval"
        yield from (condition.label for condition in design.conditions)


def _typed_citations(sentence: Sentence, cited: Sequence[Reference]) -> Iterator[str]:
    """Finds citations that were typed as an author and a year.

    Authors may be named, if they wrote a work that the section cites, in the year given.
    """
    found = (match for pattern in _TYPED_CITATIONS for match in pattern.finditer(sentence.words))
    typed = [match[0].strip("([; ") for match in found if not _is_among(match, cited)]
    for words in (*typed[:1], *_BRACKETED.findall(sentence.words)):
        yield (
            f"“{words}” in {sentence.quoted} reads as a reference, but to no work that you cite. "
            "Cite a work of the corpus as [@key], or leave the statement out."
        )


def _is_among(match: re.Match[str], works: Sequence[Reference]) -> bool:
    name, year = _folded(match["name"].removesuffix("'s")), match.groupdict().get("year")
    for work in works:
        # "Dropout (2014)" and "MNIST and CIFAR [3]" name things, which the work's own text has.
        names = [author.family for author in work.authors]
        names += [] if re.search(r"\bal\b|\bco", match[0]) else [work.title, work.abstract]
        if f" {name} " in f" {_folded(' '.join(names))} " and (
            not year or year[:4] == str(work.year)
        ):
            return True
    return False


def _folded(text: str) -> str:
    letters = unicodedata.normalize("NFKD", visible_text(text).casefold())
    return " ".join(re.findall(r"\w+", "".join(c for c in letters if not unicodedata.combining(c))))
