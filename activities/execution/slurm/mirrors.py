"""Our own folder of an attempt that runs on a cluster. `folders` says what its files mean."""

import base64
import json
import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

from activities.execution.folders import AttemptStart, LostAttempt, ProcessResult
from activities.portable.slurm.messages import AttemptEnding, StatusQuery, StatusReply
from activities.portable.trees import make_folders
from domain.core.values import Value, canonical_json
from outbox.disk import write_atomically


class ClusterPlacement(Value):
    runner: str
    folder: str
    checkpoint: str
    """This and `folder` are paths on the cluster."""

    @classmethod
    def of(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / "placed").read_bytes())


def is_placed(folder: Path) -> bool:
    return (folder / "placed").exists()


def mark_started(folder: Path) -> None:
    (folder / "log").touch()
    write_atomically(
        folder / "started", canonical_json(AttemptStart(at=time.time(), mark="")), replace=False
    )


def seconds_run_before_requeue(folder: Path) -> float:
    with suppress(FileNotFoundError):
        return float(json.loads((folder / "report").read_bytes())["earlier"])
    return 0.0


def leave_note(folder: Path, note: str) -> None:
    if not note:
        (folder / "note").unlink(missing_ok=True)
    elif note != _note(folder):
        write_atomically(folder / "note", note.encode(errors="replace"))


def wait_reasons(project: Path, attempts: Iterable[Path]) -> Iterator[str]:
    """Why a project's work on a cluster is waiting, as sentences for its status."""
    if note := _note(project):
        yield note
    for note, jobs in Counter(filter(None, map(_note, attempts))).items():
        yield f"{jobs} job{'s' * (jobs > 1)}: {note}"


def status_query(folder: Path) -> StatusQuery:
    offset, is_unwanted = (folder / "log").stat().st_size, (folder / "unwanted").exists()
    return StatusQuery(
        folder=ClusterPlacement.of(folder).folder, offset=offset, is_unwanted=is_unwanted
    )


def apply_reply(folder: Path, asked: StatusQuery, answer: StatusReply) -> None:
    """Writes a cluster's reply into the attempt's folder. Two workers may do so at once."""
    if log := base64.b64decode(answer["log"]):
        with (folder / "log").open("r+b") as file:
            file.seek(asked["offset"])
            file.write(log)
            file.flush()
            os.fsync(file.fileno())
    if answer["note"] is not None:
        leave_note(folder, answer["note"])
    for name, content in answer["outputs"].items():
        if not {"", ".", ".."} & set(name.split("/")):
            make_folders((path := folder / "output" / name).parent)
            path.write_bytes(base64.b64decode(content))
    if answer["ending"]:
        _end(folder, answer["ending"])


def _end(folder: Path, ending: AttemptEnding) -> None:
    leave_note(folder, "")
    result = ProcessResult.model_validate(ending["outcome"])
    if ending["kind"] == "ended":
        write_atomically(folder / "report", json.dumps(ending["report"]).encode())
        write_atomically(folder / "result", canonical_json(result))
    else:
        seconds = result.ended - result.started + ending["report"]["earlier"]
        lost = LostAttempt(seconds=seconds, preempted=ending["kind"] == "preempted")
        write_atomically(folder / "lost", canonical_json(lost))


def _note(folder: Path) -> str:
    with suppress(FileNotFoundError):
        return (folder / "note").read_text("utf-8")
    return ""
