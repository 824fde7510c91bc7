"""An attempt's folder, from which any process can tell how the attempt stands.

lock      held by whoever is starting the attempt
started   a `AttemptStart`; once it exists nothing is started here again. Its time is a heartbeat.
alive     a FIFO that the supervisor holds open for as long as it lives
cancel    a FIFO that the supervisor listens to
result    a `ProcessResult`, written when no process of the job is left
log, output/, work/

An attempt that runs through Slurm has no FIFOs. `activities.execution.slurm.mirrors` keeps its
folder in step with the one on the cluster, and adds these:

placed    a `ClusterPlacement`, written before Slurm is asked for anything
note      why it waits, for `scholar status`
unwanted  it is to be cancelled
lost      a `LostAttempt`
report    an `AttemptReport`, written before `result`
"""

import fcntl
import os
import select
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from pathlib import Path
from typing import Literal

from activities.portable.removal import remove_tree as remove_tree
from domain.core.values import Value


class AttemptState(Enum):
    ABSENT = "absent"
    RUNNING = "running"
    LOST = "lost"
    ENDED = "ended"


class AttemptStart(Value):
    format: Literal[1] = 1
    at: float
    mark: str
    """The value of SCHOLAR_ATTEMPT, by which its processes are known if the supervisor dies."""
    isolation: tuple[str, ...] = ()
    gpus: tuple[str, ...] = ()
    container: tuple[str, ...] | None = None
    """The command of the container engine, then the container's name."""


class ProcessResult(Value):
    format: Literal[1] = 1
    started: float
    ended: float
    reason: Literal["exit", "timeout", "memory", "cancel", "disk"]
    status: int | None = None


class LostAttempt(Value):
    """What is known of an attempt that ended with no result."""

    seconds: float = 0
    preempted: bool = False
    """Whether its scheduler ended it, which does not count against `jobs.attempts`."""


def attempt_state(folder: Path) -> AttemptState:
    # The order matters. A supervisor opens the FIFO before `started` appears, and closes it
    # after `result` has.
    started = (folder / "started").exists()
    watched = started and (_has_writer(folder / "alive") or _is_on_a_cluster(folder))
    if (folder / "result").exists():
        return AttemptState.ENDED
    return (
        AttemptState.RUNNING if watched else AttemptState.LOST if started else AttemptState.ABSENT
    )


def read_started(folder: Path) -> AttemptStart | None:
    """The attempt's `started` file. None if it has none, or a power cut has emptied it."""
    with suppress(FileNotFoundError, ValueError):
        return AttemptStart.model_validate_json((folder / "started").read_bytes())
    return None


def read_result(folder: Path) -> ProcessResult:
    return ProcessResult.model_validate_json((folder / "result").read_bytes())


def wait_for_attempt(folder: Path, seconds: float) -> AttemptState:
    """The attempt's state, after blocking for that long or until it is not RUNNING."""
    with suppress(FileNotFoundError):
        alive = os.open(folder / "alive", os.O_RDONLY | os.O_NONBLOCK)
        try:
            if attempt_state(folder) is AttemptState.RUNNING:
                changed = select.poll()
                changed.register(alive, select.POLLIN)
                changed.poll(seconds * 1000)
        finally:
            os.close(alive)
    return attempt_state(folder)


@contextmanager
def start_lock(folder: Path) -> Iterator[int]:
    """Locks an attempt's start. A child that inherits the descriptor keeps it if we die."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock.fileno()


def _is_on_a_cluster(folder: Path) -> bool:
    return (folder / "placed").exists() and not (folder / "lost").exists()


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
