"""A round of ideas: propose, search for work that already has each, and compare."""

from collections.abc import Iterator, Sequence
from functools import partial

from pydantic import Field

from activities.agents.context import AgentTask, ProcedureContext, TaskOutcome, failures_in_words
from activities.agents.counter_search import PriorArt, counter_search
from activities.agents.procedures.survey import WORKS_IN_PROMPT
from activities.agents.prompt_specs import PromptSpec
from activities.agents.sourcing import unknown_key_faults, unsourced_number_faults
from activities.agents.tools.literature import CORPUS_SNAPSHOT, PASSAGE_LOOKUP
from activities.agents.tools.tool import ToolContext
from domain.core.values import Value, digest
from domain.literature.ideas import (
    AuditedIdea,
    IdeaCard,
    IdeaProposal,
    NoveltyAudit,
    Sentences,
    overlaps_last,
)
from domain.literature.perspectives import PROPOSERS, panel_perspectives
from domain.literature.works import Corpus
from domain.process.assignments import idea_inputs


class Ideas(Value):
    ideas: tuple[IdeaCard, ...] = Field(min_length=1, max_length=10)


class Overlaps(Value):
    overlaps: tuple[str, ...]
    """The keys of the works that already test this hypothesis. Often there are none."""
    reason: Sentences
    """What the closest work did, and why that is or is not the same."""


class Place(Value):
    idea: int
    """The idea's number."""
    reason: Sentences
    """What it has over the ideas below it, and its main weakness."""


class Ranking(Value):
    places: tuple[Place, ...]
    """Every idea once, the best first."""


class _Count(Value):
    ideas: int


def _check_ideas(context: ToolContext, answer: Ideas) -> Iterator[str]:
    corpus = context.snapshot.corpus
    for card in answer.ideas:
        if corpus.references and not card.nearest_work:
            yield f"“{card.title}” names no nearest work. Some work is always the nearest."
        yield from unknown_key_faults(card.nearest_work, corpus)
        yield from unsourced_number_faults(card.gap, card.nearest_work, context)
    if len({card.hypothesis.casefold() for card in answer.ideas}) < len(answer.ideas):
        yield "Two ideas have the same hypothesis."


def _check_overlaps(context: ToolContext, answer: Overlaps) -> Iterator[str]:
    return unknown_key_faults(answer.overlaps, context.read_given(PriorArt).corpus)


def _check_ranking(context: ToolContext, answer: Ranking) -> Iterator[str]:
    count = context.read_given(_Count).ideas
    if sorted(place.idea for place in answer.places) != list(range(1, count + 1)):
        yield f"Place each idea from 1 to {count} exactly once."


PROPOSE = PromptSpec("ideas", "panel", Ideas, (CORPUS_SNAPSHOT, PASSAGE_LOOKUP), _check_ideas)
AUDIT = PromptSpec("novelty", "panel", Overlaps, check=_check_overlaps)
COMPARE = PromptSpec("ranking", "panel", Ranking, check=_check_ranking)


def ideate(context: ProcedureContext) -> IdeaProposal:
    p = context.project
    assert p.corpus is not None
    corpus = context.blobs.read_value(p.corpus.corpus, Corpus)
    cards, absent = _propose(context, corpus)
    ideas = _compare(context, _audit(context, cards, corpus))
    return IdeaProposal(
        inputs=idea_inputs(p),
        ideas=overlaps_last(ideas)[: context.settings.agents.ideas],
        models=context.models_used,
        absent=absent,
    )


def _propose(context: ProcedureContext, corpus: Corpus) -> tuple[list[IdeaCard], tuple[str, ...]]:
    p, wanted = context.project, context.settings.agents.ideas
    assert p.corpus is not None
    values = {
        "study": p.study,
        "survey": p.corpus.search and p.corpus.search.survey,
        "works": corpus.references[:WORKS_IN_PROMPT],
        "remarks": p.remarks,
        "adopted": p.adopted,
    }
    if not context.has_panels:
        task = AgentTask(
            "proposer", "Propose ideas", PROPOSE, {**values, "count": wanted, "view": None}
        )
        return list(context.ask(task).ideas[:wanted]), ()
    views = panel_perspectives(PROPOSERS, context.settings.panels.members)
    each = -(-wanted // len(views))
    members = [
        AgentTask(
            f"proposer-{view.name}",
            f"Idea panel: {view.name}",
            PROPOSE,
            {**values, "count": each, "view": view},
        )
        for view in views
    ]
    outcomes = context.ask_all("panel", members, as_panel=True)
    cards = (card for o in outcomes if o.answer for card in o.answer.ideas[:each])
    distinct = {card.hypothesis.casefold(): card for card in cards}
    return list(distinct.values()), failures_in_words(outcomes)


def _audit(
    context: ProcedureContext, cards: Sequence[IdeaCard], corpus: Corpus
) -> list[AuditedIdea]:
    # Named by their content, so that no audit can be taken for that of another idea.
    names = [f"audit-{digest(card)[:6]}" for card in cards]
    found = {
        name: context.once(name, PriorArt, partial(_counter_search, context, card, corpus))
        for name, card in zip(names, cards, strict=True)
    }
    tasks = [
        AgentTask(
            name,
            f"Audit the novelty of idea {number}",
            AUDIT,
            {"card": card, "works": found[name].corpus.references},
            given=context.blobs.put_value(found[name]),
            references=(f"idea:{card.id}",),
        )
        for number, (name, card) in enumerate(zip(names, cards, strict=True), start=1)
        if found[name].corpus.references
    ]
    outcomes = {o.task.name: o for o in context.ask_all(f"audits-{digest(names)[:6]}", tasks)}
    return [
        AuditedIdea(card=card, audit=_verdict(found[name], outcomes.get(name)))
        for name, card in zip(names, cards, strict=True)
    ]


def _counter_search(context: ProcedureContext, card: IdeaCard, corpus: Corpus) -> PriorArt:
    sources = context.project.study.sources or ()
    return counter_search(context.installation.home, context.services, sources, card, corpus)


def _verdict(found: PriorArt, outcome: TaskOutcome[Overlaps] | None) -> NoveltyAudit:
    answer = outcome.answer if outcome else None
    if answer is None:
        why = outcome.problem if outcome else None
        reason = f"The auditor failed: {why.message}" if why else "The search gave nothing to read."
        return NoveltyAudit(verdict="inconclusive", reason=reason, sources=found.sources)
    return found.audit(answer.overlaps, answer.reason)


def _compare(context: ProcedureContext, ideas: list[AuditedIdea]) -> list[AuditedIdea]:
    if len(ideas) == 1:
        return ideas
    values = {"study": context.project.study, "ideas": ideas, "remarks": context.project.remarks}
    given = context.blobs.put_value(_Count(ideas=len(ideas)))
    name = f"judge-{digest(ideas)[:6]}"
    ranking = context.ask(AgentTask(name, "Compare the ideas", COMPARE, values, given=given))
    return [ideas[place.idea - 1].but(comparison=place.reason) for place in ranking.places]
