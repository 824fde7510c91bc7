"""Routes that show what the engineer tried, and hand out its patches."""

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from activities.installation.outputs import log_tail
from activities.workspaces.versions import VersionFailure, failures
from domain.core.errors import Code, ScholarError
from domain.process import pilots
from domain.process.project import Project
from domain.study.engineering import Round
from scholar.api.downloads import download
from scholar.api.service import Call, Caller

router = APIRouter(tags=["engineering"])


class AttemptView(Round):
    attempt: int
    """Its place among all of the project's rounds, from 1."""
    results: tuple[str, ...]
    """The results of its pilot."""
    logs: tuple[VersionFailure, ...]
    """The logs of the checks that it broke, or of the pilot's job that failed."""


@router.get("/projects/{project}/attempts")
def attempts(call: Caller, project: str) -> list[AttemptView]:
    p = call.project(project, "read_all")
    return [_view(call, p, number, tried) for number, tried in enumerate(p.rounds, start=1)]


@router.get("/projects/{project}/patch")
def patch(call: Caller, project: str, attempt: int | None = None) -> StreamingResponse:
    """An attempt's changes to the PI's code, for `git apply`. Default: the proposed attempt."""
    p = call.project(project, "read_all")
    if attempt is None and p.engineered:
        version = p.engineered.version
    elif attempt is not None and 1 <= attempt <= len(p.rounds):
        version = p.rounds[attempt - 1].version
    else:
        missing = "proposed experiment" if attempt is None else f"attempt {attempt}"
        raise ScholarError(Code.NOT_FOUND, f"{p.id} has no {missing}. See `scholar attempts`.")
    return download(call.installation.blobs.open(version.patch), f"{p.id}.patch", "text/x-diff")


def _view(call: Call, p: Project, number: int, tried: Round) -> AttemptView:
    version, installation = tried.version, call.installation
    pilot = p.pilots[version.pilot - 1] if version.pilot else None
    logs = list(failures(installation.blobs, version.checks, version.checks.broken))
    if pilot and (job := pilots.first_fault(p, pilot)):
        logs.append(VersionFailure(task=job.spec.id, log=log_tail(installation, p.id, job)))
    results = tuple(pilots.results(p, pilot)) if pilot else ()
    return AttemptView(**dict(tried), attempt=number, results=results, logs=tuple(logs))
