"""Reads RIS bibliographies."""

import re
from collections import Counter
from collections.abc import Iterator

import rispy

from activities.literature.entries import (
    BibliographyEntry,
    bibliography_error,
    clean_field,
    reference_of,
)
from domain.core.values import digest, slug
from domain.literature.works import Author, Reference

_TAG = re.compile(r"\s*([A-Z][A-Z0-9])(?:\s{2,}[-–—]|\s[-–—](?=\s|$))\s*(.*)")
_SOURCES = {
    "title": ("TI", "T1", "CT", "BT"),
    "date": ("PY", "Y1", "DA"),
    "venue": ("JF", "T2", "JO", "BT", "C3", "JA", "J2"),
    "publisher": ("PB",),
    "volume": ("VL",),
    "number": ("IS",),
    "doi": ("DO",),
    "url": ("UR",),
    "abstract": ("AB", "N2"),
}
_PEOPLE = ("AU", "A1", "A2", "ED")
_TAGS = {"TY", "ID", "SP", "EP", *_PEOPLE}.union(*_SOURCES.values())
_KINDS = {
    **dict.fromkeys(["JOUR", "EJOUR", "JFULL", "MGZN", "NEWS"], "article"),
    **dict.fromkeys(["CONF", "CPAPER"], "inproceedings"),
    **dict.fromkeys(["BOOK", "EBOOK", "EDBOOK"], "book"),
    **{"CHAP": "incollection", "THES": "phdthesis", "RPRT": "techreport", "UNPB": "unpublished"},
}
_SMALL_WORDS = ("a", "an", "the", "on", "of", "in")


def is_ris(text: str) -> bool:
    return re.search(r"(?m)^\s*TY\s+[-–—]\s", text) is not None


def read_ris(text: str, name: str) -> Iterator[BibliographyEntry]:
    """Yields a file's entries. One with no `ID` gets a stable key such as `lecun1998gradient`."""
    found = [(line, _reference(record)) for line, record in _records(text, name)]
    owners = Counter(r.key or _key(r) for r in {reference for _, reference in found})
    for line, reference in found:
        key = reference.key or _key(reference)
        if not reference.key and owners[key] > 1:
            key += f"-{digest(reference)[:4]}"
        yield BibliographyEntry(line, reference.but(key=key))


def _records(text: str, name: str) -> Iterator[tuple[int, str]]:
    """Each record with its line, tidied: rispy passes over an unfinished one in silence."""
    start, lines = 0, list[str]()
    for number, line in enumerate(text.split("\n"), start=1):
        tagged = _TAG.match(line)
        if tagged is None:
            if lines:
                lines[-1] += f" {line}"
            continue
        if tagged[1] == "TY":
            if lines:
                break
            start = number
        elif not lines:
            raise bibliography_error(
                name, number, "this is outside any record. Begin one with `TY  - JOUR`."
            )
        lines.append(f"{tagged[1]}  - {tagged[2]}")
        if tagged[1] == "ER":
            yield start, "\n".join(lines)
            lines = []
    if lines:
        raise bibliography_error(
            name, start, "this record never ends. Close it with the line `ER  - `."
        )


def _reference(record: str) -> Reference:
    mapping = {tag: tag for tag in _TAGS}
    [tags] = rispy.loads(
        record,
        mapping=mapping,
        list_tags=list(_PEOPLE),
        delimiter_tags_mapping={},
        skip_unknown_tags=True,
    )
    fields = {
        field: clean_field(next((tags[tag] for tag in sources if tags.get(tag)), ""))
        for field, sources in _SOURCES.items()
    }
    month = re.search(r"\d{4}[-/](\d\d?)\b|([A-Za-z]{3})", tags.get("DA", ""))
    fields["month"] = (month[1] or month[2]) if month else ""
    fields["pages"] = "-".join(clean_field(tags[tag]) for tag in ("SP", "EP") if tags.get(tag))
    fields["arxiv"] = ""
    people: list[str] = next((tags[tag] for tag in _PEOPLE if tag in tags), [])
    authors = [_author(clean_field(person)) for person in people if person.strip(" ,")]
    return reference_of(
        clean_field(tags.get("ID", "")), _KINDS.get(tags["TY"], "misc"), authors, fields
    )


def _author(person: str) -> Author:
    """Parses `Family, Given, Suffix`. A name with no comma is an organisation's."""
    family, given, suffix = (part.strip() for part in f"{person},,".split(",", 2))
    return Author(family=f"{family} {suffix.strip(', ')}".strip(), given=given)


def _key(reference: Reference) -> str:
    family = slug(reference.authors[0].family, "") if reference.authors else ""
    words = [w for w in slug(reference.title, "", 60).split("-") if w not in _SMALL_WORDS]
    return f"{family.replace('-', '')}{reference.year or ''}{''.join(words[:1])}" or "reference"
