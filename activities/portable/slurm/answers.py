"""Says how attempts stand, from their folders and at most one look at the queue."""

import base64
import stat
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from activities.portable.collection import output_files, problem_json
from activities.portable.slurm import records
from activities.portable.slurm.messages import AttemptEnding, StatusQuery, StatusReply
from activities.portable.slurm.scheduler import QueueEntry, Scheduler, slurm_job_name
from domain.core.errors import Code, ScholarError

_MOST_AT_ONCE = 8 * 2**20
_HEARTBEAT_LIFE = 15
"""The seconds for which a heartbeat counts as recent. A supervisor sends three in that time."""


def answer_all(
    questions: Sequence[StatusQuery], scheduler: Scheduler | None, fetch_size: int
) -> list[StatusReply]:
    """How each attempt stands, with its new log. With no `scheduler`, only files are read."""
    queue, trouble = None, None
    try:
        queue = scheduler.queue() if scheduler else None
    except ScholarError as error:
        trouble = error.message  # Results can still be read.
    answers, room = [], _MOST_AT_ONCE
    for question in questions:
        folder = Path(question["folder"])
        answer = StatusReply(log="", has_more=room <= 0, note=trouble, ending=None, outputs={})
        answers.append(answer)
        if answer["has_more"]:
            continue
        ending: AttemptEnding | None = records.read(folder / "ending")
        if ending is None and scheduler and queue is not None:
            entry = queue.get(slurm_job_name(folder))
            if question["is_unwanted"]:
                mark_unwanted(folder)
            if entry is None or entry.is_over:
                ending = _ending(folder, entry, scheduler.timeout)
            elif question["is_unwanted"] and entry.state != "COMPLETING":
                scheduler.cancel(slurm_job_name(folder))
            answer["note"] = _note(entry)
        elif _has_heartbeat(folder):
            answer["note"] = trouble or ""
        log = _read(folder / "log", question["offset"], room)
        answer["log"], answer["has_more"] = base64.b64encode(log).decode(), len(log) == room
        if ending and not answer["has_more"]:
            answer["ending"], answer["outputs"] = ending, _outputs(folder, ending, fetch_size)
        room -= len(log) + sum(map(len, answer["outputs"].values()))
    return answers


def mark_unwanted(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "unwanted").touch()


def _ending(folder: Path, entry: QueueEntry | None, patience: float) -> AttemptEnding | None:
    """The ending of a job that is over and wrote none. None while its own may still show up."""
    if ended := records.read(folder / "ended"):
        return records.conclude(folder, ended)
    if (folder / "unwanted").exists():
        return records.conclude(folder, records.partial_ending(folder, "cancel"))
    state = entry.state if entry else ""
    if state in ("", "COMPLETED"):
        # A shared disk can take a minute to show one machine what another has written.
        if (gone := records.read(folder / "gone")) is None:
            records.write(folder / "gone", gone := time.time())
        if time.time() - gone < patience:
            return None
    ending, why = records.partial_ending(folder, "exit"), records.why_slurm_ended_it(folder)
    is_by_hand = why.startswith("CANCELLED") and ("DUE TO" not in why or "DUE TO SIGNAL" in why)
    if state == "PREEMPTED" or (state != "CANCELLED" and "PREEMPTION" in why):
        ending["kind"] = "preempted"
    elif state == "CANCELLED" or is_by_hand:
        ending["outcome"]["reason"] = "cancel"
    elif error := _error(folder, state, why):
        ending["report"]["fault"] = problem_json(error)
    else:
        ending["kind"] = "lost"
    return records.conclude(folder, ending)


def _error(folder: Path, state: str, why: str) -> ScholarError | None:
    """The job's error, if it is one that another attempt would meet again."""
    said = records.slurms_output(folder).strip()
    if state in ("TIMEOUT", "DEADLINE") or "TIME LIMIT" in why:
        return ScholarError(
            Code.JOB_TIMEOUT,
            "Slurm ended it at its time limit. Raise the runner's `overhead`, or the `--time` in "
            "its `sbatch_args`. `scholar retry` resumes from the checkpoint.",
        )
    if state == "OUT_OF_MEMORY" or "oom-kill" in said or "oom_kill" in said:
        return ScholarError(Code.JOB_FAILED, "Slurm ended it for lack of memory. Raise `memory`.")
    if "Traceback" in said or (not (folder / "started").exists() and (said or state == "FAILED")):
        last = said.rpartition("\n")[2][-300:].rstrip(".") or "it wrote nothing"
        return ScholarError(
            Code.RUNNER_UNAVAILABLE,
            f"its supervisor could not work on the node: {last}. Every node must see the runner's "
            "`workdir` and `python`.",
        )
    return None


def _note(entry: QueueEntry | None) -> str:
    if entry is None or entry.is_over or entry.state in ("RUNNING", "COMPLETING"):
        return ""
    reason = "" if entry.reason == "None" else f" ({entry.reason})"
    return f"{entry.state.lower()} in Slurm's queue{reason}."


def _has_heartbeat(folder: Path) -> bool:
    with suppress(FileNotFoundError):
        return time.time() - (folder / "started").stat().st_mtime < _HEARTBEAT_LIFE
    return False


def _read(path: Path, offset: int, size: int) -> bytes:
    with suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(offset)
        return file.read(size)
    return b""


def _outputs(folder: Path, ending: AttemptEnding, room: int) -> dict[str, str]:
    found, output = {}, folder / "output"
    if ending["report"]["harvest"]["files"]:
        with suppress(OSError):
            for name, status in sorted(output_files(output), key=lambda pair: pair[1].st_size):
                if stat.S_ISREG(status.st_mode) and (room := room - status.st_size) >= 0:
                    found[name] = base64.b64encode((output / name).read_bytes()).decode()
    return found
