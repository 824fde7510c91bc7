"""Routes for the installation's owner: tokens, projections and disk space."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter
from pydantic import StringConstraints

from activities.installation.outputs import GarbageReport, GarbageRequest, collect_garbage
from activities.toolsets import TOOLSETS
from domain.core.errors import Code, ScholarError
from domain.core.people import OWNER, Actor, Person
from domain.core.values import Value
from domain.installation.registry import RevokeToken, Token, TokenBinding, require_owner
from domain.process.rules.guards import refuse_unknown
from outbox.projections import PROJECTIONS
from outbox.views import list_projects
from scholar.api.service import Call, Caller, RequestBody

router = APIRouter(tags=["administration"])


class TokenRequest(RequestBody):
    person: Person = OWNER
    agent: bool = False
    label: Annotated[str, StringConstraints(max_length=200)] = ""
    binding: TokenBinding | None = None
    """Makes it an agent's token, good for one role's tools in one project and nothing else."""


class TokenView(Value):
    id: str
    holder: Actor
    label: str
    binding: TokenBinding | None
    token: str | None = None
    """The token's secret, shown only when it is made."""


class SweepRequest(GarbageRequest, RequestBody):
    pass


@router.get("/tokens")
def tokens(call: Caller) -> list[TokenView]:
    require_owner(call.actor, "list tokens")
    authenticator = call.service.authenticator
    held = filter(authenticator.holds, authenticator.registry.tokens.values())
    return [_view(token) for token in held if token.use != "link"]


@router.post("/tokens")
def create_token(call: Caller, request: TokenRequest) -> TokenView:
    binding = request.binding
    holder = Actor(kind="agent" if request.agent or binding else "person", name=request.person)
    if binding:
        _check_binding(call, binding, request.person)
    token, secret = call.service.authenticator.issue(holder, request.label, call.actor, binding)
    return _view(token).but(token=secret)


@router.delete("/tokens/{id}", status_code=204)
def revoke_token(call: Caller, id: str) -> None:
    """Revokes a token. The command line's own is replaced by a new one."""
    call.service.authenticator.change(RevokeToken(id=id), call.actor)
    call.service.authenticator.provide_owner_token()


@router.post("/rebuild")
def rebuild(call: Caller) -> dict[str, int]:
    """Makes every projection afresh from the log, and answers with the rows of each."""
    require_owner(call.actor, "rebuild the projections")
    return {p.name: p.rebuild(call.installation.record.database) for p in PROJECTIONS}


@router.post("/gc")
def gc(call: Caller, sweep: SweepRequest) -> GarbageReport:
    """Removes large outputs and checkpoints of ended jobs, in one project or in all."""
    rows = list_projects(call.installation.record.database, call.actor.name)
    ids = [sweep.project] if sweep.project else [row.id for row in rows]
    projects = [call.project(id, "decide") for id in ids]
    return collect_garbage(call.installation, projects, sweep)


def _check_binding(call: Call, binding: TokenBinding, person: str) -> None:
    require_owner(call.actor, "make a token")
    refuse_unknown("agent role", [binding.role], list(TOOLSETS))
    if (root := binding.root) and not (root.folder.startswith("/") and Path(root.folder).is_dir()):
        raise ScholarError(Code.FILE_MISSING, f"the root {root.folder} is not a folder.")
    if binding.project and person not in call.installation.project(binding.project).members:
        raise ScholarError(
            Code.NOT_FOUND,
            f"{person} is a member of no project {binding.project}. See `scholar member list`.",
        )


def _view(token: Token) -> TokenView:
    return TokenView(id=token.id, holder=token.holder, label=token.label, binding=token.binding)
