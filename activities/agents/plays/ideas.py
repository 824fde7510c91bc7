"""A round of ideas: propose, search for work that already has each, and compare."""

from collections.abc import Iterator, Sequence
from functools import partial

from pydantic import Field

from activities.agents.counter_search import Candidates, counter_search
from activities.agents.desk import Desk, Outcome, Task, absentees
from activities.agents.kinds import AnyKind, Kind
from activities.agents.plays.survey import SHOWN
from activities.agents.sourcing import unknown_keys, unsourced
from activities.tools.literature import CORPUS_SNAPSHOT, PASSAGE_LOOKUP
from activities.tools.tool import Scene
from domain.assignments import idea_inputs
from domain.ideas import Audit, AuditedIdea, IdeaCard, Proposal, Sentences, ranked
from domain.literature import Corpus
from domain.perspectives import PROPOSERS, seats
from domain.values import Value, digest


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


def _check_ideas(scene: Scene, answer: Ideas) -> Iterator[str]:
    corpus = scene.snapshot.corpus
    for card in answer.ideas:
        if corpus.references and not card.nearest_work:
            yield f"“{card.title}” names no nearest work. Some work is always the nearest."
        yield from unknown_keys(card.nearest_work, corpus)
        yield from unsourced(card.gap, card.nearest_work, scene)
    if len({card.hypothesis.casefold() for card in answer.ideas}) < len(answer.ideas):
        yield "Two ideas have the same hypothesis."


def _check_overlaps(scene: Scene, answer: Overlaps) -> Iterator[str]:
    assert scene.given is not None
    candidates = scene.installation.blobs.read_value(scene.given, Candidates)
    return unknown_keys(answer.overlaps, candidates.corpus)


def _check_ranking(scene: Scene, answer: Ranking) -> Iterator[str]:
    assert scene.given is not None
    count = scene.installation.blobs.read_value(scene.given, _Count).ideas
    if sorted(place.idea for place in answer.places) != list(range(1, count + 1)):
        yield f"Place each idea from 1 to {count} exactly once."


PROPOSE = Kind("ideas", "panel", Ideas, (CORPUS_SNAPSHOT, PASSAGE_LOOKUP), _check_ideas)
AUDIT = Kind("novelty", "panel", Overlaps, check=_check_overlaps)
COMPARE = Kind("ranking", "panel", Ranking, check=_check_ranking)
KINDS: tuple[AnyKind, ...] = (PROPOSE, AUDIT, COMPARE)


def ideate(desk: Desk) -> Proposal:
    p = desk.project
    assert p.corpus is not None
    corpus = desk.blobs.read_value(p.corpus.corpus, Corpus)
    cards, absent = _propose(desk, corpus)
    ideas = _compare(desk, _audit(desk, cards, corpus))
    return Proposal(
        inputs=idea_inputs(p),
        ideas=ranked(ideas)[: desk.settings.agents.ideas],
        models=desk.models_used,
        absent=absent,
    )


def _propose(desk: Desk, corpus: Corpus) -> tuple[list[IdeaCard], tuple[str, ...]]:
    p, wanted = desk.project, desk.settings.agents.ideas
    assert p.corpus is not None
    values = {
        "study": p.study,
        "survey": p.corpus.search and p.corpus.search.survey,
        "works": corpus.references[:SHOWN],
        "remarks": p.remarks,
        "adopted": p.adopted,
    }
    if not desk.has_panels:
        task = Task("proposer", "Propose ideas", PROPOSE, {**values, "count": wanted, "view": None})
        return list(desk.ask(task).ideas[:wanted]), ()
    views = seats(PROPOSERS, desk.settings.panels.members)
    each = -(-wanted // len(views))
    members = [
        Task(
            f"proposer-{view.name}",
            f"Idea panel: {view.name}",
            PROPOSE,
            {**values, "count": each, "view": view},
        )
        for view in views
    ]
    outcomes = desk.ask_all("panel", members, as_panel=True)
    cards = (card for o in outcomes if o.answer for card in o.answer.ideas[:each])
    return list({card.hypothesis.casefold(): card for card in cards}.values()), absentees(outcomes)


def _audit(desk: Desk, cards: Sequence[IdeaCard], corpus: Corpus) -> list[AuditedIdea]:
    # Named by their content, so that no audit can be taken for that of another idea.
    names = [f"audit-{digest(card)[:6]}" for card in cards]
    found = {
        name: desk.once(name, Candidates, partial(_counter_search, desk, card, corpus))
        for name, card in zip(names, cards, strict=True)
    }
    tasks = [
        Task(
            name,
            f"Audit the novelty of idea {number}",
            AUDIT,
            {"card": card, "works": found[name].corpus.references},
            given=desk.blobs.put_value(found[name]),
            references=(f"idea:{card.id}",),
        )
        for number, (name, card) in enumerate(zip(names, cards, strict=True), start=1)
        if found[name].corpus.references
    ]
    outcomes = {o.task.name: o for o in desk.ask_all(f"audits-{digest(names)[:6]}", tasks)}
    return [
        AuditedIdea(card=card, audit=_verdict(found[name], outcomes.get(name)))
        for name, card in zip(names, cards, strict=True)
    ]


def _counter_search(desk: Desk, card: IdeaCard, corpus: Corpus) -> Candidates:
    sources = desk.project.study.sources or ()
    return counter_search(desk.installation.home, desk.outside, sources, card, corpus)


def _verdict(found: Candidates, outcome: Outcome[Overlaps] | None) -> Audit:
    answer = outcome.answer if outcome else None
    if answer is None:
        why = outcome.problem if outcome else None
        reason = f"The auditor failed: {why.message}" if why else "The search gave nothing to read."
        return Audit(verdict="inconclusive", reason=reason, sources=found.sources)
    return found.audit(answer.overlaps, answer.reason)


def _compare(desk: Desk, ideas: list[AuditedIdea]) -> list[AuditedIdea]:
    if len(ideas) == 1:
        return ideas
    values = {"study": desk.project.study, "ideas": ideas, "remarks": desk.project.remarks}
    given = desk.blobs.put_value(_Count(ideas=len(ideas)))
    name = f"judge-{digest(ideas)[:6]}"
    ranking = desk.ask(Task(name, "Compare the ideas", COMPARE, values, given=given))
    return [ideas[place.idea - 1].but(comparison=place.reason) for place in ranking.places]
