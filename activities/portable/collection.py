"""Lists and hashes what a job wrote, on the machine where it is."""

import ast
import hashlib
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, TypedDict

from activities.portable.inspection.data import sha256_of
from activities.portable.inspection.json_types import FileJson
from activities.portable.isolation.layouts import STEPS
from activities.portable.supervisor.log import Mask
from activities.portable.trees import walk
from activities.portable.written_files import METRICS_FILE, has_own_metrics_file, keep_written
from domain.core.amounts import size
from domain.core.errors import Code, ScholarError, without_paths

_MOST_STEPS = 2000
_LAST_BYTES = 1 << 14

Masks = Sequence[tuple[bytes, bytes]]


class ProblemJson(TypedDict):
    """A `Problem` as JSON."""

    code: str
    message: str


class CollectedOutputs(TypedDict):
    files: list[FileJson] | None
    metrics: str | None
    """The bytes of `metrics.json`, as Latin-1."""
    fault: ProblemJson | None
    steps: list[dict[str, Any]]
    """The fields of each `Step`."""


def problem_json(error: ScholarError) -> ProblemJson:
    return ProblemJson(code=error.code.value, message=error.message)


def collect_outputs(
    output: Path, hidden: Masks, most_files: int, metrics_size: int
) -> CollectedOutputs:
    steps = _steps(output.parent / STEPS, hidden)
    found = CollectedOutputs(files=None, metrics=None, fault=None, steps=steps)
    with suppress(OSError):  # The listing says what is wrong with the folder.
        keep_written(output.parent, hidden, most_files - sum(1 for _ in output_files(output)))
    try:
        found["files"] = _listing(output, hidden, most_files)
        if has_own_metrics_file(output.parent):
            metrics = _metrics_file(output / METRICS_FILE, metrics_size)
            found["metrics"] = _masked(metrics, hidden).decode("latin-1")
    except ScholarError as error:
        found["fault"] = problem_json(error)
    return found


def _steps(folder: Path, hidden: Masks) -> list[dict[str, Any]]:
    """What each of the job's Python processes reported, in order. Of very many, both ends."""

    def end_of(path: Path) -> bytes:
        with suppress(OSError):
            if stat.S_ISREG((status := path.lstat()).st_mode):
                with path.open("rb") as file:
                    file.seek(max(0, status.st_size - _LAST_BYTES) if path.suffix else 0)
                    return file.read(16 * _LAST_BYTES)
        return b""

    def notes(path: Path) -> Iterator[dict[str, Any]]:
        for line in _masked(end_of(path), hidden).splitlines():
            with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                yield dict(ast.literal_eval(line.decode()))

    paths = [] if folder.is_symlink() else sorted(p for p in folder.glob("*") if not p.suffix)
    del paths[_MOST_STEPS // 2 : -_MOST_STEPS // 2]
    steps = []
    for path in paths:
        step = {name: fact for note in notes(path) for name, fact in note.items()}
        if step.get("status") is None and (status := end_of(path.with_suffix(".status"))):
            step["status"] = status[-1]
        printed = list(notes(path.with_suffix(".lines")))
        step["printed_at"] = printed[-1].get("printed_at") if printed else 0
        steps.append(step | {"lines": [note.get("line") for note in printed]})
    return steps


def _masked(content: bytes, hidden: Masks) -> bytes:
    for text, marker in hidden:
        content = Mask(text, marker).feed(content, last=True)
    return content


def _metrics_file(path: Path, limit: int) -> bytes:
    status = path.lstat()
    if not stat.S_ISREG(status.st_mode):
        raise ScholarError(
            Code.METRIC_INVALID, f"{METRICS_FILE} is a link, folder or pipe. Write a plain file."
        )
    if status.st_size > limit:
        raise ScholarError(
            Code.METRIC_INVALID,
            f"{METRICS_FILE} is larger than {size(limit)} (`jobs.max_metrics_size`). Write curves "
            "and predictions to other files.",
        )
    return path.read_bytes()


def _listing(output: Path, hidden: Masks, most: int) -> list[FileJson]:
    def kept(text: str) -> str:
        return _masked(os.fsencode(text), hidden).decode(errors="backslashreplace")

    try:
        found = list(islice(output_files(output), most + 1))
        if len(found) > most:
            raise ScholarError(
                Code.JOB_FAILED,
                f"it wrote more than {most:,} files (`jobs.max_output_files`). Pack them.",
            )
        files = []
        for inside, status in found:
            path, name = output / inside, kept(inside)
            if stat.S_ISLNK(status.st_mode):
                link = without_paths(kept(str(path.readlink())))
                sha256 = hashlib.sha256(link.encode()).hexdigest()
                files.append(FileJson(path=name, sha256=sha256, size=len(link.encode()), link=link))
            else:
                files.append(FileJson(path=name, sha256=sha256_of(path), size=status.st_size))
    except OSError as error:
        raise ScholarError(
            Code.JOB_FAILED, f"its outputs cannot be read: {error.strerror}."
        ) from None
    return sorted(files, key=lambda file: file["path"])


def output_files(output: Path) -> Iterator[tuple[str, os.stat_result]]:
    """The name and status of each file and link that a job left in its output folder.

    No process of the job is left to swap one for another meanwhile.
    """
    if os.path.lexists(output):
        if not stat.S_ISDIR(output.lstat().st_mode):
            raise NotADirectoryError(0, "the output folder was replaced")
        entries = walk(output, unlock=True)
        yield from ((one.name, one.status()) for one in entries if one.is_file or one.is_link)
