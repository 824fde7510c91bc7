"""An attempt's folder on the cluster.

ticket        a `JobRequest`
submitting-N  made, by one process alone, before the Nth call of `sbatch`. It holds the time.
submitted     Slurm has taken the job
unwanted      it is cancelled, and must not start
claim         the id of the one Slurm job that may run it
started       a `RunStart`. Its time is a heartbeat.
ended         an `AttemptEnding` whose outputs are not yet hashed
gone          when we first missed it in the queue
ending        the `AttemptEnding`. Nothing changes after it.
slurm.out     what Slurm says
log, output/, work/
"""

import json
import os
import re
import socket
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

from activities.portable.collection import Masks, collect_outputs
from activities.portable.removal import remove_tree
from activities.portable.slurm.messages import (
    AttemptEnding,
    AttemptReport,
    ProcessOutcome,
    empty_report,
)
from activities.portable.slurm.tickets import ClusterJob
from outbox.disk import write_atomically

_ENDED_BY_SLURM = re.compile(r"\*\*\* JOB \d+ ON \S+ (.*) \*\*\*")


class RunStart(TypedDict):
    at: float
    heard: int
    """The size of `slurm.out` at that time."""
    report: AttemptReport
    container: list[str]


def read(path: Path) -> Any:
    """The JSON in a file, or None if there is no such file."""
    with suppress(FileNotFoundError):
        return json.loads(path.read_bytes())
    return None


def write(path: Path, value: object) -> None:
    write_atomically(path, json.dumps(value).encode())


def create(path: Path, text: str) -> bool:
    """Makes a file unless it exists, and says whether it did. Many clusters' disks lack locks."""
    try:
        with path.open("x") as file:
            file.write(text)
    except FileExistsError:
        return False
    return True


def slurms_output(folder: Path, offset: int = 0) -> str:
    with suppress(FileNotFoundError):
        return (folder / "slurm.out").read_bytes()[offset:].decode(errors="replace")
    return ""


def why_slurm_ended_it(folder: Path) -> str:
    """Slurm's reason for ending the job, such as "CANCELLED AT … DUE TO PREEMPTION". It is written
    before any process is signalled, and stays when Slurm has forgotten the job."""
    began: RunStart | None = read(folder / "started")
    found = _ENDED_BY_SLURM.findall(slurms_output(folder, began["heard"] if began else 0))
    return found[-1].upper() if found else ""


def partial_ending(folder: Path, reason: str) -> AttemptEnding:
    """An ending made from how far the latest run is known to have got."""
    began: RunStart | None = read(folder / "started")
    at = began["at"] if began else time.time()
    last = max(at, (folder / "started").stat().st_mtime) if began else at
    outcome = ProcessOutcome(started=at, ended=last, reason=reason, status=None)
    return AttemptEnding(
        kind="ended", outcome=outcome, report=began["report"] if began else empty_report()
    )


def conclude(folder: Path, ending: AttemptEnding) -> AttemptEnding:
    if ending["kind"] == "ended" and (ticket := read(folder / "ticket")):
        masks = [*ClusterJob(ticket).masks, *host_masks()]
        limits = (ticket["most_files"], ticket["metrics_size"])
        ending["report"]["harvest"] = collect_outputs(folder / "output", masks, *limits)
    remove_tree(folder / "work")
    write_atomically(folder / "ending", json.dumps(ending).encode(), replace=False)
    (folder / "ticket").unlink(missing_ok=True)
    concluded: AttemptEnding = read(folder / "ending")
    return concluded


def host_names() -> list[str]:
    """This machine's host names, the longest first."""
    host = socket.gethostname()
    names = {host, host.partition(".")[0], os.environ.get("SLURMD_NODENAME", host)}
    return sorted(names, key=len, reverse=True)


def host_masks() -> Masks:
    """Masks for this machine's names, except a plain word, whose loss could garble a result."""
    names = (name for name in host_names() if len(name) > 3 and re.search(r"[a-z].*[\d.]", name))
    return [(name.encode(), b"<host>") for name in names]
