"""Judges the sections that a model drafted, so that none reaches a build that it would fail."""

from collections.abc import Iterator, Mapping

from activities.manuscript.fonts import fonts_for
from activities.manuscript.markdown import read_leniently
from activities.manuscript.pdfs import pages_of
from activities.manuscript.typesetting import typeset
from activities.manuscript.typst_source import typst_source
from activities.settings.manuscript import ManuscriptSettings
from domain.core.errors import Code, ScholarError
from domain.literature.works import CorpusSnapshot, Reference
from domain.manuscript import document as d
from domain.manuscript.attribution import Attribution
from domain.manuscript.form import form_faults, source_faults
from domain.manuscript.ledger import Ledger
from domain.manuscript.overclaims import overclaims
from domain.manuscript.reading import sentences
from domain.manuscript.results import Results
from domain.manuscript.review import unprinted_numbers
from domain.manuscript.sections import Prose

_ON_OTHERS_WORK = ("question", "related work")


def draft_faults(
    sections: Mapping[str, str],
    results: Results,
    snapshot: CorpusSnapshot,
    settings: ManuscriptSettings,
) -> list[str]:
    """The faults of drafted sections. Each names its section, and says how to mend it."""
    works = {work.key: work for work in snapshot.corpus.references}
    attribution = Attribution(results, snapshot)
    faults: list[str] = []
    read: list[Prose] = []
    for name, text in sections.items():
        if len(text.encode()) > (most := settings.max_drafted_size):
            faults.append(f"{name}: It is too long. Keep it under {most:,} bytes.")
            continue
        section, unread = read_leniently(text, name, results, works)
        found = list(source_faults(text))
        if section:
            read.append(section)
            found += _faults(section, results, attribution)
        faults += [*unread, *(f"{name}: {fault}" for fault in found)]
    return list(dict.fromkeys(faults or (f for s in read for f in _trial(s, works, settings))))


def _faults(section: Prose, results: Results, attribution: Attribution) -> Iterator[str]:
    said = list(sentences(section.blocks))
    yield from form_faults(section)
    for sentence in said:
        yield from overclaims(sentence, results, section.slot not in _ON_OTHERS_WORK)
    yield from attribution.faults(said)


def _trial(
    section: Prose, works: Mapping[str, Reference], settings: ManuscriptSettings
) -> Iterator[str]:
    """Typesets the section alone, and reads its results back as review will."""
    cited = dict.fromkeys(key for cite in d.find(d.Cite, section) for key in cite.keys)
    page = d.Document("Draft", (), "", (), section.blocks, tuple(works[key] for key in cited))
    lettering = fonts_for(typst_source(page), settings.system_fonts)
    source = lettering.visible(typst_source(page, lettering.families))
    try:
        text = "\n".join(pages_of(typeset(source, {}, lettering, section.name)))
    except ScholarError as error:
        if error.code is not Code.TYPESETTING_FAILED:
            raise
        yield f"{error.message} It cannot be typeset: simplify its formulas."
        return
    printed = {result.key: result.text for result in d.find(d.ResultReference, section)}
    ledger = Ledger(source="built-in", numbers=printed, citations=(), disclosures=())
    for fault in unprinted_numbers(ledger, text):
        yield f"{section.name}: {fault} Move that placeholder out of its formula."
