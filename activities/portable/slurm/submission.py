"""Submits an attempt once, however often it is asked to, and wherever an earlier call stopped."""

import shlex
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from activities.portable.slurm import records
from activities.portable.slurm.scheduler import Scheduler, SlurmUnanswered, slurm_job_name
from activities.portable.slurm.tickets import ClusterJob
from domain.core.errors import ScholarError

_PROGRAM = (
    "import sys; sys.path.insert(0, sys.argv[1]); "
    "from activities.portable.slurm.batch import main; main(sys.argv[2])"
)
_SIGNS_OF_A_JOB = ("submitted", "unwanted", "claim", "slurm.out", "ending")


def submit(
    job: ClusterJob, requests: Sequence[str], scheduler: Scheduler, code_folder: str
) -> None:
    folder, name = job.layout.folder, slurm_job_name(job.layout.folder)
    if _is_settled(folder):
        return
    # In this order: a call that was over by now shows in the queue, or has left its files.
    calls = next(n for n in count() if not (folder / f"submitting-{n + 1}").exists())
    is_in_doubt = calls and _age(folder / f"submitting-{calls}") < 2 * scheduler.timeout
    queue = scheduler.queue()
    if name not in queue and not _is_settled(folder):
        if is_in_doubt:
            raise SlurmUnanswered("an earlier `sbatch` may still go through")
        for other, entry in queue.items():
            # Its host was lost, and it would share our checkpoint.
            if other.rpartition(".")[0] == name.rpartition(".")[0] and not entry.is_over:
                scheduler.cancel(other)
        job.store.require([job.ticket["approved"]["description"]])
        job.store.code(job.ticket["code"])
        job.inspection.check_unchanged()
        records.write(folder / "ticket", job.ticket)
        if not records.create(intent := folder / f"submitting-{calls + 1}", str(time.time())):
            raise SlurmUnanswered("another `sbatch` is under way")
        try:
            scheduler.submit(arguments(folder, requests), script(folder, code_folder))
        except SlurmUnanswered:
            raise
        except ScholarError:
            (folder / "ticket").unlink()
            intent.unlink()
            raise
    with suppress(OSError, ScholarError):  # The job is in the queue, whatever happens here.
        records.write(folder / "submitted", time.time())


def arguments(folder: Path, requests: Sequence[str]) -> list[str]:
    """The options of `sbatch`. The later of two counts, so those that we rely on come last."""
    output = folder / "slurm.out"
    ours = [f"--job-name={slurm_job_name(folder)}", f"--chdir={folder}", "--open-mode=append"]
    return [*requests, *ours, f"--output={output}", f"--error={output}"]


def script(folder: Path, code_folder: str) -> str:
    words = [sys.executable, "-I", "-S", "-X", "utf8", "-c", _PROGRAM, code_folder, str(folder)]
    return f"#!/bin/sh\nexec {shlex.join(words)}\n"


def _is_settled(folder: Path) -> bool:
    return any((folder / name).exists() for name in _SIGNS_OF_A_JOB)


def _age(intent: Path) -> float:
    """Seconds since a call of `sbatch` began, by the login nodes' clock and not a file server's."""
    return time.time() - float(intent.read_text() or intent.stat().st_mtime)
