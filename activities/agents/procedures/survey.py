"""The survey: plan queries, search, freeze a snapshot, and read it."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from activities.agents.context import AgentTask, ProcedureContext, failures_in_words
from activities.agents.prompt_specs import PromptSpec
from activities.agents.sourcing import unknown_key_faults, unsourced_number_faults
from activities.agents.tools.literature import CORPUS_SNAPSHOT, PASSAGE_LOOKUP
from activities.agents.tools.tool import ToolContext
from activities.literature.materials import read_adopted
from activities.literature.search import require_a_source, search
from activities.literature.snapshots import build_snapshot
from domain.core.fields import Name
from domain.core.values import Blob, Value
from domain.literature.perspectives import READERS, panel_perspectives
from domain.literature.works import Corpus, CorpusSnapshot, FrozenCorpus, Search, Survey
from domain.process.assignments import search_inputs
from domain.study.queries import keyword_queries

WORKS_IN_PROMPT = 30
"""How many works' abstracts a prompt holds. Tools reach the rest."""


class Queries(Value):
    queries: Annotated[tuple[Name, ...], Field(min_length=1, max_length=6)]
    """Three to six words each, with no operators or quotation marks."""


def _check_survey(context: ToolContext, survey: Survey) -> Iterator[str]:
    if not survey.themes:
        yield "Give at least one theme."
    for theme in survey.themes:
        if not theme.works:
            yield f"The theme “{theme.title}” names no works."
        yield from unknown_key_faults(theme.works, context.snapshot.corpus)
        yield from unsourced_number_faults(f"{theme.title}. {theme.summary}", theme.works, context)
    cited = [key for theme in survey.themes for key in theme.works]
    for gap in survey.gaps:
        yield from unsourced_number_faults(gap, cited, context)


_READING = (CORPUS_SNAPSHOT, PASSAGE_LOOKUP)
PLAN = PromptSpec("queries", "scholar", Queries)
READ = PromptSpec("survey-member", "panel", Survey, _READING, _check_survey)
CURATE = PromptSpec("survey", "curator", Survey, _READING, _check_survey)


def survey(context: ProcedureContext) -> FrozenCorpus:
    """Searches the literature and freezes the corpus. With no model, it uses the brief's words."""
    blob = context.once("snapshot", Blob, lambda: context.blobs.put_value(_gather(context)))
    snapshot = context.blobs.read_value(blob, CorpusSnapshot)
    reading, absent = None, tuple[str, ...]()
    if snapshot.corpus.references and context.has_model(CURATE.role):
        reading, absent = _read(context, snapshot, blob)
    return FrozenCorpus(
        corpus=context.blobs.put_value(snapshot.corpus),
        references=len(snapshot.corpus.references),
        search=Search(
            inputs=search_inputs(context.project),
            snapshot=blob,
            queries=snapshot.queries,
            sources=snapshot.sources,
            survey=reading,
            models=context.models_used,
            absent=absent,
        ),
    )


def _gather(context: ProcedureContext) -> CorpusSnapshot:
    p, home = context.project, context.installation.home
    study, sources = p.study, p.study.sources or ()
    bibliography = context.blobs.read_value(study.corpus, Corpus)
    queries: tuple[str, ...] = ()
    if sources and context.has_model(PLAN.role):
        values = {
            "study": study,
            "own": bibliography.references[:WORKS_IN_PROMPT],
            "remarks": p.remarks,
        }
        queries = context.ask(AgentTask("queries", "Plan the search", PLAN, values)).queries
    elif sources:
        queries = keyword_queries(study.brief)
    found = search(home, context.services, sources, queries)
    if sources:
        require_a_source(found)
    own, passages = read_adopted(context.installation, context.services, p.adopted, bibliography)
    brief = study.brief
    topic = " ".join([study.name, brief.problem, brief.scope, *brief.questions])
    return build_snapshot(
        home, context.services, found, topic=topic, queries=queries, own=own, passages=passages
    )


def _read(
    context: ProcedureContext, snapshot: CorpusSnapshot, blob: Blob
) -> tuple[Survey, tuple[str, ...]]:
    works = snapshot.corpus.references
    p = context.project
    values = {
        "study": p.study,
        "snapshot": snapshot,
        "works": works[:WORKS_IN_PROMPT],
        "adopted": p.adopted,
    }
    members = [
        AgentTask(
            f"reader-{view.name}",
            f"Literature panel: {view.name}",
            READ,
            {**values, "view": view},
            snapshot=blob,
        )
        for view in panel_perspectives(
            READERS, context.settings.panels.members if context.has_panels else 0
        )
    ]
    outcomes = context.ask_all("panel", members, as_panel=True) if members else []
    readings = [(o.task.label, o.answer) for o in outcomes if o.answer]
    curator = AgentTask(
        "curator", "Write the survey", CURATE, {**values, "readings": readings}, snapshot=blob
    )
    return context.ask(curator), failures_in_words(outcomes)
