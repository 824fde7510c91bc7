"""A job's files after it has ended: reading its log, and freeing the space of large outputs."""

import io
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from pydantic import ByteSize

from activities.files.credentials.logs import LiveLog, LogMask
from activities.installation.folder_notes import current_site
from activities.installation.installation import Installation
from activities.portable.inspection.paths import printable
from activities.portable.removal import remove_large_files
from domain.core.values import Value
from domain.process.project import Project
from domain.study.jobs import Job
from outbox import live_logs

_LIVE_PART = 2**18


class RemovedFile(Value):
    project: str
    job: str
    path: str
    size: int


class GarbageRequest(Value):
    project: str | None = None
    larger_than: ByteSize = ByteSize(10**6)
    keep_evidence: bool = False
    dry_run: bool = False


class GarbageReport(Value):
    freed: int
    dry_run: bool
    files: tuple[RemovedFile, ...]


def open_log(installation: Installation, project: str, job: Job) -> IO[bytes]:
    """The recorded log of a job that has ended, else that of its latest attempt so far."""
    if job.result:
        return installation.blobs.open(job.result.log)
    try:
        live = (installation.attempt_folder(project, job.spec.id, job.attempt) / "log").open("rb")
    except FileNotFoundError:
        name = f"{project}/{job.spec.id}"
        return io.BytesIO(live_logs.shared_log(installation.record.database, name, job.attempt))
    site = current_site(installation, project, installation.project(project).origin(job.spec)[1])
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


def collect_garbage(
    installation: Installation, projects: Iterable[Project], sweep: GarbageRequest
) -> GarbageReport:
    """Removes ended jobs' large outputs and checkpoints from this home.

    Claims and bundles rest on blobs alone (manifests, metrics and logs), which this never touches.
    """
    files = tuple(removal for p in projects for removal in _remove(installation, p, sweep))
    return GarbageReport(freed=sum(file.size for file in files), dry_run=sweep.dry_run, files=files)


def _remove(installation: Installation, p: Project, sweep: GarbageRequest) -> Iterator[RemovedFile]:
    cited = {id for contract in p.contracts if not contract.void for id in contract.jobs}
    attempts: dict[Path, str] = {}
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
                yield RemovedFile(project=p.id, job=id, path=path, size=size)
        attempts |= {place.parent: id for place in places if place.name == "output"}
    ended = {folder: id not in p.troubled for folder, id in attempts.items()}
    for folder, name, size in installation.runner.free(ended, sweep.larger_than, sweep.dry_run):
        yield RemovedFile(project=p.id, job=attempts[folder], path=printable(name), size=size)
