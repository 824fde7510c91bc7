"""What BibTeX and RIS have in common: an entry's fields become a `Reference`."""

import html
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from domain.core.errors import Code, ScholarError
from domain.literature.works import Author, Reference

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MARKUP = re.compile(r"</?(?:i|b|em|strong|sub|sup|scp|tt|jats:\w+)>")
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|nbsp|#\d+|#x[0-9a-fA-F]+);")
_ARXIV = re.compile(r"(?:arxiv[:./]\s*|abs/)(\d{4}\.\d{4,5}|[a-z-]+(?:\.[a-z]{2})?/\d{7})", re.I)


@dataclass(frozen=True)
class BibliographyEntry:
    line: int
    reference: Reference


def bibliography_error(name: str, line: int, fault: str) -> ScholarError:
    return ScholarError(Code.INVALID_BIBLIOGRAPHY, f"{name}, line {line}: {fault}")


def clean_field(text: str) -> str:
    """One line of composed Unicode, without the HTML that publishers leave in their exports."""
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), _MARKUP.sub("", text))
    return unicodedata.normalize("NFC", " ".join(text.split()))


def reference_of(
    key: str, kind: str, authors: Sequence[Author], fields: Mapping[str, str]
) -> Reference:
    """A `Reference` from plain-text `fields` of the same names, with `date` for year and month."""
    named = tuple(a for a in authors if a.family.rstrip(".").lower() not in ("others", "et al"))
    date = re.search(r"(?<!\d)(\d{4})(?!\d)(?:[-/](\d\d?|[A-Za-z]{3}))?", fields["date"])
    arxiv = _ARXIV.search(" ".join(fields[name] for name in ("arxiv", "venue", "volume", "url")))
    as_read = ("title", "venue", "publisher", "volume", "number", "url", "abstract")
    return Reference(
        key=key,
        kind=kind,
        authors=named,
        more_authors=len(named) < len(authors),
        year=date and int(date[1]),
        month=_month(fields["month"] or (date and date[2]) or ""),
        pages=re.sub(r"\s*[-–—]+\s*", "–", fields["pages"]),
        doi=re.sub(r"(?i)^(https?://(dx\.)?doi\.org/|doi:\s*)", "", fields["doi"]),
        arxiv=arxiv[1] if arxiv else "",
        **{name: fields[name] for name in as_read},
    )


def _month(text: str) -> int | None:
    if text.isdecimal() and len(text) <= 2:
        return int(text) if 1 <= int(text) <= 12 else None
    words = (word[:3] for word in re.findall("[a-z]+", text.lower()))
    return next((_MONTHS.index(word) + 1 for word in words if word in _MONTHS), None)
