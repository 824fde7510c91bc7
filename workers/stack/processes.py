"""Which processes make up a home's stack, and how to end them.

Each process holds a POSIX lock on its role's file in `run/`, and the kernel says who holds a
lock. So there is no pid file to go stale: a process that died, however it died, is not listed,
and a stranger that was given its pid is never signalled.
"""

import fcntl
import os
import signal
import struct
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from activities.portable.home import Home
from outbox.disk import reporting_full_disk

Role = Literal["supervisor", "temporal", "worker", "api"]
ROLES: tuple[Role, ...] = ("supervisor", "temporal", "worker", "api")

# The layout of `struct flock`, and where its type and pid are.
_FLOCK, _TYPE, _PID = ("hhqqi4x", 0, 4) if sys.platform == "linux" else ("qqihh", 3, 2)


def lock_file(home: Home, role: Role) -> Path:
    return home.run / f"{role}.lock"


def claim_role(descriptor: int) -> None:
    """Takes a role by locking its file. The lock outlasts exec, but not closing the file."""
    fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def role_holder(home: Home, role: Role) -> int | None:
    """The pid that has a role; 0 if it is in another container."""
    question = [0] * 5
    question[_TYPE] = fcntl.F_WRLCK
    try:
        if _is_ours(lock_file(home, role).stat()):
            return os.getpid()  # Opening and closing the file would release our lock.
        with lock_file(home, role).open("rb") as file:
            answer = fcntl.fcntl(file, fcntl.F_GETLK, struct.pack(_FLOCK, *question))
    except OSError:
        return None
    lock = struct.unpack(_FLOCK, answer)
    return None if lock[_TYPE] == fcntl.F_UNLCK else max(int(lock[_PID]), 0)


def _is_ours(lock: os.stat_result) -> bool:
    for descriptor in (int(entry.name) for entry in Path("/dev/fd").iterdir()):
        with suppress(OSError):
            if os.path.samestat(os.fstat(descriptor), lock) and (
                fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_WRONLY
            ):
                return True
    return False


def running_roles(home: Home) -> dict[Role, int]:
    return {role: pid for role in ROLES if (pid := role_holder(home, role)) is not None}


@contextmanager
def stack_start_lock(home: Home) -> Iterator[int]:
    """Holds the lock for starting or stopping a stack, so that racing commands take turns."""
    with reporting_full_disk(), (home.run / "start.lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock.fileno()


def end_processes(
    alive: Callable[[], list[int]], patience: float, *, ask_first: bool = True
) -> None:
    """Asks processes to stop, then kills those that are left, with their process groups."""
    asking = [(os.kill, signal.SIGTERM)] if ask_first else []
    for send, number in [*asking, (os.killpg, signal.SIGKILL)]:
        for pid in alive():
            with suppress(ProcessLookupError, PermissionError):
                send(pid, number)
        wait_until(lambda: not alive(), patience)


def wait_until(condition: Callable[[], object], timeout: float) -> bool:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True
