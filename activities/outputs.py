"""A job's files after it has ended: reading its log, and freeing the space of large outputs."""

import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from activities.installation import Installation
from domain.jobs import Job
from domain.project import Project
from domain.values import Value
from outbox import live_logs


class Removal(Value):
    project: str
    job: str
    path: str
    size: int


def open_log(installation: Installation, project: str, job: Job) -> IO[bytes]:
    """The recorded log of a job that has ended, else that of its latest attempt so far."""
    if job.result:
        return installation.blobs.open(job.result.log)
    try:
        return (installation.attempt_folder(project, job.spec.id, job.attempt) / "log").open("rb")
    except FileNotFoundError:
        name = f"{project}/{job.spec.id}"
        return io.BytesIO(live_logs.shared_log(installation.record.database, name, job.attempt))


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
    installation: Installation, p: Project, *, least: int, keep_evidence: bool, dry_run: bool
) -> Iterator[Removal]:
    """Removes ended jobs' outputs and checkpoints of at least `least` bytes.

    Claims and bundles rest on blobs alone (manifests, metrics and logs), which this never touches.
    """
    cited = {id for contract in p.contracts if not contract.void for id in contract.jobs}
    for id, job in p.jobs.items():
        if job.is_open or (keep_evidence and id in cited and job.status == "succeeded"):
            continue
        folder = installation.job_folder(p.id, id)
        places = [
            installation.attempt_folder(p.id, id, n + 1) / "output" for n in range(job.attempt)
        ]
        if id not in p.troubled:  # A retry would resume from the checkpoint.
            places.append(folder / "checkpoint")
        for path in (file for place in places for file in _files(place)):
            if (size := path.lstat().st_size) >= least:
                if not dry_run:
                    path.parent.chmod(0o700)
                    path.unlink()
                name = os.fsencode(path.relative_to(folder)).decode(errors="replace")
                yield Removal(project=p.id, job=id, path=name, size=size)


def _files(folder: Path) -> Iterator[Path]:
    """A job made these, so no link among them is followed."""
    if not folder.is_symlink():
        for parent, _, names in os.walk(folder):
            yield from (Path(parent, name) for name in names)
