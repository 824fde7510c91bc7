"""The search for work that already has an idea, and the audit that follows from reading it."""

from collections.abc import Collection, Sequence

from activities.literature.search import search
from activities.portable.home import Home
from activities.settings.services import ExternalServices
from domain.core.values import Value
from domain.literature.ideas import IdeaCard, NoveltyAudit, novelty
from domain.literature.merging import merge_works
from domain.literature.relevance import most_relevant
from domain.literature.works import Corpus, SourceName, SourceStatus

_EXAMINED = 12


class PriorArt(Value):
    """The works that a search for an idea's prior art found, and how each source fared."""

    corpus: Corpus
    sources: tuple[SourceStatus, ...]

    def audit(self, overlaps: Collection[str], reason: str) -> NoveltyAudit:
        """The idea's audit, given the keys of the works that a reader says already test it."""
        works = self.corpus.references
        same = tuple(work.but(abstract="") for work in works if work.key in overlaps)
        return NoveltyAudit(
            verdict=novelty(len(same), len(works), self.sources),
            reason=reason,
            overlaps=same,
            examined=len(works),
            sources=self.sources,
        )


def counter_search(
    home: Home,
    services: ExternalServices,
    sources: Sequence[SourceName],
    card: IdeaCard,
    corpus: Corpus,
) -> PriorArt:
    """Searches for an idea's prior art, by its title too: its own queries may flatter it."""
    found = search(home, services, sources, (*card.queries, card.title))
    works = merge_works(corpus.references, found.works)
    nearest = most_relevant(works, f"{card.title} {card.hypothesis} {card.experiment}", _EXAMINED)
    return PriorArt(corpus=Corpus(references=tuple(nearest)), sources=found.sources)
