"""Turns the folder of an attempt that has ended into a `Run`."""

import hashlib
import os
import platform
import re
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from activities.capture.data import sha256_of
from activities.home import Home
from activities.runners.failures import failure
from activities.runners.folders import read_result, read_started, remove_tree
from activities.runners.jobs import Attempt
from activities.runners.launches import masks
from activities.runners.metrics import METRICS_FILE, read_values
from activities.runners.settings import JobSettings
from domain.errors import Code, ScholarError
from domain.places import without_paths
from domain.runs import Hardware, Outcome, Run
from domain.values import File, Problem, Tree
from outbox.blobs import Blobs

Masks = Sequence[tuple[bytes, bytes]]


def collect(attempt: Attempt, home: Home, blobs: Blobs, settings: JobSettings) -> Run:
    folder, design = attempt.folder, attempt.design
    result = read_result(folder)
    if result.status is not None and 128 < result.status < 160:
        result = result.but(
            status=128 - result.status
        )  # How bubblewrap and shells report a signal.
    log = (folder / "log").read_bytes()
    is_full = shutil.disk_usage(folder).free < settings.min_free_space
    error = failure(design, result, log, is_full)
    if error and error.code is Code.DISK_FULL:
        remove_tree(attempt.work)  # Which may be all the room that is needed to record this.

    hidden = masks(attempt, home)
    metrics, outputs, values = None, None, {}
    try:
        outputs = Tree(files=tuple(_listing(folder / "output", hidden, settings.max_output_files)))
        metrics = _metrics_file(folder / "output" / METRICS_FILE, hidden, settings)
        if error is None:
            values = read_values(design.metrics, metrics, log, settings.pattern_timeout)
    except ScholarError as fault:
        error = error or fault

    job = ", ".join(
        filter(None, [f"arm `{attempt.arm}`", attempt.condition, f"seed {attempt.seed}"])
    )
    outcome: Outcome = (
        "cancelled" if result.reason == "cancel" else "failed" if error else "succeeded"
    )
    started = read_started(folder)
    return Run(
        outcome=outcome,
        problem=Problem(code=error.code, message=f"{job}: {error.message}") if error else None,
        exit_status=result.status,
        started_at=datetime.fromtimestamp(result.started, UTC),
        ended_at=datetime.fromtimestamp(result.ended, UTC),
        isolation=started.isolation if started else (),
        hardware=_hardware().but(gpus=started.gpus if started else ()),
        values=values,
        metrics=None if metrics is None else blobs.put(metrics),
        log=blobs.put(log),
        outputs=None if outputs is None else blobs.put_value(outputs),
    )


def _masked(content: bytes, hidden: Masks) -> bytes:
    for text, marker in hidden:
        content = content.replace(text, marker)
    return content


def _metrics_file(path: Path, hidden: Masks, settings: JobSettings) -> bytes | None:
    if not os.path.lexists(path):
        return None
    status = path.lstat()
    if not stat.S_ISREG(status.st_mode):
        raise ScholarError(
            Code.METRIC_INVALID, f"{METRICS_FILE} is a link, folder or pipe. Write a plain file."
        )
    if status.st_size > settings.max_metrics_size:
        raise ScholarError(
            Code.METRIC_INVALID,
            f"{METRICS_FILE} is larger than {settings.max_metrics_size.human_readable()} "
            "(`jobs.max_metrics_size`). Write curves and predictions to other files.",
        )
    return _masked(path.read_bytes(), hidden)


def _listing(output: Path, hidden: Masks, most: int) -> list[File]:
    def kept(text: str) -> str:
        return _masked(os.fsencode(text), hidden).decode(errors="backslashreplace")

    found = []
    try:
        for entry in _walk(output):
            found.append(entry)
            if len(found) > most:
                raise ScholarError(
                    Code.JOB_FAILED,
                    f"it wrote more than {most:,} files (`jobs.max_output_files`). Pack them.",
                )
        files = []
        for path, status in found:
            name = kept(str(path.relative_to(output)))
            if stat.S_ISLNK(status.st_mode):
                link = without_paths(kept(str(path.readlink())))
                sha256 = hashlib.sha256(link.encode()).hexdigest()
                files.append(File(path=name, sha256=sha256, size=len(link.encode()), link=link))
            else:
                if not status.st_mode & 0o400:
                    path.chmod(status.st_mode | 0o400)
                files.append(File(path=name, sha256=sha256_of(path), size=status.st_size))
    except OSError as error:
        raise ScholarError(
            Code.JOB_FAILED, f"its outputs cannot be read: {error.strerror}."
        ) from None
    return sorted(files, key=lambda file: file.path)


def _walk(output: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """Files and links. No process of the job is left to swap one for another meanwhile."""
    pending = [output] if os.path.lexists(output) else []
    while pending:
        path = pending.pop()
        status = path.lstat()
        if stat.S_ISDIR(status.st_mode):
            if status.st_mode & 0o700 != 0o700:  # So that it can be listed now and freed later.
                path.chmod(status.st_mode | 0o700)
            pending += path.iterdir()
        elif path == output:
            raise NotADirectoryError(0, "the output folder was replaced")
        elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
            yield path, status


@cache
def _hardware() -> Hardware:
    model = None
    with suppress(OSError):
        model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text("utf-8"))
    return Hardware(
        system=f"{platform.system()} {platform.release()}",
        machine=platform.machine(),
        processor=model[1] if model else platform.machine(),
        cpus=os.cpu_count() or 1,
        memory=os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"),
    )
