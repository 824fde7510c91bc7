"""The search for work that already has an idea, and the audit that follows from reading it."""

from collections.abc import Collection, Sequence

from activities.literature.search import search
from activities.portable.home import Home
from activities.settings.services import ExternalServices
from domain.core.values import Value
from domain.literature.ideas import Audit, IdeaCard, novelty
from domain.literature.merging import merged
from domain.literature.relevance import most_relevant
from domain.literature.works import Corpus, SourceName, SourceStatus

_EXAMINED = 12


class Candidates(Value):
    """The works that a search for an idea's prior art found, and how each source fared."""

    corpus: Corpus
    sources: tuple[SourceStatus, ...]

    def audit(self, overlaps: Collection[str], reason: str) -> Audit:
        """The idea's audit, given the keys of the works that a reader says already test it."""
        works = self.corpus.references
        same = tuple(work.but(abstract="") for work in works if work.key in overlaps)
        return Audit(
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
) -> Candidates:
    """Searches for an idea's prior art, by its title too: its own queries may flatter it."""
    found = search(home, services, sources, (*card.queries, card.title))
    works = merged(corpus.references, found.works)
    nearest = most_relevant(works, f"{card.title} {card.hypothesis} {card.experiment}", _EXAMINED)
    return Candidates(corpus=Corpus(references=tuple(nearest)), sources=found.sources)
