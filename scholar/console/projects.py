"""Home, a project's own page, and those of its literature, ideas, chat and members."""

import secrets
from itertools import islice
from typing import Annotated, get_args

from fastapi import APIRouter, Query, Response
from fastapi.responses import RedirectResponse

from domain.chat.slashes import CONSOLE_SLASH_COMMANDS
from domain.core.people import Role
from domain.literature.works import Corpus
from domain.process.decide import PROJECTS
from domain.trajectories.research import research_entry
from outbox.views import list_every_project, list_gates
from scholar.api import administration, findings, intake
from scholar.api.status import status_of
from scholar.console.pages import Visitor

router = APIRouter()

_PER_PAGE, _RECENT = 50, 8


@router.get("/")
def home(visit: Visitor, skip: Annotated[int, Query(ge=0)] = 0) -> Response:
    visit.watch(None)
    call = visit.call
    database, person = call.installation.record.database, call.actor.name
    gated = (call.project(id) for id in list_gates(database, person, pending=True).values())
    mine = (p for p in gated if p.pending and call.may(p, "decide"))
    rows = list_every_project(call.installation.record, person)[::-1]
    return visit.show(
        "home",
        waiting=list(islice(mine, _PER_PAGE)),
        projects=[status_of(call, row.id) for row in rows[skip : skip + _PER_PAGE]],
        older=skip + _PER_PAGE if len(rows) > skip + _PER_PAGE else None,
        sources=call.service.services().literature.default_sources,
    )


@router.get("/projects/{project}")
def overview(visit: Visitor, project: str) -> Response:
    p, record = visit.project(project), visit.call.installation.record
    after = max(0, record.load(PROJECTS, p.id).revision - _RECENT)
    recent = [research_entry(entry) for entry in record.entries(PROJECTS.stream(p.id), after)]
    return visit.show("project", recent=recent[::-1], interview=intake.interview(visit.call, p.id))


@router.get("/projects/{project}/literature")
def literature(visit: Visitor, project: str) -> Response:
    p = visit.project(project)
    return visit.show("literature", found=p.corpus and findings.survey(visit.call, p.id))


@router.get("/projects/{project}/ideas")
def ideas(visit: Visitor, project: str) -> Response:
    p = visit.project(project)
    corpus = (
        visit.call.installation.blobs.read_value(p.corpus.corpus, Corpus) if p.corpus else Corpus()
    )
    return visit.show("ideas", works={work.key: work for work in corpus.references})


@router.get("/projects/{project}/chat")
def project_chat(visit: Visitor, project: str) -> Response:
    p = visit.project(project)
    interview = intake.interview(visit.call, p.id)
    return visit.show(
        "chat", conversation=None, interview=interview, slashes=CONSOLE_SLASH_COMMANDS
    )


@router.get("/chat")
def chat(
    visit: Visitor, c: Annotated[str | None, Query(pattern="^[0-9a-f]{1,64}$")] = None
) -> Response:
    """The chat page. Each address is one conversation, linked to the first project it creates."""
    if c is None:
        return RedirectResponse(f"/chat?c={secrets.token_hex(8)}", 303)
    return visit.show("chat", conversation=c, interview=None, slashes=CONSOLE_SLASH_COMMANDS)


@router.get("/projects/{project}/members")
def members(visit: Visitor, project: str) -> Response:
    visit.project(project)
    return visit.show("members", roles=get_args(Role))


@router.get("/tokens")
def tokens(visit: Visitor) -> Response:
    return visit.show("tokens", tokens=administration.tokens(visit.call))
