"""The interface of a web-search provider, for those who write one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

ENTRY_POINTS = "durable_scholar.web_search"
"""The providers' entry-point group. Each is named by its id, and gets `ExternalServices`."""


@dataclass(frozen=True)
class WebResult:
    title: str
    url: str
    snippet: str = ""
    date: str = ""


class WebSearchProvider(Protocol):
    id: str

    def available(self) -> bool:
        """Whether it has what it needs, such as a key. This makes no request."""

    def search(self, query: str, max_results: int) -> Sequence[WebResult]:
        """Searches the web, blocking for at most `literature.timeout`. We cache and pace it.

        Raise `Unanswered` to be tried again. Only a `ScholarError`'s message is recorded.
        """
