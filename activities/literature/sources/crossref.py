"""Crossref: what publishers have registered under each DOI."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from pydantic import Field

from activities.literature.fetching import HttpReply
from activities.literature.markup import as_text
from activities.literature.service import ServiceClient
from activities.literature.sources.records import (
    ResultPage,
    WorkRecord,
    json_of,
    missing_field_error,
    reference_from_source,
    works_of,
)
from activities.literature.statuses import require_success
from activities.portable.home import Home
from activities.settings.services import ExternalServices
from domain.literature.identifiers import arxiv_in
from domain.literature.works import Author, Reference

_KINDS = {
    "journal-article": "article",
    "proceedings-article": "inproceedings",
    "book-chapter": "incollection",
    "dissertation": "phdthesis",
    "report": "techreport",
    **dict.fromkeys(["book", "monograph", "edited-book"], "book"),
}
_NO_WORKS = ("component", "peer-review", "journal", "journal-issue", "grant")
"""The types of record that have a DOI but are no works, such as figures and reviews."""


class _Person(WorkRecord):
    family: str = ""
    given: str = ""
    name: str = ""


class _Date(WorkRecord):
    parts: list[list[int | None]] = Field(default=[], alias="date-parts")


class _Link(WorkRecord):
    url: str = Field(default="", alias="URL")
    media: str = Field(default="", alias="content-type")


class _Update(WorkRecord):
    type: str = ""


class _Work(WorkRecord):
    doi: str = Field(default="", alias="DOI")
    url: str = Field(default="", alias="URL")
    type: str = ""
    title: list[str] = []
    subtitle: list[str] = []
    author: list[_Person] = []
    issued: _Date = _Date()
    venue: list[str] = Field(default=[], alias="container-title")
    publisher: str = ""
    volume: str = ""
    issue: str = ""
    page: str = ""
    article: str = Field(default="", alias="article-number")
    abstract: str = ""
    license: list[_Link] = []
    link: list[_Link] = []
    updates: list[_Update] = Field(default=[], alias="updated-by")


_FIELDS = ",".join(field.alias or name for name, field in _Work.model_fields.items())


class Crossref:
    def __init__(self, home: Home, services: ExternalServices) -> None:
        settings, own = services.literature, services.literature.crossref
        credentials = {"mailto": own.mailto} if own.mailto else {}
        self._service = ServiceClient(home, settings, own.base_url, own.pause, credentials)
        self._hits, self._mailto = settings.hits, own.mailto
        self._advice = "" if own.mailto else "Setting `literature.crossref.mailto` may help."

    def search(self, query: str) -> Sequence[Reference]:
        asked = {"query.bibliographic": query, "rows": str(self._hits), "select": _FIELDS}
        return self._service.get("/works", asked, ResultPage, self._read_list).works[: self._hits]

    def resolve(self, doi: str, arxiv: str) -> Sequence[Reference] | None:
        if not doi or arxiv_in(doi):
            return None  # arXiv registers its DOIs elsewhere, so a miss would prove nothing.
        return self._service.get(
            f"/works/{quote(doi, safe='')}", {}, ResultPage, self._read_one
        ).works

    def _read_list(self, reply: HttpReply) -> ResultPage:
        require_success(reply, self._mailto, self._advice)
        return read_list(json_of(reply))

    def _read_one(self, reply: HttpReply) -> ResultPage:
        if reply.status == 404:
            return ResultPage()
        require_success(reply, self._mailto, self._advice)
        match json_of(reply):
            case {"message": dict(record)}:
                return ResultPage(works=works_of([record], read_work))
        raise missing_field_error("message")


def read_list(data: object) -> ResultPage:
    match data:
        case {"message": {"items": list(items)}}:
            records = [x for x in items if not (isinstance(x, dict) and x.get("type") in _NO_WORKS)]
            return ResultPage(works=works_of(records, read_work))
    raise missing_field_error("message.items")


def read_work(record: object) -> Reference:
    work = _Work.model_validate(record)
    title, subtitle = as_text(_first(work.title)), as_text(_first(work.subtitle))
    if title and subtitle.casefold() not in title.casefold():
        title += f" {subtitle}" if title[-1] in ":?!." else f": {subtitle}"
    # Its links are for subscribers, unless the licence says otherwise.
    is_open = any(re.match(r"https?://creativecommons\.org/", x.url) for x in work.license)
    return reference_from_source(
        kind=_KINDS.get(work.type, "misc"),
        title=title,
        authors=[
            Author(family=as_text(a.family or a.name, 120), given=as_text(a.given, 120))
            for a in work.author
        ],
        date="-".join(str(part) for parts in work.issued.parts[:1] for part in parts),
        venue=_first(work.venue),
        publisher=work.publisher,
        volume=work.volume,
        number=work.issue,
        pages=work.page or work.article,
        doi=work.doi,
        url=work.url,
        pdf=_first([x.url for x in work.link if is_open and x.media == "application/pdf"]),
        abstract=work.abstract,
        retracted=any(update.type == "retraction" for update in work.updates),
    )


def _first(texts: Sequence[str]) -> str:
    return texts[0] if texts else ""
