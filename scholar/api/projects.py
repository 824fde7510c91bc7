"""Routes that read a project, and the one that gives it a command."""

import asyncio
import time
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Query

from domain.core.log import Entry
from domain.core.people import Role
from domain.core.values import Value
from domain.process import commands as c
from domain.process.decide import PROJECTS
from outbox.views import list_every_project, list_projects
from scholar.api.lookup import find_project, matching, single_match
from scholar.api.service import Caller
from scholar.api.status import Status, status_of

router = APIRouter(tags=["projects"])

DirectCommand = Annotated[
    c.Retry
    | c.DropJob
    | c.AcceptBaseline
    | c.CancelJob
    | c.VoidContract
    | c.StopProject
    | c.ArchiveProject
    | c.RestoreProject
    | c.AssignMember
    | c.RemoveMember
    | c.AnswerQuestion
    | c.ConfirmBrief
    | c.AdoptMaterial
    | c.AllowPanels,
    Body(discriminator="type"),
]


class FoundProject(Value):
    project: str
    job: str | None = None


class Member(Value):
    person: str
    role: Role


@router.get("/lookup")
def lookup(
    call: Caller, project: str | None = None, folder: Path | None = None, job: str | None = None
) -> FoundProject:
    """Turns a name, a prefix or a study folder into ids. A job alone is sought in every project."""
    if job is None:
        return FoundProject(project=find_project(call, project, folder))
    if project or folder:
        ids = [find_project(call, project, folder)]
    else:
        ids = [row.id for row in list_projects(call.installation.record.database, call.actor.name)]
    found = [f"{id}/{match}" for id in ids for match in matching(call.project(id).jobs, job)]
    project, job = single_match(found, "job", job, "scholar jobs --all").split("/")
    return FoundProject(project=project, job=job)


@router.get("/projects")
def projects(call: Caller) -> list[Status]:
    rows = list_every_project(call.installation.record, call.actor.name)
    return [status_of(call, row.id) for row in rows]


@router.get("/projects/{project}")
async def project(
    call: Caller, project: str, after: int = -1, wait: Annotated[float, Query(ge=0, le=60)] = 0
) -> Status:
    """A project's status. It waits up to `wait` seconds for the revision to pass `after`."""
    deadline = time.monotonic() + wait
    while True:
        position = call.service.watch.position
        status = await asyncio.to_thread(status_of, call, project)
        if status.revision > after or (left := deadline - time.monotonic()) <= 0:
            return status
        await call.service.watch.past(position, left)


@router.get("/projects/{project}/events")
def events(
    call: Caller,
    project: str,
    after: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 1000,
) -> list[Entry]:
    """The events after a revision, in order."""
    call.project(project, "read_all")
    return call.installation.record.entries(PROJECTS.stream(project), after, limit)


@router.get("/projects/{project}/members")
def members(call: Caller, project: str) -> list[Member]:
    return [Member(person=name, role=role) for name, role in call.project(project).members.items()]


@router.post("/projects/{project}/commands")
async def command(
    call: Caller,
    project: str,
    command: DirectCommand,
    expected_revision: Annotated[int | None, Query(ge=0, lt=2**31)] = None,
) -> Status | None:
    """Gives a project a command. Answers with its status, or null if the caller has left it."""
    p = await asyncio.to_thread(call.project, project)
    await call.send(p.id, p.name, command, expected_revision)
    if isinstance(command, c.RemoveMember) and command.person == call.actor.name:
        return None
    return await asyncio.to_thread(status_of, call, p.id)
