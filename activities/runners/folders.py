"""An attempt's folder, from which any process can tell how the attempt stands.

lock      held by whoever is starting the attempt
started   a `Started`; once it exists nothing is started here again. Its time is a heartbeat.
alive     a FIFO that the supervisor holds open for as long as it lives
cancel    a FIFO that the supervisor listens to
result    a `Result`, written when no process of the job is left
log, output/, work/
"""

import fcntl
import os
import select
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from pathlib import Path
from typing import Literal

from domain.values import Value


class Presence(Enum):
    ABSENT = "absent"
    RUNNING = "running"
    LOST = "lost"
    ENDED = "ended"


class Started(Value):
    format: Literal[1] = 1
    at: float
    mark: str
    """The value of SCHOLAR_ATTEMPT, by which its processes are known if the supervisor dies."""
    isolation: tuple[str, ...] = ()
    gpus: tuple[str, ...] = ()


class Result(Value):
    format: Literal[1] = 1
    started: float
    ended: float
    reason: Literal["exit", "timeout", "memory", "cancel", "disk"]
    status: int | None = None


def look(folder: Path) -> Presence:
    # The order matters. A supervisor opens the FIFO before `started` appears, and closes it
    # after `result` has.
    started = (folder / "started").exists()
    watched = started and _has_writer(folder / "alive")
    if (folder / "result").exists():
        return Presence.ENDED
    return Presence.RUNNING if watched else Presence.LOST if started else Presence.ABSENT


def read_started(folder: Path) -> Started | None:
    """None when there is none, or a power cut has emptied it."""
    with suppress(FileNotFoundError, ValueError):
        return Started.model_validate_json((folder / "started").read_bytes())
    return None


def read_result(folder: Path) -> Result:
    return Result.model_validate_json((folder / "result").read_bytes())


def look_after(folder: Path, seconds: float) -> Presence:
    """Blocks for that long, or until the attempt is not RUNNING."""
    with suppress(FileNotFoundError):
        alive = os.open(folder / "alive", os.O_RDONLY | os.O_NONBLOCK)
        try:
            if look(folder) is Presence.RUNNING:
                stirred = select.poll()
                stirred.register(alive, select.POLLIN)
                stirred.poll(seconds * 1000)
        finally:
            os.close(alive)
    return look(folder)


@contextmanager
def start_lock(folder: Path) -> Iterator[int]:
    """A process that inherits the descriptor keeps the lock after we have left or died."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock.fileno()


def remove_tree(folder: Path) -> None:
    """Also removes what a job has made read-only. Follows no link."""
    try:
        shutil.rmtree(folder, ignore_errors=True)
        if os.path.lexists(folder):
            with suppress(OSError):
                _unlock(folder)
            shutil.rmtree(folder, ignore_errors=True)
    except RecursionError:  # A runaway loop has nested its folders deeper than Python goes.
        subprocess.run(["rm", "-rf", "--", folder], stderr=subprocess.DEVNULL)


def _unlock(folder: Path) -> None:
    pending = [] if folder.is_symlink() else [folder]
    while pending:
        (current := pending.pop()).chmod(0o700)
        with os.scandir(current) as entries:
            pending += [Path(entry) for entry in entries if entry.is_dir(follow_symlinks=False)]


def _has_writer(fifo: Path) -> bool:
    try:
        descriptor = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
    except FileNotFoundError:
        return False
    try:
        return bool(os.read(descriptor, 1))
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
