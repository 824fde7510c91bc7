"""Fetches and reads the open PDFs that sources link to. Only their text is kept."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from activities.literature.addresses import PublicOnly
from activities.literature.fetching import FetchLimits, fetch
from activities.literature.pdfs import pages_of_pdf
from activities.literature.service import ServiceClient
from activities.literature.statuses import require_success
from activities.portable.home import Home
from activities.settings.literature import LiteratureSettings
from domain.core.errors import Code, ScholarError
from domain.core.values import Problem, Value
from domain.literature.passages import page_passages
from domain.literature.works import FullText, Passage, Reference

_AT_ONCE = 4


class _Pages(Value):
    pages: tuple[str, ...]


def read_full_texts(
    home: Home, settings: LiteratureSettings, works: Sequence[Reference]
) -> list[tuple[FullText, list[Passage]]]:
    """Each work's open PDF as passages, or why it could not be read."""
    # One attempt: a survey does not wait on a publisher's site for what it can do without.
    once, pause = settings.but(attempts=1), settings.full_text.pause
    hosts = {host: ServiceClient(home, once, host, pause) for host in map(_host, works)}

    def read(work: Reference) -> tuple[FullText, list[Passage]]:
        try:
            pages = _pages_at(hosts[_host(work)], work.pdf or "")
            if not any(page.strip() for page in pages):
                raise ScholarError(Code.FILE_UNUSABLE, "the PDF holds pictures and no text.")
        except ScholarError as error:
            if error.code is Code.DISK_FULL:
                raise
            return FullText(key=work.key, problem=Problem.of(error)), []
        return FullText(key=work.key, pages=len(pages)), page_passages(work.key, pages)

    with ThreadPoolExecutor(_AT_ONCE, "full-text") as pool:
        return list(pool.map(read, works))


def _host(work: Reference) -> str:
    return re.sub(r"^\w+://([^/?#]*).*", r"\1", work.pdf or "").lower()


def _pages_at(service: ServiceClient, url: str) -> tuple[str, ...]:
    settings, limits = service.settings, service.settings.full_text
    guard = PublicOnly(limits.private_hosts)
    bounds = FetchLimits(limits.timeout, limits.max_size, "literature.full_text.max_size", guard)

    def attempt() -> _Pages:
        require_success(reply := fetch(url, bounds))
        return _Pages(pages=pages_of_pdf(reply.content, "the file at its link", settings))

    return service.ask([url, limits.max_pages, limits.max_characters], _Pages, attempt).pages
