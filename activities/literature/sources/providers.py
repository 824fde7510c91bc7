"""The interface of a web-search provider, for those who write one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

ENTRY_POINTS = "durable_scholar.web_search"
"""The group of entry points. Each has its provider's id, and gets the `ExternalServices`."""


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
        """Blocks, for at most `literature.timeout`. Caching and pauses are the caller's work.

        Raise `Unanswered` to be tried again. Only a `ScholarError`'s message is recorded.
        """
