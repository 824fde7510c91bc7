"""Says why a job did not succeed, without quoting its log."""

import re
import signal

from pydantic import ByteSize

from activities.execution.folders import ProcessResult
from domain.core.errors import Code, ScholarError
from domain.study.plans import Design
from outbox.disk import disk_full

_FULL = re.compile(rb"No space left on device|Disk quota exceeded")
_TAIL_BYTES = 8192
_ENGINE_FAILED = 125
_HINTS = (
    (rb"(?i)cuda.*out of memory", "The GPU ran out of memory."),
    (rb"MemoryError|bad_alloc|Cannot allocate memory", "It ran out of memory."),
    (rb"(?i)bus error|insufficient shared memory", "It may need more `shared_memory`."),
    (rb"(?i)no cuda gpus|no nvidia driver", "A job sees only the GPUs that `gpus` asks for."),
    (
        rb"ModuleNotFoundError",
        "A module is neither in the pinned environment nor in the snapshot, which leaves out "
        "ignored files.",
    ),
    (
        rb"No such file or directory|FileNotFoundError|not found",
        "A job has the snapshot, without ignored files or empty folders, and what `data` and "
        "`mounts` list.",
    ),
)
_OFFLINE = (
    rb"Network is unreachable|name resolution|Name or service not known|Could not resolve host"
    rb"|Connection refused|ConnectionError",
    "A job has no network: download beforehand into `data` or `mounts`, or set `network = true`.",
)
_READ_ONLY = (
    rb"Read-only file system",
    "Data and the environment are read-only: write to $SCHOLAR_OUTPUT, or list "
    "the folder under `mounts`.",
)


def job_failure(
    design: Design, result: ProcessResult, log: bytes, is_disk_full: bool
) -> ScholarError | None:
    """The error of a job's process, or None if it succeeded. Its message follows the job's name."""
    tail = log[-_TAIL_BYTES:]
    if result.reason == "cancel":
        return ScholarError(Code.JOB_CANCELLED, "it was cancelled.")
    if result.reason == "timeout":
        return ScholarError(
            Code.JOB_TIMEOUT,
            f"it was ended at its `timeout` of {design.timeout:g} s. Raise that in study.toml.",
        )
    if result.reason == "memory":
        limit = ByteSize(design.memory or 0).human_readable()
        return ScholarError(
            Code.JOB_FAILED, f"it ran out of memory, and was ended for passing `memory` ({limit})."
        )
    if result.reason == "disk" and design.within:
        return ScholarError(Code.JOB_FAILED, "its log was cut short: the cluster's disk is full.")
    if result.reason == "disk" or (result.status and is_disk_full):
        return disk_full()
    if not (status := result.status):
        return None
    how = f"ended with exit status {status}" if status > 0 else f"was killed by {_signal(-status)}"
    return ScholarError(Code.JOB_FAILED, f"it {how}. {_hint(design, status, tail)}".strip())


def _signal(number: int) -> str:
    known = {member.value: member.name for member in signal.Signals}
    return f"signal {number} ({known[number]})" if number in known else f"signal {number}"


def _hint(design: Design, status: int, tail: bytes) -> str:
    if status == -signal.SIGKILL:
        return "The system does that when it runs out of memory."
    if _FULL.search(tail):
        return "A disk that it wrote to is full, or it needs more `shared_memory`."
    if status == _ENGINE_FAILED and design.image:
        return "Docker and Podman end so when they cannot start a container."
    is_isolated = design.is_isolated
    isolation_hints = [_READ_ONLY] + [_OFFLINE] * (not design.network) if is_isolated else []
    return next((hint for sign, hint in (*isolation_hints, *_HINTS) if re.search(sign, tail)), "")
