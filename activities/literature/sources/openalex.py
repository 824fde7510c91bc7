"""OpenAlex: works of every field, with links to their open copies."""

from collections.abc import Iterator, Sequence
from urllib.parse import quote

from activities.literature.fetching import HttpReply
from activities.literature.service import ServiceClient
from activities.literature.sources.records import (
    ResultPage,
    WorkRecord,
    json_of,
    missing_field_error,
    parse_author,
    reference_from_source,
    works_of,
)
from activities.literature.statuses import require_success
from activities.portable.home import Home
from activities.settings.services import ExternalServices
from domain.core.words import keywords
from domain.literature.identifiers import arxiv_in
from domain.literature.works import Reference

_PER_PAGE = 100
_KINDS = {"book": "book", "book-chapter": "incollection", "dissertation": "phdthesis"}
_KINDS_BY_VENUE = {"journal": "article", "conference": "inproceedings"}


class _Named(WorkRecord):
    display_name: str = ""
    type: str = ""
    host_organization_name: str = ""


class _Location(WorkRecord):
    landing_page_url: str = ""
    pdf_url: str = ""
    is_oa: bool = False
    source: _Named = _Named()


class _Authorship(WorkRecord):
    author: _Named = _Named()
    raw_author_name: str = ""


class _Biblio(WorkRecord):
    volume: str = ""
    issue: str = ""
    first_page: str = ""
    last_page: str = ""


class _Work(WorkRecord):
    id: str = ""
    doi: str = ""
    title: str = ""
    type: str = ""
    publication_year: str = ""
    publication_date: str = ""
    authorships: list[_Authorship] = []
    primary_location: _Location = _Location()
    best_oa_location: _Location = _Location()
    locations: list[_Location] = []
    biblio: _Biblio = _Biblio()
    is_retracted: bool = False
    abstract_inverted_index: dict[str, list[int]] = {}


_FIELDS = ",".join(_Work.model_fields)


class OpenAlex:
    def __init__(self, home: Home, services: ExternalServices) -> None:
        settings, own = services.literature, services.literature.openalex
        self._key = (services.secret(own.api_key_env) or "").strip()
        credentials = {"api_key": self._key} if self._key else {}
        self._service = ServiceClient(home, settings, own.base_url, own.pause, credentials)
        self._hits = settings.hits
        self._advice = (
            f"Check the key in {own.api_key_env}, and its daily allowance."
            if self._key
            else f"Get a free key from OpenAlex, and set {own.api_key_env}."
        )

    def search(self, query: str) -> Iterator[Reference]:
        # Bare words in lower case: it reads AND, quotation marks and `?` as operators.
        asked = {"search": " ".join(keywords(query)) or query, "select": _FIELDS}
        size, cursor = min(self._hits, _PER_PAGE), "*"
        for start in range(0, self._hits, size):
            paging: dict[str, str | int] = {"per_page": size, "cursor": cursor}
            page = self._service.get("/works", {**asked, **paging}, ResultPage, self._read_list)
            yield from page.works[: self._hits - start]
            if not page.cursor:
                return
            cursor = page.cursor

    def resolve(self, doi: str, arxiv: str) -> Sequence[Reference]:
        path = f"/works/doi:{quote(doi or f'10.48550/arxiv.{arxiv}', safe='')}"
        return self._service.get(path, {"select": _FIELDS}, ResultPage, self._read_one).works

    def _read_list(self, reply: HttpReply) -> ResultPage:
        require_success(reply, self._key, self._advice)
        return read_list(json_of(reply))

    def _read_one(self, reply: HttpReply) -> ResultPage:
        if reply.status == 404:
            return ResultPage()
        require_success(reply, self._key, self._advice)
        return ResultPage(works=works_of([json_of(reply)], read_work))


def read_list(data: object) -> ResultPage:
    match data:
        case {"results": list(records), "meta": {"next_cursor": str(cursor)}} if records:
            return ResultPage(works=works_of(records, read_work), cursor=cursor)
        case {"results": list(records)}:
            return ResultPage(works=works_of(records, read_work))
    raise missing_field_error("results")


def read_work(record: object) -> Reference:
    work = _Work.model_validate(record)
    place, biblio = work.primary_location, work.biblio
    copies = [work.best_oa_location, *work.locations]
    index = work.abstract_inverted_index
    placed = sorted((at, word) for word, positions in index.items() for at in positions)
    return reference_from_source(
        kind=_KINDS.get(work.type) or _KINDS_BY_VENUE.get(place.source.type, "misc"),
        title=work.title,
        authors=[
            parse_author(a.author.display_name or a.raw_author_name) for a in work.authorships
        ],
        date=work.publication_date or work.publication_year,
        venue=place.source.display_name,
        publisher=place.source.host_organization_name,
        volume=biblio.volume,
        number=biblio.issue,
        pages=f"{biblio.first_page}-{biblio.last_page}",
        doi=work.doi,
        arxiv=next(filter(None, (arxiv_in(copy.landing_page_url) for copy in copies)), ""),
        url=place.landing_page_url or work.doi or work.id,
        pdf=next((copy.pdf_url for copy in copies if copy.is_oa and copy.pdf_url), ""),
        abstract=" ".join(word for _, word in placed),
        retracted=work.is_retracted,
    )
