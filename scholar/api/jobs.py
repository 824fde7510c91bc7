"""Routes that show jobs, their logs, manifests and outputs."""

import hashlib
import re
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from activities.execution.scores.origins import Origin, origins
from activities.execution.slurm.mirrors import ClusterPlacement, is_placed
from activities.installation.outputs import open_log
from domain.core.errors import Code, ScholarError
from domain.core.people import OWNER
from domain.core.signatures import Signed
from domain.core.values import Blob, Problem, Tree, Value
from domain.process.project import Project
from domain.process.rules.jobs import find
from domain.process.status import current_jobs
from domain.study.jobs import Job, JobSpec, JobStatus
from domain.study.runs import Manifest
from scholar.api.downloads import download, integrity_headers
from scholar.api.service import Call, Caller
from workflows.names import workflow_id

router = APIRouter(tags=["jobs"])


class JobView(JobSpec):
    status: JobStatus
    attempt: int
    host: str | None
    """In a lab, the id of the host that has the job's outputs."""
    workflow_id: str
    started_at: datetime | None
    seconds: float | None
    values: dict[str, float]
    error: Problem | None
    dropped: str | None


class Output(Value):
    path: str
    sha256: str
    size: int
    present: bool
    """False once `gc` has removed it, or if it stayed on a cluster or on another host."""


class Outputs(Value):
    job: str
    folder: str | None
    """The output folder on the stack's machine. Only its owner is told."""
    checkpoint: str | None
    on_cluster: str | None = None
    """The output folder on the cluster, where `checkpoint` is too. `folder` has its small files."""
    on_host: str | None = None
    """In a lab, the id of the host that has them, unless that is the API's."""
    files: tuple[Output, ...]


@router.get("/projects/{project}/jobs")
def jobs(call: Caller, project: str, all: bool = False, pilot: int | None = None) -> list[JobView]:
    """The jobs of the latest contract with its reruns, or of one pilot, or all."""
    p = call.project(project)
    if pilot is not None:
        return [_view(p, job) for job in p.jobs.values() if job.spec.pilot == pilot]
    return [_view(p, p.jobs[id]) for id in (p.jobs if all or not p.contracts else current_jobs(p))]


@router.get("/projects/{project}/jobs/{job}")
def job(call: Caller, project: str, job: str) -> JobView:
    p = call.project(project)
    return _view(p, find(p, job))


@router.get("/projects/{project}/jobs/{job}/log", response_class=StreamingResponse)
def log(
    call: Caller, project: str, job: str, offset: Annotated[int, Query(ge=0, lt=2**53)] = 0
) -> StreamingResponse:
    """A job's log so far, from an offset. `Scholar-Job-Status` says whether more can come."""
    found = find(call.project(project, "read_logs"), job)
    source = open_log(call.installation, project, found)
    source.seek(offset)
    headers = {"Scholar-Job-Status": found.status, "Scholar-Job-Attempt": str(found.attempt)}
    return download(source, f"{job}.log", "application/octet-stream", headers)


@router.get("/projects/{project}/jobs/{job}/origins")
def value_origins(call: Caller, project: str, job: str) -> list[Origin]:
    """The line or file behind each of a job's values, and how often its pattern matched."""
    from activities.execution.series.recorded import recorded_sources  # It imports numpy.

    p = call.project(project, "read_logs")
    found, timeout = find(p, job), call.service.settings.jobs.pattern_timeout
    if found.result is None or not found.values:
        return []
    metrics = p.design_of(found.spec).metrics
    log, logged = recorded_sources(found.result, metrics, call.installation.blobs)
    return list(origins(metrics, found.values, log, logged, timeout))


@router.get("/projects/{project}/jobs/{job}/manifest")
def manifest(call: Caller, project: str, job: str) -> Signed:
    return _manifest(call, find(call.project(project, "read_all"), job))


@router.get("/projects/{project}/jobs/{job}/outputs")
def outputs(call: Caller, project: str, job: str) -> Outputs:
    installation = call.installation
    found = find(call.project(project, "read_logs"), job)
    listing = Manifest.model_validate(_manifest(call, found).body).run.outputs
    files = installation.blobs.read_value(listing, Tree).files if listing else ()
    folder = installation.attempt_folder(project, job, found.attempt) / "output"
    checkpoint = installation.job_folder(project, job) / "checkpoint"
    placed = ClusterPlacement.of(folder.parent) if is_placed(folder.parent) else None
    on_host = None if folder.parent.exists() else found.host
    told = call.actor.name == OWNER and not on_host
    return Outputs(
        job=job,
        folder=str(folder) if told else None,
        checkpoint=(placed.checkpoint if placed else str(checkpoint)) if told else None,
        on_cluster=f"{placed.folder}/output" if placed and told else None,
        on_host=on_host,
        files=tuple(
            Output(path=f.path, sha256=f.sha256, size=f.size, present=(folder / f.path).exists())
            for f in files
        ),
    )


@router.get("/projects/{project}/jobs/{job}/outputs/{path:path}", response_class=StreamingResponse)
def output(call: Caller, project: str, job: str, path: str) -> StreamingResponse:
    """One of the files that the job's manifest lists."""
    found = find(call.project(project, "read_logs"), job)
    listed = {file.path: file for file in outputs(call, project, job).files if file.present}
    folder = call.installation.attempt_folder(project, job, found.attempt).resolve() / "output"
    # A job can leave a link to anything.
    if path not in listed or (folder / path).resolve() != folder / path:
        raise ScholarError(Code.NOT_FOUND, f"job {job} has no such output. See `scholar outputs`.")
    blob = Blob(sha256=listed[path].sha256, size=listed[path].size)
    source = (folder / path).open("rb")
    if hashlib.file_digest(source, "sha256").hexdigest() != blob.sha256:
        source.close()
        raise ScholarError(
            Code.RECORD_CORRUPT,
            f"{path} has changed since job {job} wrote it. No claim rests on this file, and no "
            "backup holds it: put your own copy back, or run the job again.",
        )
    source.seek(0)
    name = re.sub(r"[^\w.-]", "_", path.rpartition("/")[2], flags=re.ASCII)
    return download(source, name, "application/octet-stream", integrity_headers(blob))


def _manifest(call: Call, job: Job) -> Signed:
    if job.result is None:
        raise ScholarError(
            Code.WRONG_STATE, f"job {job.spec.id} is {job.status}, and has no recorded run."
        )
    return call.installation.blobs.read_value(job.result.manifest, Signed)


def _view(p: Project, job: Job) -> JobView:
    return JobView(
        **dict(job.spec),
        status=job.status,
        attempt=job.attempt,
        host=job.host,
        workflow_id=workflow_id("Job", p.id, job.spec.id),
        started_at=job.started_at,
        seconds=job.result.seconds if job.result else None,
        values=job.values,
        error=job.problem,
        dropped=job.dropped,
    )
