"""Calls Slurm's `sbatch`, `squeue` and `scancel`."""

import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from domain.core.errors import Code, ScholarError

_OVER = {
    "BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY",
    "PREEMPTED", "TIMEOUT",
}  # fmt: skip
_UNANSWERED = re.compile(
    r"Unable to contact|timed out|Zero Bytes|Connection re|Communication \w+ failure|standby mode"
    r"|temporarily (unable|unavailable)|Unexpected message|Protocol authentication"
)
_FULL = re.compile(r"MaxSubmit|GrpSubmit")


class SlurmUnanswered(ScholarError):
    """Slurm gave no answer, so what it was asked may or may not have been done."""

    def __init__(self, reason: str) -> None:
        super().__init__(Code.CLUSTER_UNREACHABLE, f"Slurm does not answer: {reason.rstrip('.')}.")


class QueueEntry(NamedTuple):
    id: str
    state: str
    reason: str

    @property
    def is_over(self) -> bool:
        return self.state in _OVER


def slurm_job_name(folder: Path) -> str:
    """The name of an attempt's Slurm job, made of its project, job and number."""
    return ".".join(["scholar", *folder.parts[-3:]])


@dataclass(frozen=True)
class Scheduler:
    timeout: float

    def queue(self) -> dict[str, QueueEntry]:
        """All of the user's jobs that Slurm remembers, by name."""
        words = ("--noheader", "--all", "--states=all", "--format=%i|%T|%r|%j")
        asked = self._run("squeue", f"--user={os.getuid()}", *words)
        if asked.returncode:
            raise SlurmUnanswered(_error_text(asked))
        rows = (line.split("|", 3) for line in asked.stdout.splitlines() if line.count("|") > 2)
        entries = [(name, QueueEntry(id, state, reason)) for id, state, reason, name in rows]
        return dict(sorted(entries, key=lambda pair: not pair[1].is_over))

    def submit(self, arguments: Sequence[str], script: str) -> None:
        if not (asked := self._run("sbatch", *arguments, script=script)).returncode:
            return
        if _UNANSWERED.search(words := _error_text(asked)):
            raise SlurmUnanswered(words)
        if _FULL.search(words):
            raise ScholarError(Code.CLUSTER_UNREACHABLE, f"Slurm takes no more for now: {words}.")
        raise ScholarError(
            Code.SUBMISSION_REFUSED,
            f"`sbatch` refused the job: {words}. Correct the runner's `sbatch_args`, or the "
            "experiment's `gpus`, `memory` or `timeout`.",
        )

    def cancel(self, name: str) -> None:
        if (asked := self._run("scancel", f"--user={os.getuid()}", f"--name={name}")).returncode:
            raise SlurmUnanswered(_error_text(asked))

    def _run(self, *argv: str, script: str = "") -> "subprocess.CompletedProcess[str]":
        # The user's own filters would hide jobs from us.
        env = {n: v for n, v in os.environ.items() if not n.startswith(("SQUEUE_", "SCANCEL_"))}
        try:
            return subprocess.run(
                argv,
                input=script,
                capture_output=True,
                errors="replace",
                env=env,
                timeout=self.timeout,
            )
        except subprocess.TimeoutExpired:
            raise SlurmUnanswered(f"`{argv[0]}` took longer than the runner's `timeout`") from None
        except FileNotFoundError:
            raise ScholarError(
                Code.RUNNER_UNAVAILABLE,
                f"Slurm's `{argv[0]}` is not on the PATH. Give the runner the `ssh` of a login "
                "node, or a `setup` that loads Slurm.",
            ) from None


def _error_text(asked: "subprocess.CompletedProcess[str]") -> str:
    lines = (
        re.sub(r"^s\w+: (error: )?", "", line).strip(". ") for line in asked.stderr.splitlines()
    )
    return "; ".join(dict.fromkeys(filter(None, lines)))[-600:] or f"status {asked.returncode}"
