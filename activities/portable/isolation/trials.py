"""Finds out whether a job's program would start."""

import subprocess
from collections.abc import Sequence
from dataclasses import replace

from activities.portable.isolation.layouts import AttemptLayout, Isolation, ProcessCommand
from activities.portable.machine import GpuCard
from activities.portable.supervisor.containers import remove_container

# Running somebody's program could do anything, so the loader is asked about it instead.
_LOADS = """
case "$1" in */*) test -x "$1" ;; *) command -v "$1" ;; esac ||
    { echo "it is not there, or not executable" >&2; exit 1; }
ldd "$(command -v "$1")" 2>/dev/null | grep "=> not found" >&2 && exit 1
test -z "$2" || "$2" -c "import json"
"""


def start_failure(
    job: ProcessCommand,
    python: str | None,
    isolation: Isolation,
    layout: AttemptLayout,
    gpus: Sequence[GpuCard],
    timeout: float,
) -> str | None:
    trial = ["/bin/sh", "-c", _LOADS, "sh", job.argv[0], python or ""]
    command = isolation.wrap(layout, replace(job, argv=trial), gpus)
    try:
        tried = subprocess.run(
            command.argv,
            cwd=command.cwd,
            env={**command.env, **command.secrets},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        if command.container:
            remove_container(list(command.container))
        return "it took longer than `jobs.preflight_timeout`"
    except OSError as error:
        return error.strerror
    if tried.returncode == 0:
        return None
    return " ".join(tried.stderr.decode(errors="replace").split()) or f"status {tried.returncode}"
