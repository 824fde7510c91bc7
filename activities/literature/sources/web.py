"""The source `web`: chooses the provider, and makes works of its results."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import EntryPoint, entry_points

from activities.literature.fetching import unusable_reply
from activities.literature.service import ServiceClient
from activities.literature.sources.minimax import MiniMax
from activities.literature.sources.providers import ENTRY_POINTS, WebResult, WebSearchProvider
from activities.literature.sources.records import ResultPage, reference_from_source, works_of
from activities.portable.home import Home
from activities.settings.services import ExternalServices
from domain.core.errors import Code, ScholarError
from domain.literature.works import Reference

Maker = Callable[[ExternalServices], WebSearchProvider]


def provider_for(services: ExternalServices) -> WebSearchProvider:
    """The web-search provider that the profile names, else the only usable one. No request."""
    makers: dict[str, Maker] = {MiniMax.id: MiniMax}
    for entry in entry_points(group=ENTRY_POINTS):
        makers.setdefault(entry.name, partial(_plugged_in, entry))
    named = services.literature.web.provider
    if named and named not in makers:
        raise ScholarError(
            Code.PROVIDER_MISSING,
            f"`literature.web.provider` is `{named}`, which is not installed. "
            f"Installed: {', '.join(sorted(makers))}.",
        )
    usable, faults = {}, []
    for id in [named] if named else sorted(makers):
        try:
            if (provider := makers[id](services)).available():
                usable[id] = provider
            elif id == MiniMax.id:
                faults.append(f"`{id}` needs its key in {services.literature.minimax.api_key_env}.")
            else:
                faults.append(f"`{id}` is not set up.")
        except Exception as error:  # A broken plug-in must not take the others with it.
            faults.append(f"`{id}` does not load ({type(error).__name__}).")
    if len(usable) > 1:
        raise ScholarError(
            Code.PROVIDER_AMBIGUOUS,
            f"several web-search providers are usable: {', '.join(usable)}. "
            "Name one in `literature.web.provider`.",
        )
    if not usable:
        raise ScholarError(
            Code.PROVIDER_UNAVAILABLE,
            f"the web cannot be searched: {' '.join(faults)} Or leave the source `web` out.",
        )
    return next(iter(usable.values()))


def _plugged_in(entry: EntryPoint, services: ExternalServices) -> WebSearchProvider:
    make: Maker = entry.load()
    return make(services)


class Web:
    def __init__(self, home: Home, services: ExternalServices) -> None:
        settings = services.literature
        self._provider, self._hits = provider_for(services), settings.hits
        id = self._provider.id
        address = settings.minimax.base_url if id == MiniMax.id else f"web:{id}"
        self._service = ServiceClient(home, settings, address, settings.web.pause)

    def search(self, query: str) -> Sequence[Reference]:
        return self._service.ask(
            [query, self._hits], ResultPage, partial(self._attempt, query)
        ).works

    def resolve(self, doi: str, arxiv: str) -> None:
        return None

    def _attempt(self, query: str) -> ResultPage:
        try:
            results = list(self._provider.search(query, self._hits))
            return ResultPage(works=works_of(results[: self._hits], _as_work))
        except ScholarError:
            raise
        except Exception as error:  # A plug-in's own words may hold its key.
            raise unusable_reply(
                f"`{self._provider.id}` failed with {type(error).__name__}."
            ) from None


def _as_work(result: WebResult) -> Reference:
    host = re.match(r"(?i)https?://(?:www\.)?([\w.-]+)", result.url)
    site = host[1].lower() if host else ""
    is_doi = site in ("doi.org", "dx.doi.org")
    return reference_from_source(
        title=re.sub(r"^\[(?:PDF|\d{4}\.\d{4,5}(?:v\d+)?)\]\s*", "", result.title),
        date=result.date,
        venue="" if is_doi else site,
        doi=result.url if is_doi else "",
        url=result.url,
        abstract=result.snippet,
    )
