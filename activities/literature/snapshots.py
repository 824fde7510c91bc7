"""Freezes what was found, beside the user's own works, into a snapshot."""

from collections.abc import Sequence

from activities.literature.full_texts import read_full_texts
from activities.portable.home import Home
from activities.settings.services import ExternalServices
from domain.literature.merging import merge_works
from domain.literature.passages import abstract_passages
from domain.literature.relevance import rank_works
from domain.literature.works import Corpus, CorpusSnapshot, Passage, SearchResults


def build_snapshot(
    home: Home,
    services: ExternalServices,
    found: SearchResults,
    *,
    topic: str,
    queries: Sequence[str],
    own: Corpus,
    passages: Sequence[Passage],
) -> CorpusSnapshot:
    """Ranks the found works and reads their PDFs. The user's `own` and `passages` all stay."""
    settings = services.literature
    own_works = merge_works(own.references, ())
    mine = {work.key for work in own_works}
    works = rank_works(merge_works(own_works, found.works), topic, queries)
    new = [work.key for work in works if work.key not in mine and not work.retracted]
    kept = mine.union(new[: settings.max_works])
    works = [work for work in works if work.key in kept]
    at_hand = {passage.key for passage in passages}
    open_works = [work for work in works if work.pdf and work.key not in at_hand]
    texts = read_full_texts(home, settings, open_works[: settings.full_text.works])
    return CorpusSnapshot(
        corpus=Corpus(references=tuple(works)),
        passages=(
            *(passage for work in works for passage in abstract_passages(work)),
            *(passage for _, read in texts for passage in read),
            *passages,
        ),
        queries=tuple(queries),
        sources=found.sources,
        full_texts=tuple(text for text, _ in texts) or None,
    )
