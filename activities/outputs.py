"""A job's files after it has ended: reading its log, and freeing the space of large outputs."""

import io
import os
from collections.abc import Iterable, Iterator
from typing import IO

import structlog
from pydantic import ByteSize

from activities.capture.paths import printable
from activities.credentials.logs import LiveLog, LogMask
from activities.installation import Installation
from activities.runners.removal import remove_large_files
from activities.runners.slurm.mirrors import Placed, is_placed
from domain.errors import ScholarError
from domain.jobs import Job
from domain.places import Site
from domain.project import Project
from domain.values import Value
from outbox import live_logs

log = structlog.get_logger()

_LIVE_PART = 2**18


class Removal(Value):
    project: str
    job: str
    path: str
    size: int


class Sweep(Value):
    project: str | None = None
    larger_than: ByteSize = ByteSize(10**6)
    keep_evidence: bool = False
    dry_run: bool = False


class Swept(Value):
    freed: int
    dry_run: bool
    files: tuple[Removal, ...]


def open_log(installation: Installation, project: str, job: Job) -> IO[bytes]:
    """The recorded log of a job that has ended, else that of its latest attempt so far."""
    if job.result:
        return installation.blobs.open(job.result.log)
    try:
        live = (installation.attempt_folder(project, job.spec.id, job.attempt) / "log").open("rb")
    except FileNotFoundError:
        name = f"{project}/{job.spec.id}"
        return io.BytesIO(live_logs.shared_log(installation.record.database, name, job.attempt))
    site = installation.blobs.read_value(installation.project(project).origin(job.spec)[1], Site)
    return io.BufferedReader(LiveLog(live, LogMask.of(site)), _LIVE_PART)


def share_log(installation: Installation, project: str, job: Job) -> None:
    database, name = installation.record.database, f"{project}/{job.spec.id}"
    with open_log(installation, project, job) as log:
        start = log.seek(live_logs.shared_size(database, name, job.attempt))
        if content := log.read():
            live_logs.share(database, name, job.attempt, start, content)


def unshare_log(installation: Installation, project: str, job: Job) -> None:
    if installation.is_shared:
        live_logs.forget(installation.record.database, f"{project}/{job.spec.id}", job.attempt)


def log_tail(installation: Installation, project: str, job: Job, lines: int = 20) -> str:
    with open_log(installation, project, job) as log:
        log.seek(max(0, log.seek(0, os.SEEK_END) - 200 * lines))
        return "\n".join(log.read().decode(errors="replace").splitlines()[-lines:])


def collect_garbage(installation: Installation, projects: Iterable[Project], sweep: Sweep) -> Swept:
    """Removes ended jobs' large outputs and checkpoints from this home.

    Claims and bundles rest on blobs alone (manifests, metrics and logs), which this never touches.
    """
    files = tuple(removal for p in projects for removal in _remove(installation, p, sweep))
    return Swept(freed=sum(file.size for file in files), dry_run=sweep.dry_run, files=files)


def _remove(installation: Installation, p: Project, sweep: Sweep) -> Iterator[Removal]:
    cited = {id for contract in p.contracts if not contract.void for id in contract.jobs}
    on_clusters: dict[str, dict[str, str]] = {}
    for id, job in p.jobs.items():
        if job.is_open or (sweep.keep_evidence and id in cited and job.status == "succeeded"):
            continue
        folder = installation.job_folder(p.id, id)
        places = [
            installation.attempt_folder(p.id, id, n + 1) / "output" for n in range(job.attempt)
        ]
        if id not in p.troubled:  # A retry would resume from the checkpoint.
            places.append(folder / "checkpoint")
        for place in places:
            for name, size in remove_large_files(place, sweep.larger_than, sweep.dry_run):
                path = os.fsencode(f"{place.relative_to(folder)}/{name}").decode(errors="replace")
                yield Removal(project=p.id, job=id, path=path, size=size)
        attempts = (place.parent for place in places if place.name == "output")
        for placed in map(Placed.of, filter(is_placed, attempts)):
            there = [f"{placed.folder}/output", *[placed.checkpoint] * (id not in p.troubled)]
            on_clusters.setdefault(placed.runner, {}).update(dict.fromkeys(there, id))
    for runner, jobs in on_clusters.items():
        try:
            found = installation.runner.clusters.free(
                runner, list(jobs), sweep.larger_than, sweep.dry_run
            )
        except ScholarError as error:  # This disk may be full, and must still be freed.
            log.warning("a cluster's files were left", runner=runner, reason=error.message)
            continue
        for (place, id), files in zip(jobs.items(), found, strict=True):
            for name, size in files:
                shown = printable(f"{runner}:{place}/{name}")
                yield Removal(project=p.id, job=id, path=shown, size=size)
