"""What the sources share: their interface, and the reading of a record from outside."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, Protocol, TypeVar

from pydantic import BaseModel, ConfigDict, model_validator

from activities.literature.fetching import HttpReply, unusable_reply
from activities.literature.markup import as_text, without_invisibles
from domain.core.errors import ScholarError
from domain.core.values import Value
from domain.literature.identifiers import arxiv_in, doi_in
from domain.literature.works import Author, Reference

R = TypeVar("R")
_MOST_AUTHORS = 30
_LONGEST_ABSTRACT = 5000
_PARTICLES = {"van", "von", "der", "den", "de", "del", "della", "di", "da", "dos", "du", "la", "le"}
_GROUP = re.compile(r"(?i)\b(?:collaboration|consortium|team|group|committee|institute)\b")


class LiteratureSource(Protocol):
    def search(self, query: str) -> Iterable[Reference]:
        """The works that match a query, with no keys yet. It may fail after yielding some."""

    def resolve(self, doi: str, arxiv: str) -> Sequence[Reference] | None:
        """The work with one of these ids, if any. None if this source would not know of it."""


class ResultPage(Value):
    works: tuple[Reference, ...] = ()
    cursor: str | None = None
    """Where the next page begins."""


class WorkRecord(BaseModel):
    """A service's JSON, in which any field may be null and new ones may appear."""

    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: object) -> object:
        return {k: v for k, v in data.items() if v is not None} if isinstance(data, dict) else data


def json_of(reply: HttpReply) -> Any:
    try:
        return json.loads(reply.content.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        raise unusable_reply(
            "its reply is not JSON. Is a proxy or a login page in the way?"
        ) from None


def missing_field_error(part: str) -> ScholarError:
    return unusable_reply(f"its reply has no `{part}`, so it is no list of results.")


def works_of(records: Sequence[R], read: Callable[[R], Reference]) -> tuple[Reference, ...]:
    """Reads records into works, skipping damaged ones. It is an error if all are damaged."""
    works = []
    for record in records:
        with suppress(ValueError):
            works.append(read(record))
    if records and not any(work.title or work.doi or work.url for work in works):
        raise unusable_reply(f"none of the {len(records)} records in its reply can be read.")
    return tuple(work for work in works if work.title)


def parse_author(name: str) -> Author:
    """Parses a name such as "Ada van der Berg" or "Berg, Ada"."""
    name = re.sub(r",? (?:Jr|Sr|II|III)\.?$", "", as_text(name, 120))
    family, comma, given = name.partition(",")
    if comma or _GROUP.search(name):
        return Author(family=family.strip(), given=given.strip())
    parts = name.split()
    start = len(parts) - 1
    while start > 1 and parts[start - 1].lower() in _PARTICLES:
        start -= 1
    return Author(family=" ".join(parts[start:]), given=" ".join(parts[:start]))


def reference_from_source(
    *,
    title: str,
    kind: str = "misc",
    authors: Sequence[Author] = (),
    date: str = "",
    doi: str = "",
    arxiv: str = "",
    url: str = "",
    pdf: str = "",
    abstract: str = "",
    retracted: bool = False,
    **publication: str,
) -> Reference:
    """A `Reference` in plain, bounded text from a source's fields. `date` is such as `2021-03`."""
    abstract = as_text(abstract, _LONGEST_ABSTRACT)
    named = [author for author in authors if re.search(r"\w", author.family)]
    when = re.search(r"(?<!\d)([12]\d{3})(?!\d)(?:[-/](1[0-2]|0?[1-9])(?!\d))?", date)
    fields = {name: as_text(text, 300) for name, text in publication.items()}
    if pages := fields.get("pages"):
        fields["pages"] = "–".join(dict.fromkeys(filter(None, re.split(r"\s*[-–]+\s*", pages))))
    return Reference(
        key="",
        kind=kind,
        title=as_text(title),
        authors=tuple(named[:_MOST_AUTHORS]),
        more_authors=len(named) > _MOST_AUTHORS,
        year=when and int(when[1]),
        month=int(when[2]) if when and when[2] else None,
        doi=without_invisibles(doi_in(doi[:300])),
        arxiv=arxiv_in(arxiv) or arxiv_in(doi) or arxiv_in(url),
        url=_link(url),
        pdf=_link(pdf) or None,
        abstract=re.sub(r"^(?:Abstract|ABSTRACT)[:.]? (?=[A-Z][a-z ])", "", abstract),
        retracted=retracted or None,
        **fields,
    )


def _link(url: str) -> str:
    url = without_invisibles(url.strip()).replace(" ", "%20")
    return url if re.fullmatch(r"(?i)https?://\S{1,2000}", url) else ""
