"""A study's bibliography file, read whole into its corpus."""

import re
from collections.abc import Iterable
from pathlib import Path
from stat import S_ISREG

from activities.literature.bibtex import read_bibtex
from activities.literature.entries import BibliographyEntry, bibliography_error
from activities.literature.ris import is_ris, read_ris
from activities.portable.inspection.paths import mode_of
from activities.settings.manuscript import ManuscriptSettings
from domain.core.errors import Code, ScholarError
from domain.core.validation import decode
from domain.literature.works import Corpus, Reference


def read_bibliography(path: Path, name: str, settings: ManuscriptSettings) -> Corpus:
    """Reads BibTeX or RIS, told apart by content. `name` is the path as the user wrote it."""
    text = decode(_content(path, name, settings), name, Code.INVALID_BIBLIOGRAPHY)
    # Exports that were joined end to end have a byte-order mark each.
    text = re.sub(r"\r\n?", "\n", text.replace("\ufeff", ""))
    ris = is_ris(text) and not re.search(r"(?m)^\s*@\w+\s*[{(]", text)
    references = _merged((read_ris if ris else read_bibtex)(text, name), name)
    has_text = re.search(r"(?m)^\s*[^\s%]", text)
    if not references and has_text and not re.search(r"@\w+\s*[{(]", text):
        raise ScholarError(
            Code.INVALID_BIBLIOGRAPHY,
            f"{name} holds no BibTeX entry and no RIS record. Export it as one of those, in UTF-8.",
        )
    return Corpus(references=references)


def _content(path: Path, name: str, settings: ManuscriptSettings) -> bytes:
    limit = settings.max_bibliography_size
    try:
        if not S_ISREG(mode_of(path)):
            raise ScholarError(
                Code.FILE_MISSING, f"there is no file {name}. Check `literature.bibliography`."
            )
        if path.stat().st_size > limit:
            raise ScholarError(
                Code.LIMIT_EXCEEDED,
                f"{name} is larger than {limit.human_readable()}. Export the works that this study "
                "needs, or raise the setting `manuscript.max_bibliography_size`.",
            )
        return path.read_bytes()
    except OSError as error:
        raise ScholarError(
            Code.FILE_UNUSABLE, f"{name} cannot be read: {error.strerror}."
        ) from None


def _merged(entries: Iterable[BibliographyEntry], name: str) -> tuple[Reference, ...]:
    """Merges entries that share a key, and refuses them if a field that both have differs."""
    known: dict[str, BibliographyEntry] = {}
    for entry in entries:
        first = known.setdefault(entry.reference.key, entry)
        if first is entry:
            continue
        old, new = dict(first.reference), dict(entry.reference)
        if differing := [k for k in old if old[k] and new[k] and old[k] != new[k]]:
            raise bibliography_error(
                name,
                entry.line,
                f"the key `{entry.reference.key}` is also used on line {first.line}, with other "
                f"content ({', '.join(differing)}). Remove one entry, or give it another key.",
            )
        whole = first.reference.but(**{k: old[k] or new[k] for k in old})
        known[whole.key] = BibliographyEntry(first.line, whole)
    return tuple(entry.reference for entry in known.values())
