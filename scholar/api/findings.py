"""Routes that show what agents delivered: the survey, the ideas and the team's report."""

from fastapi import APIRouter

from domain.briefings.details import Detail
from domain.briefings.questions import proposal
from domain.core.errors import Code, ScholarError
from domain.core.values import Value
from domain.literature.ideas import AuditedIdea
from domain.literature.works import (
    Corpus,
    CorpusSnapshot,
    FullText,
    Reference,
    SourceStatus,
    Survey,
)
from domain.study.papers import Critique
from scholar.api.service import Caller

router = APIRouter(tags=["findings"])


class SurveyView(Value):
    works: tuple[Reference, ...]
    queries: tuple[str, ...] = ()
    sources: tuple[SourceStatus, ...] = ()
    full_texts: tuple[FullText, ...] = ()
    survey: Survey | None = None
    models: tuple[str, ...] = ()
    absent: tuple[str, ...] = ()


class IdeasView(Value):
    ideas: tuple[AuditedIdea, ...]
    chosen: int | None
    """The number of the idea that the PI approved."""
    details: tuple[Detail, ...]


class CritiqueView(Critique):
    text: str
    """The report, in Markdown."""


@router.get("/projects/{project}/survey")
def survey(call: Caller, project: str) -> SurveyView:
    frozen = call.project(project).corpus
    if frozen is None:
        raise _not_yet(project, "corpus")
    blobs = call.installation.blobs
    works = blobs.read_value(frozen.corpus, Corpus).references
    search = frozen.search.model_dump(include=set(SurveyView.model_fields)) if frozen.search else {}
    snapshot = frozen.search and blobs.read_value(frozen.search.snapshot, CorpusSnapshot)
    return SurveyView(works=works, full_texts=(snapshot and snapshot.full_texts) or (), **search)


@router.get("/projects/{project}/ideas")
def ideas(call: Caller, project: str) -> IdeasView:
    """The latest ideas that agents proposed."""
    p = call.project(project)
    if p.proposal is None or p.corpus is None:
        raise _not_yet(project, "proposed ideas")
    hypotheses = [idea.card.hypothesis for idea in p.proposal.ideas]
    chosen = p.chosen and p.chosen.hypothesis
    return IdeasView(
        ideas=p.proposal.ideas,
        chosen=hypotheses.index(chosen) + 1 if chosen and chosen in hypotheses else None,
        details=tuple(
            proposal(p.proposal, call.installation.blobs.read_value(p.corpus.corpus, Corpus))
        ),
    )


@router.get("/projects/{project}/critique")
def critique(call: Caller, project: str) -> CritiqueView:
    """The team's review of the present manuscript."""
    found = call.project(project, "read_all").critique
    if found is None:
        raise _not_yet(project, "team review")
    return CritiqueView(**dict(found), text=call.installation.blobs.read(found.report).decode())


def _not_yet(project: str, what: str) -> ScholarError:
    return ScholarError(Code.NOT_FOUND, f"{project} has no {what} yet. See `scholar status`.")
