"""Routes that take a project from a name to a confirmed brief."""

import asyncio

from fastapi import APIRouter

from activities.literature.search import check_sources
from activities.models.routing import check_study_models
from activities.study.imports import pin_material
from domain.core.fields import Name, Prose
from domain.core.spending import Limits
from domain.core.values import Value, digest, slug
from domain.installation.registry import require_owner
from domain.literature.works import Corpus, SourceName
from domain.process import commands as c
from domain.process.rules.guards import refuse_if_over
from domain.process.rules.intake import interviewed_study, outline_of
from domain.study.intake import (
    InterviewQuestion,
    Material,
    StudyOutline,
    Topic,
    answers_of,
    next_topic,
    questions_of,
)
from domain.study.study_file import Brief
from domain.study.submissions import ProjectOpening, Staffing
from scholar.api.lookup import matching, single_match
from scholar.api.service import Call, Caller, RequestBody
from scholar.api.status import Status, status_of
from scholar.api.studies import AbsolutePath

router = APIRouter(tags=["intake"])


class NewProject(Limits, RequestBody):
    name: Name
    domain: Prose = ""
    venue: Prose = ""
    sources: tuple[SourceName, ...] | None = None
    """Where to search. Default: the profile's `literature.default_sources`. Empty: nowhere."""
    models: dict[Name, Name] = {}
    """Ids of the profile's models, by role."""


class Interview(Value):
    project: str
    name: str
    is_open: bool
    """False once the brief comes from a study.toml."""
    questions: tuple[InterviewQuestion, ...]
    next: Topic | None
    """The first topic that is neither answered nor skipped."""
    brief: Brief | None
    """What the answers make, once there is a problem."""
    sources: tuple[SourceName, ...]
    confirmed: bool
    """Whether this brief has been put to the scope gate."""


class Import(RequestBody):
    path: AbsolutePath


class Imported(Material):
    notes: tuple[str, ...]
    """What was left out, or will not be read."""


class Panels(Value):
    allowed: bool
    """Whether the project's PI has allowed panels."""
    enabled: bool
    """Whether the profile enables panels. A panel needs both."""


@router.post("/projects")
async def create(call: Caller, request: NewProject) -> Status:
    """Makes a project from a name. The same `Idempotency-Key` gives the same project."""
    id = f"{slug(request.name, 'project')}-{digest([call.actor, call.command_id])[:8]}"
    opening = await asyncio.to_thread(_opening, call, request)
    await call.send(id, opening.name, c.OpenProject(opening=opening))
    return await asyncio.to_thread(status_of, call, id)


@router.get("/projects/{project}/interview")
def interview(call: Caller, project: str) -> Interview:
    p = call.project(project)
    study = interviewed_study(p) if p.opening else p.draft and p.study
    answers = p.answers if p.opening or not study else answers_of(study.brief)
    return Interview(
        project=p.id,
        name=p.name,
        is_open=p.opening is not None,
        questions=questions_of(answers),
        next=next_topic(answers) if p.opening else None,
        brief=study.brief if study else None,
        sources=p.opening.sources if p.opening else (study and study.sources) or (),
        confirmed=bool(study and p.draft and study.brief == p.study.brief),
    )


@router.get("/projects/{project}/outline")
def outline(call: Caller, project: str) -> StudyOutline:
    """What `scholar init --project` writes into a study.toml."""
    return outline_of(call.project(project, "draft"))


@router.post("/projects/{project}/materials")
async def import_material(call: Caller, project: str, request: Import) -> Imported:
    """Copies a file or a folder of this machine. The same content is the same material."""
    require_owner(call.actor, "name a file on this machine")
    p = await asyncio.to_thread(call.project, project, "draft")
    refuse_if_over(p)  # Before gigabytes are copied for nothing.
    literature = (await asyncio.to_thread(call.service.services)).literature
    material, notes = await asyncio.to_thread(
        pin_material, call.installation, request.path, literature
    )
    await call.send(p.id, p.name, c.ImportMaterial(material=material))
    kept = (await asyncio.to_thread(call.project, project)).materials[material.id]
    return Imported(**dict(kept), notes=tuple(notes))


@router.get("/projects/{project}/materials")
def materials(call: Caller, project: str) -> list[Material]:
    return list(call.project(project, "read_all").materials.values())


@router.get("/projects/{project}/material")
def material(call: Caller, project: str, named: str) -> Material:
    """One imported material, by its id, its name or a unique prefix of its id."""
    known = call.project(project, "read_all").materials
    found = [id for id in known if known[id].name == named] or matching(known, named)
    return known[
        single_match(found, "material", named, f"scholar import --list --project {project}")
    ]


@router.get("/projects/{project}/panels")
def panels(call: Caller, project: str) -> Panels:
    allowed = call.project(project).panels_allowed
    return Panels(allowed=allowed, enabled=call.service.settings.panels.enabled)


def _opening(call: Call, request: NewProject) -> ProjectOpening:
    call.installation.registry.require_spender(call.actor.name)
    services = call.service.services()
    sources = services.literature.default_sources if request.sources is None else request.sources
    limits = Limits(tokens=request.tokens, usd=request.usd)
    check_study_models(services, request.models, limits)
    check_sources(services, sources)
    return ProjectOpening(
        name=request.name,
        domain=request.domain,
        venue=request.venue,
        sources=tuple(dict.fromkeys(sources)),
        corpus=call.installation.blobs.put_value(Corpus()),
        staffing=Staffing(limits=limits, models=request.models),
    )
