"""arXiv: preprints, as Atom feeds."""

import re
from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring

from activities.literature.fetching import HttpReply, Unanswered, unusable_reply
from activities.literature.service import ServiceClient
from activities.literature.sources.records import (
    ResultPage,
    missing_field_error,
    parse_author,
    reference_from_source,
    works_of,
)
from activities.literature.statuses import quoted, require_success
from activities.portable.home import Home
from activities.settings.services import ExternalServices
from domain.core.words import keywords
from domain.literature.works import Reference

_NAMES = {
    "": "http://www.w3.org/2005/Atom",
    "arxiv": "http://arxiv.org/schemas/atom",
    "opensearch": "http://a9.com/-/spec/opensearch/1.1/",
}
_WITHDRAWN = re.compile(r"(?i)\s*(?:withdrawn\b|this \w+ (?:has been|is|was) withdrawn)")


class Arxiv:
    def __init__(self, home: Home, services: ExternalServices) -> None:
        settings, own = services.literature, services.literature.arxiv
        self._service = ServiceClient(home, settings, own.base_url, own.pause)
        self._hits = settings.hits

    def search(self, query: str) -> Sequence[Reference]:
        """The works that hold every word of the query, or else those that hold any."""
        terms = [f"all:{word}" for word in keywords(query)]
        for asked in filter(None, dict.fromkeys([" AND ".join(terms), " OR ".join(terms)])):
            if works := self._ask({"search_query": asked, "sortBy": "relevance"}, self._hits):
                return works
        return ()

    def resolve(self, doi: str, arxiv: str) -> Sequence[Reference] | None:
        return self._ask({"id_list": arxiv}, 1) if arxiv else None

    def _ask(self, query: Mapping[str, str], most: int) -> Sequence[Reference]:
        asked = {**query, "start": "0", "max_results": str(most)}
        return self._service.get("/api/query", asked, ResultPage, _read_reply).works[:most]


def _read_reply(reply: HttpReply) -> ResultPage:
    if not (reply.status == 400 and b"/api/errors" in reply.content):
        require_success(reply)
    return read_feed(reply.content)


def read_feed(content: bytes) -> ResultPage:
    try:
        feed = fromstring(content)
    except (ParseError, ValueError, LookupError):
        raise unusable_reply(
            "its reply is not Atom. Is a proxy or a login page in the way?"
        ) from None
    entries = feed.findall("entry", _NAMES)
    for entry in entries:
        if "/api/errors" in _text(entry, "id"):
            raise unusable_reply(f"it turned the query down{quoted(_text(entry, 'summary'))}.")
    total = _text(feed, "opensearch:totalResults")
    if not entries and not total.isdecimal():
        raise missing_field_error("totalResults")
    if not entries and total.strip("0"):
        raise Unanswered(f"its feed counts {total[:12]} results and holds none.")
    return ResultPage(works=works_of(entries, _read_entry))


def _read_entry(entry: Element) -> Reference:
    links = entry.findall("link", _NAMES)
    return reference_from_source(
        title=_text(entry, "title"),
        authors=[parse_author(_text(author, "name")) for author in entry.findall("author", _NAMES)],
        date=_text(entry, "published"),
        doi=_text(entry, "arxiv:doi"),
        url=re.sub(r"^http:(?=//arxiv\.org/)|v\d+$", _canonical, _text(entry, "id")),
        pdf=next((link.get("href", "") for link in links if link.get("title") == "pdf"), ""),
        abstract=_text(entry, "summary"),
        retracted=any(_WITHDRAWN.match(_text(entry, x)) for x in ("arxiv:comment", "summary")),
    )


def _canonical(part: re.Match[str]) -> str:
    return "https:" if part[0] == "http:" else ""


def _text(element: Element, name: str) -> str:
    return element.findtext(name, "", _NAMES).strip()
