"""The PI's own LaTeX as the manuscript, built with a fresh export of the results."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from activities.manuscript.abstracts import with_computed_result
from activities.manuscript.comments import without_comments
from activities.manuscript.includes import Include, includes
from activities.manuscript.latexmk import LatexBuild, build_latex
from activities.manuscript.sources import TEX_SOURCES
from activities.settings.manuscript import ManuscriptSettings
from domain.core.errors import Code, ScholarError
from domain.core.validation import nearest
from domain.manuscript.document import ResultReference, find
from domain.manuscript.findings import verdicts
from domain.manuscript.ledger import PDF_FILE, RESULTS_FILE, SOURCE_FOLDER, Ledger, is_exported
from domain.manuscript.results import Results
from domain.study.changes import join_words

Files = Mapping[str, bytes]
_MOST_NAMED = 10


def build_own_paper(
    results: Results, exported: Files, own: Files, main: str, settings: ManuscriptSettings
) -> tuple[dict[str, bytes], Ledger, list[str]]:
    """Builds the PI's LaTeX, and gives its files, the ledger of what it prints, and warnings."""
    folders = _export_folders(own, main, exported)
    given = {posixpath.join(f, path): exported[path] for f in folders for path in exported}
    given |= own
    date = int(results.contract.approved_at.timestamp())
    try:
        built = build_latex(with_computed_result(given, main, results), main, date, settings)
    except ScholarError as error:
        if unknown := re.search(r"There is no result (.+?)\.(?: It stopped|$)", error.message):
            key = nearest(unknown[1], list(results.printed))
            fault = f"{error.message[: unknown.end(1)]}. The nearest is \\result{{{key}}}."
            raise ScholarError(Code.INVALID_MANUSCRIPT, fault) from None
        raise
    named = _logged(built, "^scholar result: (.+)")
    computed = (result.key for result in find(ResultReference, verdicts(results)))
    ledger = Ledger(
        source="latex",
        numbers={key: results.printed.get(key, "?") for key in (*named, *computed)},
        citations=built.cited,
        disclosures=tuple(_logged(built, "^scholar disclosure: (.+)")),
    )
    sources = {
        f"{SOURCE_FOLDER}/{path}": _published(path, given[path]) for path in _used(given, built)
    }
    return {**exported, **sources, PDF_FILE: built.pdf}, ledger, list(_warnings(main, built))


def _published(path: str, content: bytes) -> bytes:
    """A source file as it is published: without comments, but for styles' and classes' licences."""
    is_prose = path.endswith(".tex") and not is_exported(content)
    return without_comments(content, is_latex=True) if is_prose else content


def _export_folders(own: Files, main: str, exported: Files) -> set[str]:
    """Where the paper expects an export: beside it, and wherever it names an exported file."""
    base = posixpath.dirname(main)
    folders = {base}
    for include in _includes(own):
        names = [include.name + suffix for suffix in include.suffixes] or [include.name]
        for name in (posixpath.normpath(posixpath.join("/", base, name)) for name in names):
            ends = (f"/{end}" for end in (*exported, "figures") if name.endswith(f"/{end}"))
            folders.update(name.removesuffix(end)[1:] for end in ends if name[1:] not in own)
    return folders


def _used(given: Files, built: LatexBuild) -> Iterator[str]:
    """The files that went into the PDF. Drafts and notes beside the paper are not published."""
    read = {path: given[path] for path in built.read if path in given}
    yield from read
    # BibTeX's reading is in no log of LaTeX's.
    named = {posixpath.basename(each.name) for each in _includes(read)}
    for path in map(PurePosixPath, given):
        if path.suffix in (".bib", ".bst") and named & {path.name, path.stem}:
            yield str(path)


def _includes(files: Files) -> Iterator[Include]:
    for path, content in files.items():
        if path.endswith(TEX_SOURCES):
            yield from includes(content.decode("utf-8", "replace"))


def _warnings(main: str, built: LatexBuild) -> Iterator[str]:
    if not _logged(built, "^scholar result: (.+)"):
        yield f"{main} uses no \\result from {RESULTS_FILE}, so none of its numbers is checked."
    if missing := _logged(built, "^Missing character: There is no (.+?) in font"):
        yield f"{main} uses characters that its fonts lack: {join_words(missing, _MOST_NAMED)}."
    if dangling := _logged(built, r"Reference `(.+?)' on page \S+ undefined"):
        yield f"{main} refers to labels that it lacks: {join_words(dangling, _MOST_NAMED)}."


def _logged(built: LatexBuild, pattern: str) -> list[str]:
    return list(dict.fromkeys(re.findall(pattern, built.log, re.MULTILINE)))
