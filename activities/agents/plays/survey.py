"""The survey: plan queries, search, freeze a snapshot, and read it."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from activities.agents.desk import Desk, Task, absentees
from activities.agents.kinds import AnyKind, Kind
from activities.agents.sourcing import unknown_keys, unsourced
from activities.literature.materials import read_adopted
from activities.literature.search import search
from activities.literature.snapshots import build_snapshot
from activities.tools.literature import CORPUS_SNAPSHOT, PASSAGE_LOOKUP
from activities.tools.tool import Scene
from domain.assignments import search_inputs
from domain.errors import Code, ScholarError
from domain.fields import Name
from domain.literature import Corpus, FrozenCorpus, Search, Snapshot, Survey
from domain.perspectives import READERS, seats
from domain.queries import keyword_queries
from domain.values import Blob, Value

SHOWN = 30
"""The works whose abstracts a prompt holds. Tools reach the rest."""


class Queries(Value):
    queries: Annotated[tuple[Name, ...], Field(min_length=1, max_length=6)]
    """Three to six words each, with no operators or quotation marks."""


def _check_survey(scene: Scene, survey: Survey) -> Iterator[str]:
    if not survey.themes:
        yield "Give at least one theme."
    for theme in survey.themes:
        if not theme.works:
            yield f"The theme “{theme.title}” names no works."
        yield from unknown_keys(theme.works, scene.snapshot.corpus)
        yield from unsourced(f"{theme.title}. {theme.summary}", theme.works, scene)
    cited = [key for theme in survey.themes for key in theme.works]
    for gap in survey.gaps:
        yield from unsourced(gap, cited, scene)


_READING = (CORPUS_SNAPSHOT, PASSAGE_LOOKUP)
PLAN = Kind("queries", "scholar", Queries)
READ = Kind("survey-member", "panel", Survey, _READING, _check_survey)
CURATE = Kind("survey", "curator", Survey, _READING, _check_survey)
KINDS: tuple[AnyKind, ...] = (PLAN, READ, CURATE)


def survey(desk: Desk) -> FrozenCorpus:
    """With no model it still searches, by the brief's own words."""
    blob = desk.once("snapshot", Blob, lambda: desk.blobs.put_value(_gather(desk)))
    snapshot = desk.blobs.read_value(blob, Snapshot)
    reading, absent = None, tuple[str, ...]()
    if snapshot.corpus.references and desk.has_model(CURATE.role):
        reading, absent = _read(desk, snapshot, blob)
    return FrozenCorpus(
        corpus=desk.blobs.put_value(snapshot.corpus),
        references=len(snapshot.corpus.references),
        search=Search(
            inputs=search_inputs(desk.project),
            snapshot=blob,
            queries=snapshot.queries,
            sources=snapshot.sources,
            survey=reading,
            models=desk.models_used,
            absent=absent,
        ),
    )


def _gather(desk: Desk) -> Snapshot:
    p, home = desk.project, desk.installation.home
    study, sources = p.study, p.study.sources or ()
    bibliography = desk.blobs.read_value(study.corpus, Corpus)
    queries: tuple[str, ...] = ()
    if sources and desk.has_model(PLAN.role):
        values = {"study": study, "own": bibliography.references[:SHOWN], "remarks": p.remarks}
        queries = desk.ask(Task("queries", "Plan the search", PLAN, values)).queries
    elif sources:
        queries = keyword_queries(study.brief)
    found = search(home, desk.outside, sources, queries)
    if sources and all(source.status == "failed" for source in found.sources):
        causes = " ".join(f"{s.source}: {s.problem.message}" for s in found.sources if s.problem)
        raise ScholarError(Code.LITERATURE_UNAVAILABLE, f"no source could be searched. {causes}")
    own, passages = read_adopted(desk.installation, desk.outside, p.adopted, bibliography)
    brief = study.brief
    topic = " ".join([study.name, brief.problem, brief.scope, *brief.questions])
    return build_snapshot(
        home, desk.outside, found, topic=topic, queries=queries, own=own, passages=passages
    )


def _read(desk: Desk, snapshot: Snapshot, blob: Blob) -> tuple[Survey, tuple[str, ...]]:
    works = snapshot.corpus.references
    p = desk.project
    values = {"study": p.study, "snapshot": snapshot, "works": works[:SHOWN], "adopted": p.adopted}
    members = [
        Task(
            f"reader-{view.name}",
            f"Literature panel: {view.name}",
            READ,
            {**values, "view": view},
            snapshot=blob,
        )
        for view in seats(READERS, desk.settings.panels.members if desk.has_panels else 0)
    ]
    outcomes = desk.ask_all("panel", members, as_panel=True) if members else []
    readings = [(o.task.label, o.answer) for o in outcomes if o.answer]
    curator = Task(
        "curator", "Write the survey", CURATE, {**values, "readings": readings}, snapshot=blob
    )
    return desk.ask(curator), absentees(outcomes)
