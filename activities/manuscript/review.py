"""Reviews a built manuscript against the record."""

import re

from activities.manuscript.citable import citable_works
from activities.manuscript.pdfs import pages_of
from domain.core.errors import ScholarError
from domain.manuscript import review
from domain.manuscript.ledger import LEDGER_FILE, SOURCE_FOLDER, Ledger
from domain.manuscript.results import Results
from domain.process.project import Project
from domain.study.papers import Check, Review
from outbox.blobs import Blobs

_KEYS = re.compile(
    rb"@\s*\w+\s*[{(]\s*([^\s,{}]+)\s*,|\\bibitem\s*(?:\[.*?\])?\s*\{([^{}]+)\}|\\entry\{([^{}]+)\}",
    re.S,
)


def review_manuscript(project: Project, blobs: Blobs) -> Review:
    manuscript, results = project.manuscript, Results(project)
    assert manuscript is not None, "only a built manuscript is reviewed"
    files = {file.path: file.blob for file in manuscript.files}
    ledger = blobs.read_value(files[LEDGER_FILE], Ledger)
    works = {work.key for work in citable_works(project, blobs).references}
    if project.study.writing.latex:
        # The paper's own bibliography was pinned with it. BibTeX ignores the case of a key.
        own = (
            p for p in files if p.startswith(SOURCE_FOLDER) and p.endswith((".bib", ".bbl", ".tex"))
        )
        found = (b"".join(key) for path in own for key in _KEYS.findall(blobs.read(files[path])))
        keys = {key.decode("utf-8", "replace").lower() for key in found}
        works = {key for key in ledger.citations if key.lower() in keys}
    checks = [review.evidence_check(results, ledger), review.citations_check(ledger, works)]
    try:
        pages = pages_of(blobs.read(manuscript.pdf))
    except ScholarError as error:
        return Review(checks=(*checks, Check(name="pdf", passed=False, detail=error.message)))
    text = "\n".join(pages)
    checks.append(review.disclosures_check(results, ledger, text))
    checks.append(review.pdf_check(results, ledger, text, len(pages)))
    return Review(checks=tuple(checks))
