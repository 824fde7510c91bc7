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
