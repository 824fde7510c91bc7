"""The scope and idea gates: the brief, and the hypothesis beside its nearest work."""

from collections.abc import Iterator

from domain.briefings.details import Detail, detail
from domain.core.amounts import format_limits
from domain.literature.ideas import AuditedIdea, IdeaProposal
from domain.literature.relevance import most_relevant
from domain.literature.works import Corpus, Reference, SourceStatus
from domain.process.project import Project
from domain.study.changes import join_words


def scope(p: Project) -> Iterator[Detail]:
    study, written = p.study, p.study.brief
    yield detail("Problem", written.problem)
    yield detail("Scope", written.scope)
    yield detail("Questions", *written.questions)
    yield detail("Metrics", *written.metrics or ())
    yield detail("Outputs", *written.outputs or ())
    yield detail("Constraints", *written.constraints)
    yield detail("At hand", *written.material or ())
    yield detail("Domain", written.domain)
    yield detail(
        "Material",
        *(
            f"{m.name} ({'adopted' if m.adopted_by else 'not adopted'})"
            for m in p.materials.values()
        ),
    )
    if study.sources:
        yield detail(
            "Search", f"Queries drawn from this brief go to {join_words(list(study.sources))}."
        )
    if study.staffing:
        limit = format_limits(p.limits.tokens, p.limits.usd)
        is_read = study.repository and study.staff.engineer
        sent = "this brief and the folder's code" if is_read else "this brief"
        yield detail("Agents", f"The profile's models get {sent}, and may spend {limit}.")


def idea(p: Project, corpus: Corpus) -> Iterator[Detail]:
    search = p.corpus and p.corpus.search
    if p.study.idea:
        yield detail("Hypothesis", p.study.idea.hypothesis)
        nearest = _nearest(f"{p.study.idea.hypothesis} {p.study.brief.problem}", corpus)
        yield detail("Nearest work", *nearest, None if search else "No search was made.")
    elif p.proposal:
        yield from proposal(p.proposal, corpus)
    if search:
        yield detail(
            "Corpus",
            f"{len(corpus.references)} works. See `scholar survey {p.id}`.",
            *map(source_line, search.sources),
        )


def proposal(proposed: IdeaProposal, corpus: Corpus) -> Iterator[Detail]:
    works = {work.key: work for work in corpus.references}
    for number, each in enumerate(proposed.ideas, start=1):
        yield detail(f"Idea {number}", *_card(each, works))
    yield detail(
        "Proposed by",
        f"{join_words(list(proposed.models))}. Scores and order are a model's opinion.",
        *proposed.absent,
    )


def source_line(source: SourceStatus) -> str:
    why = f" ({source.problem.message})" if source.problem else ""
    found = {
        "ok": f"{source.found} found",
        "partial": f"{source.found} found, in part",
        "failed": "FAILED",
    }
    return f"{source.source}: {found[source.status]}{why}"


def work_line(work: Reference) -> str:
    return f"{work.title} ({work.year or 'no date'}) [{work.key}]"


def _card(idea: AuditedIdea, works: dict[str, Reference]) -> Iterator[str]:
    card, audit = idea.card, idea.audit
    yield card.title
    yield f"Hypothesis: {card.hypothesis}"
    yield f"Gap: {card.gap}"
    yield from (f"Nearest: {work_line(works[key])}" for key in card.nearest_work if key in works)
    yield f"Difference: {card.difference}"
    yield f"Falsified by: {card.falsified_by}"
    yield f"Experiment: {card.experiment}"
    yield "Scores of 5: " + ", ".join(f"{name} {score}" for name, score in card.scores)
    among = f" among {audit.examined} works" if audit.examined else ""
    yield f"Novelty: {audit.verdict}{among}. {audit.reason}"
    yield from (f"Overlaps: {work_line(work)}" for work in audit.overlaps)
    yield from (f"Searched {source_line(s)}" for s in audit.sources if s.status != "ok")
    if not audit.sources:
        yield "No counter-search was made: the study has no sources."
    if idea.comparison:
        yield f"Compared: {idea.comparison}"


def _nearest(text: str, corpus: Corpus) -> Iterator[str]:
    if not corpus.references:
        yield "Not collected: the corpus is empty."
        return
    nearest = most_relevant(corpus.references, text, 3)
    yield from map(work_line, nearest)
    yield f"Ranked by shared words, among the corpus's {len(corpus.references)} works."
