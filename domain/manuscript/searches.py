"""How the literature was searched, so that a reader can judge what it may have missed."""

from collections.abc import Iterator

from domain.literature.works import Search, SourceName, SourceStatus
from domain.manuscript.credits import chosen_idea
from domain.manuscript.document import Paragraph, Text, count, labelled, say
from domain.manuscript.references import short_name
from domain.manuscript.results import Results
from domain.study.changes import join_words

_NAMES: dict[SourceName, str] = {
    "openalex": "OpenAlex",
    "crossref": "Crossref",
    "arxiv": "arXiv",
    "web": "the web",
}
UNSEARCHED = say("No literature search was made, so this report makes no claim of novelty.")


def search_report(results: Results) -> Paragraph | None:
    """The paper's account of the literature search. None if no source was asked."""
    corpus = results.project.corpus
    if corpus is None or corpus.search is None or not corpus.search.sources:
        return None
    return labelled(
        "Literature search",
        *_sources(corpus.search),
        say("The corpus from which this report cites holds {}.", count(corpus.references, "work")),
        *_counter_search(results),
        say("This was no systematic review, and may have missed relevant work."),
    )


def _sources(search: Search) -> Iterator[Text]:
    def named(status: str) -> str:
        return join_words([_NAMES[s.source] for s in search.sources if s.status == status])

    answered = [_with_count(source) for source in search.sources if source.status != "failed"]
    queries = join_words([f"“{query}”" for query in search.queries])
    if answered:
        noun = "query" if len(search.queries) == 1 else "queries"
        yield say("We searched {} with the {} {}.", join_words(answered), noun, queries)
    if partial := named("partial"):
        yield say("Some queries to {} failed.", partial)
    if failed := named("failed"):
        yield say("The search of {} failed.", failed)


def _with_count(source: SourceStatus) -> str:
    return f"{_NAMES[source.source]} ({count(source.found, 'hit')})"


def _counter_search(results: Results) -> Iterator[Text]:
    if (idea := chosen_idea(results)) is None:
        return
    audit = idea.audit
    lead = "A second search, for work that already tests the hypothesis,"
    if audit.verdict == "inconclusive":
        yield say("{} was inconclusive.", lead)
        return
    named = (
        short_name(work) + (f", “{work.title}”" if work.authors else "") for work in audit.overlaps
    )
    yield say(
        "{} gave a language model {} to read. It judged that {}.",
        lead,
        count(audit.examined, "work"),
        f"{count(len(audit.overlaps), 'does', 'do')}: {join_words(list(named))}"
        if audit.overlaps
        else "none does",
    )
