"""Routes for what a study has produced: contracts, claims, manuscript, exports and bundle."""

import asyncio
import io
import re

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from activities.bundles.old_bundles import withdraw_if_unsafe
from activities.definitions.anonymous_bundles import anonymous_bundle_path, make_anonymous_bundle
from activities.definitions.products import export_aside
from domain.bundles.anonymous import AnonymousBundle
from domain.core.errors import Code, ScholarError
from domain.core.values import Blob
from domain.process.next_action import next_action
from domain.process.project import Project
from domain.study.contracts import Contract
from scholar.api.downloads import download, integrity_headers
from scholar.api.printed import PrintedClaim, printed_claims
from scholar.api.service import Caller

router = APIRouter(tags=["results"])


@router.get("/projects/{project}/contracts")
def contracts(call: Caller, project: str) -> list[Contract]:
    return list(call.project(project, "read_all").contracts)


@router.get("/projects/{project}/claims")
def claims(call: Caller, project: str, all: bool = False) -> list[PrintedClaim]:
    """The claims of the contract in force, or with `all` the superseded ones too."""
    return printed_claims(call.project(project), in_force=not all)


@router.get("/projects/{project}/pdf", response_class=StreamingResponse)
def pdf(call: Caller, project: str) -> StreamingResponse:
    p = call.project(project)
    if p.manuscript is None or not p.is_written:
        raise _not_yet(p, "manuscript")
    source = call.installation.blobs.open(p.manuscript.pdf)
    return download(source, f"{p.id}.pdf", "application/pdf", integrity_headers(p.manuscript.pdf))


@router.get("/projects/{project}/bundle", response_class=StreamingResponse)
def bundle(call: Caller, project: str) -> StreamingResponse:
    withdraw_if_unsafe(call.installation, call.project(project, "read_all"))
    p = call.project(project, "read_all")
    if p.bundle is None or not p.is_written:
        raise _not_yet(p, "bundle")
    source = call.installation.blobs.open(p.bundle.file)
    return download(source, f"{p.id}.zip", "application/zip", integrity_headers(p.bundle.file))


@router.post("/projects/{project}/anonymous-bundles")
async def make_anonymous(call: Caller, project: str) -> AnonymousBundle:
    """Derives a copy of the bundle for blind review, and lists the names that remain in it."""
    p = await asyncio.to_thread(call.project, project, "read_all")
    if p.bundle is None or not p.is_written:
        raise _not_yet(p, "bundle")
    home, settings = call.installation.home, call.installation.settings
    return await call.service.side.call(make_anonymous_bundle, home, settings, p.id)


@router.get("/projects/{project}/anonymous-bundles/{sha256}", response_class=StreamingResponse)
def anonymous_bundle(call: Caller, project: str, sha256: str) -> StreamingResponse:
    """The copy that was derived last."""
    p = call.project(project, "read_all")
    path = anonymous_bundle_path(call.installation.home, p.id, sha256)
    if not (re.fullmatch("[0-9a-f]{64}", sha256) and path.is_file()):
        raise ScholarError(Code.NOT_FOUND, f"{p.id} has no such copy. Derive one again.")
    headers = integrity_headers(Blob(sha256=sha256, size=path.stat().st_size))
    return download(path.open("rb"), "anonymous.zip", "application/zip", headers)


@router.get("/projects/{project}/export", response_class=StreamingResponse)
async def export(call: Caller, project: str) -> StreamingResponse:
    """A zip of the results as LaTeX macros, tables, figures and CSV."""
    p = await asyncio.to_thread(call.project, project, "read_all")
    if p.analysis is None:
        raise _not_yet(p, "results")
    installation = call.installation
    packed = await call.service.side.call(
        export_aside, installation.home, installation.settings, p.id
    )
    return download(io.BytesIO(packed), f"{p.id}-results.zip", "application/zip")


def _not_yet(p: Project, what: str) -> ScholarError:
    return ScholarError(
        Code.WRONG_STATE, f"{p.id} has no {what} yet. It is {p.state}: {next_action(p).reason}"
    )
