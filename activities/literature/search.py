"""Searches the literature sources side by side. Calls block, and record failures in the result."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from activities.literature.cache import Cache
from activities.literature.markup import without_invisibles
from activities.literature.sources.arxiv import Arxiv
from activities.literature.sources.crossref import Crossref
from activities.literature.sources.openalex import OpenAlex
from activities.literature.sources.records import LiteratureSource
from activities.literature.sources.web import Web, provider_for
from activities.portable.home import Home
from activities.settings.services import ExternalServices
from domain.core.errors import Code, ScholarError
from domain.core.values import Problem
from domain.literature.merging import deduplicate
from domain.literature.works import Reference, SearchResults, SourceName, SourceStatus

_SOURCES: dict[SourceName, Callable[[Home, ExternalServices], LiteratureSource]] = {
    "openalex": OpenAlex,
    "crossref": Crossref,
    "arxiv": Arxiv,
    "web": Web,
}
_LONGEST_QUERY = 300
Question = Callable[[LiteratureSource], Iterable[Reference] | None]


def check_sources(services: ExternalServices, sources: Sequence[SourceName]) -> None:
    """Raises if one of them cannot work as it is set up. Makes no request."""
    if "web" in sources:
        provider_for(services)


def search(
    home: Home, services: ExternalServices, sources: Sequence[SourceName], queries: Sequence[str]
) -> SearchResults:
    """Runs each query at each source. Retracted works are included, and marked."""
    cleaned = (" ".join(without_invisibles(query).split())[:_LONGEST_QUERY] for query in queries)
    questions = [partial(_search, query) for query in dict.fromkeys(cleaned) if query]
    return _ask_all(home, services, sources, questions)


def resolve(
    home: Home, services: ExternalServices, sources: Sequence[SourceName], *, doi: str, arxiv: str
) -> SearchResults:
    """Looks a work up by its DOI or arXiv id, at the sources that could know of it."""
    return _ask_all(home, services, sources, [lambda source: source.resolve(doi, arxiv)])


def require_a_source(found: SearchResults) -> None:
    if all(status.status == "failed" for status in found.sources):
        message = f"no source could be searched. {failure_causes(found)}"
        raise ScholarError(Code.LITERATURE_UNAVAILABLE, message)


def failure_causes(found: SearchResults) -> str:
    return " ".join(f"{s.source}: {s.problem.message}" for s in found.sources if s.problem)


def _search(query: str, source: LiteratureSource) -> Iterable[Reference]:
    return source.search(query)


def _ask_all(
    home: Home,
    services: ExternalServices,
    sources: Sequence[SourceName],
    questions: Sequence[Question],
) -> SearchResults:
    if not sources or not questions:
        return SearchResults()
    Cache(home, services.literature.cache_for).sweep()
    with ThreadPoolExecutor(len(sources), "literature") as pool:
        answers = list(pool.map(partial(_ask, home, services, questions), dict.fromkeys(sources)))
    return SearchResults(
        works=deduplicate([work for answer in answers for work in answer.works]),
        sources=tuple(status for answer in answers for status in answer.sources),
    )


def _ask(
    home: Home, services: ExternalServices, questions: Sequence[Question], name: SourceName
) -> SearchResults:
    try:
        source = _SOURCES[name](home, services)
    except ScholarError as error:
        failed = SourceStatus(source=name, status="failed", found=0, problem=Problem.of(error))
        return SearchResults(sources=(failed,))
    hits: list[Reference] = []
    problems: list[Problem] = []
    for question in questions:
        try:
            if (answer := question(source)) is None:
                return SearchResults()
            for work in answer:  # One by one, to keep the pages before one that fails.
                hits.append(work)
        except ScholarError as error:
            if error.code is Code.DISK_FULL:
                raise
            problems.append(Problem.of(error))
    answered = bool(hits) or len(problems) < len(questions)
    status = SourceStatus(
        source=name,
        status="ok" if not problems else "partial" if answered else "failed",
        found=len(deduplicate(hits)),
        problem=problems[0] if problems else None,
    )
    return SearchResults(works=tuple(hits), sources=(status,))
