"""Idea cards, their novelty audits, and the order in which a PI is shown them."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from domain.core.fields import Name, Text
from domain.core.values import Sha256, Value, digest
from domain.literature.works import Reference, SourceStatus

Score = Annotated[int, Field(ge=1, le=5)]
Sentences = Annotated[Text, Field(max_length=2000)]
Novelty = Literal["no match found", "overlap found", "inconclusive"]


class Scores(Value):
    """From 1, poor, to 5, excellent."""

    importance: Score
    """How much either answer would change what people in the field do."""
    novelty: Score
    feasibility: Score
    """Whether the smallest experiment fits the brief's scope and constraints."""
    testability: Score
    """Whether a paired comparison over seeds can settle it."""

    @property
    def total(self) -> int:
        return sum(score for _, score in self)


class IdeaCard(Value):
    title: Name
    hypothesis: Sentences
    """One sentence: the change, what it is compared with, the metric and the direction."""
    gap: Sentences
    """What is not known, and why that matters."""
    nearest_work: tuple[str, ...] = Field(max_length=5)
    """The keys of the closest works in the corpus, the closest first."""
    difference: Sentences
    """Exactly what this does that the nearest work did not."""
    falsified_by: Sentences
    """The result that would show the hypothesis to be wrong."""
    experiment: Sentences
    """The smallest experiment that tests it: data, baseline, treatment and metric."""
    scores: Scores
    queries: tuple[Name, ...] = Field(min_length=1, max_length=3)
    """Keyword searches that would find a paper that had already done exactly this."""

    @property
    def id(self) -> str:
        return f"idea-{digest(self)[:8]}"


class NoveltyAudit(Value):
    """The result of a search for published work that already has an idea."""

    verdict: Novelty
    reason: str
    overlaps: tuple[Reference, ...] = ()
    examined: int = 0
    sources: tuple[SourceStatus, ...] = ()


class AuditedIdea(Value):
    card: IdeaCard
    audit: NoveltyAudit
    comparison: str = ""
    """How the idea compares with the others, in a judge's words."""


class IdeaProposal(Value):
    """Ideas for a PI to choose from, the best first."""

    inputs: Sha256
    ideas: tuple[AuditedIdea, ...] = Field(min_length=1)
    models: tuple[str, ...] = ()
    absent: tuple[str, ...] = ()
    """The panel's members that failed, each with why."""


def novelty(overlaps: int, examined: int, sources: Sequence[SourceStatus]) -> Novelty:
    """The novelty verdict. "No match" needs every source to have answered, and works to read."""
    if overlaps:
        return "overlap found"
    whole = bool(sources) and all(source.status == "ok" for source in sources)
    return "no match found" if whole and examined else "inconclusive"


def overlaps_last(ideas: Sequence[AuditedIdea]) -> tuple[AuditedIdea, ...]:
    """Moves ideas that overlap published work to the end, and otherwise keeps the judge's order."""
    return tuple(sorted(ideas, key=lambda idea: idea.audit.verdict == "overlap found"))
