"""Ranks texts by the words that they share with a question (BM25). Ties keep their order."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from domain.core.words import search_terms
from domain.literature.works import Reference

_SATURATION = 1.2
_LENGTH_MATTERS = 0.6
_TITLE_WEIGHT = 3


class TextIndex:
    def __init__(self, texts: Iterable[str]) -> None:
        self._counts = [Counter(search_terms(text)) for text in texts]
        lengths = [counts.total() for counts in self._counts]
        usual = sum(lengths) / len(lengths) if any(lengths) else 1
        self._damping = [
            _SATURATION * (1 - _LENGTH_MATTERS + _LENGTH_MATTERS * length / usual)
            for length in lengths
        ]

    def scores(self, question: str) -> list[float]:
        """Each text's relevance to a question: 1 for the best, 0 for one that shares no word."""
        scores = [0.0] * len(self._counts)
        for term in dict.fromkeys(search_terms(question)):
            holders = [(at, held[term]) for at, held in enumerate(self._counts) if term in held]
            rarity = math.log(1 + (len(scores) - len(holders) + 0.5) / (len(holders) + 0.5))
            for at, count in holders:
                scores[at] += rarity * count / (count + self._damping[at])
        best = max(scores, default=0) or 1
        return [score / best for score in scores]


def best_first(scores: Sequence[float]) -> list[int]:
    return sorted(range(len(scores)), key=lambda at: -scores[at])


def most_relevant(works: Sequence[Reference], text: str, count: int) -> list[Reference]:
    return rank_works(works, text)[:count]


def rank_works(
    works: Sequence[Reference], topic: str, queries: Sequence[str] = ()
) -> list[Reference]:
    """Sorts works by relevance. A work's best query counts as much as the topic.

    So the one answer to a narrow query is not buried under the many to a broad one, and a topic
    in Chinese still ranks papers in English.
    """
    index = TextIndex(f"{work.title} . " * _TITLE_WEIGHT + work.abstract for work in works)
    by_work = zip(*map(index.scores, (topic, *queries)), strict=True)
    scores = [of_topic + max(of_queries, default=0) for of_topic, *of_queries in by_work]
    return [works[at] for at in best_first(scores)]
