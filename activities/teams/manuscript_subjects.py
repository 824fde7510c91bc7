"""Collects a project's manuscript, and the record that it rests on, for a team's review."""

from collections.abc import Iterator
from functools import partial

from activities.settings.teams import TeamSettings
from activities.teams.texts import SubjectBuilder, pdf_text
from domain.core.values import Tree
from domain.literature.works import Corpus, CorpusSnapshot
from domain.manuscript.ledger import PDF_FILE
from domain.process.project import Project
from domain.teams.requests import ReviewSubject
from outbox.blobs import Blobs

_CONTRACT, _ANALYSIS = "record/contract.json", "record/analysis.json"


def manuscript_subject(p: Project, blobs: Blobs, settings: TeamSettings) -> ReviewSubject:
    assert p.manuscript and p.analysis, "only a built manuscript is reviewed"
    contract, texts = p.contracts[p.analysis.contract - 1], SubjectBuilder(blobs, settings)
    texts.add(PDF_FILE, pdf_text(blobs.read(p.manuscript.pdf)))
    private = {"site", "cells", "approved_by"}
    texts.add(_CONTRACT, contract.model_dump_json(indent=1, exclude_none=True, exclude=private))
    texts.add(
        _ANALYSIS, p.analysis.model_dump_json(indent=1, exclude_none=True, exclude={"evidence"})
    )
    texts.add("record/corpus.txt", "\n".join(_corpus(p, blobs)) or "The corpus is empty.")
    for file in blobs.read_value(contract.plan.code, Tree).files if settings.show_code else ():
        if file.link is None:
            texts.take(f"code/{file.path}", file.size, partial(blobs.read, file.blob))
    return texts.subject(p.study.name, (PDF_FILE, _CONTRACT, _ANALYSIS))


def _corpus(p: Project, blobs: Blobs) -> Iterator[str]:
    search = p.corpus and p.corpus.search
    passages = blobs.read_value(search.snapshot, CorpusSnapshot).passages if search else ()
    corpus = blobs.read_value(p.corpus.corpus if p.corpus else p.study.corpus, Corpus)
    for work in corpus.references:
        authors = ", ".join(author.family for author in work.authors[:3])
        yield f"[{work.key}] {work.title} ({authors or 'no author'}, {work.year or 'no date'})"
        read = [work.abstract, *(passage.text for passage in passages if passage.key == work.key)]
        # Each line names its work, so that a search's match says whose words it found.
        yield from (
            f"[{work.key}] {' '.join(text.split())}" for text in dict.fromkeys(read) if text
        )
        yield ""
