"""Reads BibTeX and biblatex bibliographies."""

import logging
import re
from collections.abc import Iterator, Mapping

from bibtexparser import model
from bibtexparser.entrypoint import parse_string
from bibtexparser.middlewares.names import (
    parse_single_name_into_parts,
    split_multiple_persons_names,
)

from activities.literature.entries import (
    BibliographyEntry,
    bibliography_error,
    clean_field,
    reference_of,
)
from activities.literature.tex import plain_text
from domain.literature.works import Author, Reference

# What it logs about a broken entry is raised here, with the right line.
logging.getLogger("bibtexparser").addHandler(logging.NullHandler())

_SOURCES = {
    "title": ("title",),
    "date": ("date", "year"),
    "month": ("month",),
    "venue": ("journal", "journaltitle", "booktitle", "eventtitle", "howpublished"),
    "publisher": ("publisher", "school", "institution", "organization"),
    "volume": ("volume",),
    "number": ("number", "issue"),
    "pages": ("pages",),
    "abstract": ("abstract",),
}
_KINDS = {
    "conference": "inproceedings",
    "report": "techreport",
    "thesis": "phdthesis",
    "collection": "book",
    "mvbook": "book",
    **{kind: kind for kind in ("article", "book", "inbook", "incollection", "inproceedings")},
    **{kind: kind for kind in ("manual", "mastersthesis", "phdthesis", "proceedings")},
    **{kind: kind for kind in ("booklet", "techreport", "unpublished")},
}
_STRAY = re.compile(r"""^[ \t,]*(?:[\w-]+[ \t]*=[ \t]*[{"\d]|@(?!comment)\w+)""", re.M | re.I)
_USED = {"author", "editor", "subtitle", "doi", "url", "eprint", "crossref"}.union(
    *_SOURCES.values()
)


def read_bibtex(text: str, name: str) -> Iterator[BibliographyEntry]:
    entries = list(_entries(text, name))
    by_key = {entry.key.lower(): fields for entry, fields in entries}
    for entry, fields in entries:
        if parent_key := fields.get("crossref"):
            if (parent := by_key.get(parent_key.lower())) is None:
                fault = f"`{entry.key}` has the crossref `{parent_key}`, which is not in the file."
                raise bibliography_error(
                    name, _line(entry), f"{fault} Add that entry, or remove the field."
                )
            shared = {k: v for k, v in parent.items() if k not in ("doi", "url", "subtitle")}
            fields = {"booktitle": parent.get("title", ""), **shared, **fields}
        yield BibliographyEntry(_line(entry), _reference(entry, fields))


def _entries(text: str, name: str) -> Iterator[tuple[model.Entry, dict[str, str]]]:
    """Each entry with its fields, `@string`s filled in and TeX still in place."""
    strings: dict[str, str] = {}
    text = re.sub(r"(?m)^[ \t]*%.*", "", text)
    for block in parse_string(text, parse_stack=[]).blocks:
        # Repeated keys and fields are judged by their content, further on.
        while isinstance(block, model.ParsingFailedBlock) and block.ignore_error_block:
            block = block.ignore_error_block
        match block:
            case model.ParsingFailedBlock():
                start = (block.raw or "").partition("\n")[0][:60].strip()
                fault = f"the entry `{start}` cannot be read. Check its key, braces and commas."
                raise bibliography_error(name, _line(block), fault)
            case model.ImplicitComment() if stray := _STRAY.search(block.comment):
                line = _line(block) + block.comment.count("\n", 0, stray.start())
                fault = (
                    "this is outside any entry. Look above it for a missing @ or {, or a spare }."
                )
                raise bibliography_error(name, line, fault)
            case model.String():
                strings[block.key.lower()] = _value(block.value, strings, name, _line(block))
            case model.Entry():
                if not block.key or re.search(r"[{}\n]", block.key):
                    raise bibliography_error(
                        name, _line(block), "this entry has no key. Write one after the {."
                    )
                yield block, _fields(block, strings, name)


def _fields(entry: model.Entry, strings: Mapping[str, str], name: str) -> dict[str, str]:
    fields: dict[str, str] = {}
    for field in entry.fields:
        # A comment at the end of the line before becomes the start of this field's name.
        key = field.key.rpartition("\n")[2].strip().lower()
        if not re.fullmatch(r"[\w .:+/-]+", key):
            raise bibliography_error(name, _line(field), f"{key!r:.60} is not the name of a field.")
        value = _value(field.value, strings, name, _line(field))
        if key in _USED and value and fields.setdefault(key, value) != value and key != "url":
            fault = f"`{entry.key}` has two different `{key}` fields. Keep one."
            raise bibliography_error(name, _line(field), fault)
    return fields


def _value(raw: str, strings: Mapping[str, str], name: str, line: int) -> str:
    """Joins the parts of `{a} # "b" # abbreviation`. An unknown abbreviation stands for itself."""
    parts, rest = [], raw.strip()
    while rest:
        if rest[0] in '{"':
            end = _closing(rest)
            parts.append(rest[1:end])
            rest = rest[end + 1 :].lstrip()
        elif word := re.match(r'[^\s#{}"=%]+', rest):
            parts.append(strings.get(word[0].lower(), word[0]))
            rest = rest[word.end() :].lstrip()
        if rest.startswith("%") and "=" not in rest:
            break
        if rest and not rest.startswith("#"):
            start = raw.partition("\n")[0][:60]
            fault = f"the value `{start}` needs a comma after it, or braces around it."
            raise bibliography_error(name, line, fault)
        rest = rest[1:].lstrip()
    return "".join(parts).strip()


def _closing(value: str) -> int:
    """The index of the brace or quote that closes the one at the start."""
    depth, closer = 0, "}" if value[0] == "{" else '"'
    for mark in re.compile(r'(?<!\\)[{}"]').finditer(value, 1):
        if mark[0] == closer and depth == 0:
            return mark.start()
        depth += {"{": 1, "}": -1}.get(mark[0], 0)
    return len(value)


def _reference(entry: model.Entry, raw: Mapping[str, str]) -> Reference:
    fields = {
        field: plain_text(next((raw[source] for source in sources if raw.get(source)), ""))
        for field, sources in _SOURCES.items()
    }
    if "subtitle" in raw:
        fields["title"] += f": {plain_text(raw['subtitle'])}"
    fields["doi"], fields["url"] = _verbatim(raw.get("doi", "")), _verbatim(raw.get("url", ""))
    if re.fullmatch(r"https?://\S+", address := _verbatim(raw.get("howpublished", ""))):
        fields["url"] = fields["url"] or address
        fields["venue"] = "" if fields["venue"].startswith("http") else fields["venue"]
    fields["arxiv"] = "arXiv:" + raw.get("eprint", "")
    people = " ".join((raw.get("author") or raw.get("editor", "")).split())
    authors = [_author(person) for person in split_multiple_persons_names(people)]
    kind = _KINDS.get(entry.entry_type.lower(), "misc")
    return reference_of(entry.key, kind, [author for author in authors if author.family], fields)


def _verbatim(address: str) -> str:
    return clean_field(re.sub(r"\\url\b|\\(?=[_%&#~$])|[{}]", "", address))


def _author(person: str) -> Author:
    parts = parse_single_name_into_parts(person, strict=False)
    family = " ".join([*parts.von, *parts.last, *parts.jr])
    return Author(family=plain_text(family), given=plain_text(" ".join(parts.first)))


def _line(item: model.Block | model.Field) -> int:
    return (item.start_line or 0) + 1
