"""The processes that a job has started, however they try to leave it."""
# ruff: noqa: PTH123, PTH208 (every process is read four times a second, and pathlib is slower)

import ctypes
import os
import sys
from contextlib import suppress

_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """On Linux, makes a process that forks twice stay our descendant."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def members(group: int) -> dict[int, int]:
    """Our descendants and the job's process group, each with its resident bytes."""
    children: dict[int, list[int]] = {}
    resident, pending = {}, [os.getpid()]
    for pid, parent, its_group, size in from_proc() if sys.platform == "linux" else from_ps():
        children.setdefault(parent, []).append(pid)
        resident[pid] = size
        if its_group == group and sys.platform != "linux":
            children.setdefault(os.getpid(), []).append(pid)
    found = {}
    while pending:
        for pid in children.pop(pending.pop(), []):
            found[pid] = resident[pid]
            pending.append(pid)
    return found


def send(signal: int, group: int, spare: int | None = None) -> None:
    for pid in members(group).keys() - {spare}:
        with suppress(OSError):
            os.kill(pid, signal)


def uses_more_than(limit: int, group: int) -> bool:
    resident = members(group)
    if sum(resident.values()) <= limit:
        return False
    return sum(_own_share(pid, size) for pid, size in resident.items()) > limit


def is_suspended(group: int) -> bool:
    """Whether a signal has stopped a process of the job, and the others only wait."""
    if sys.platform != "linux":
        with os.popen("exec /bin/ps -A -o pgid= -o state=") as listing:
            states = {row[1][0] for row in map(str.split, listing) if int(row[0]) == group}
        return "T" in states and not states & set("RU")
    threads = _threads(group)
    mains = (thread for thread in threads if thread.split("/")[2] == thread.split("/")[4])
    return "T" in map(_state, mains) and not set(map(_state, threads)) & set("RD")


def _threads(group: int) -> list[str]:
    """The folder in /proc of each thread of our descendants.

    Where the kernel lists each thread's children, no other process of the machine is read.
    """
    me, found = os.getpid(), []
    has_lists = os.path.exists(f"/proc/{me}/task/{me}/children")  # noqa: PTH110
    pending = [me] if has_lists else list(members(group))
    while pending:
        pid = pending.pop()
        with suppress(OSError):
            for name in os.listdir(f"/proc/{pid}/task"):
                thread = f"/proc/{pid}/task/{name}"
                found += [thread] * (pid != me)
                with suppress(OSError), open(f"{thread}/children", "rb") as children:
                    pending += map(int, children.read().split())
    return found


def _state(thread: str) -> str:
    with suppress(OSError, IndexError), open(f"{thread}/stat", "rb") as file:
        return file.read().rpartition(b")")[2].split()[0].decode()
    return ""


def _own_share(pid: int, resident: int) -> int:
    """A process's memory, counting pages that forked workers share once, and no mapped file."""
    try:
        with open(f"/proc/{pid}/smaps_rollup", "rb") as file:
            rows = [row.split() for row in file if row.startswith((b"Pss_Anon:", b"Pss_Shmem:"))]
    except (FileNotFoundError, ProcessLookupError):
        return 0 if sys.platform == "linux" else resident
    except OSError:
        return resident
    return sum(int(row[1]) * 1024 for row in rows) if rows else resident


def from_proc() -> list[tuple[int, int, int, int]]:
    """Each process's id, parent, group and resident bytes."""
    rows, page = [], os.sysconf("SC_PAGE_SIZE")
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
            rows.append((int(name), int(fields[1]), int(fields[2]), int(fields[21]) * page))
    return rows


def from_ps() -> list[tuple[int, int, int, int]]:
    with os.popen("exec /bin/ps -A -o pid= -o ppid= -o pgid= -o rss=") as listing:
        rows = [map(int, line.split()) for line in listing]
    return [(pid, parent, group, size * 1024) for pid, parent, group, size in rows]
