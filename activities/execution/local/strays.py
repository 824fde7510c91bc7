"""Ends the processes of an attempt whose supervisor has died."""

import os
import time
from contextlib import suppress

import psutil

from activities.portable.isolation.layouts import ATTEMPT_MARK


def end_strays(mark: str, patience: float) -> None:
    """Kills the processes that carry an attempt's mark. Process ids are reused, so prove nothing.

    Children of a marked process, and others in its session, are ours too: each attempt has its own.
    """
    deadline = time.monotonic() + patience
    found: set[psutil.Process] = set()
    while found := {process for process in found | _marked(mark) if _is_alive(process)}:
        for process in found:
            with suppress(psutil.Error):
                process.kill()
        if time.monotonic() > deadline:
            return  # Stuck in the kernel, and sure to die without running again.
        time.sleep(0.01)


def _marked(mark: str) -> set[psutil.Process]:
    found: set[psutil.Process] = set()
    sessions: dict[int, set[psutil.Process]] = {}
    ours = set()
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process, session = psutil.Process(pid), os.getsid(pid)
            sessions.setdefault(session, set()).add(process)
            if process.environ().get(ATTEMPT_MARK) == mark:
                ours.add(session)
                found |= {process, *process.children(recursive=True)}
    return found.union(*(sessions[session] for session in ours - {0, os.getsid(0)}))


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
