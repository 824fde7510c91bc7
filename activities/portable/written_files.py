"""Keeps what a job wrote beside its code, such as `runs/`, by moving it to its output folder.

A note made before the job starts tells its files from those that it was given. The note goes once
they are moved, so a move that was cut short is finished later, and a finished one is not repeated.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from activities.portable.inspection.paths import is_clutter, is_environment
from activities.portable.trees import TreeEntry, make_folders, walk
from domain.credentials.files import is_binary, is_credential_file

METRICS_FILE = "metrics.json"
ON_CLASH = "beside-code"
"""The folder of outputs that takes a file whose own path the job has used there too."""

_NOTE = "work/given"
_METRICS_MOVED = "metrics-beside-code"
_CACHE = re.compile(
    r"\.(\w+_cache|hypothesis|tox|nox|eggs|triton|nv)|.*\.(py[co]|egg-info)|node_modules"
)
_LONGEST_NAME = 1000
_LARGEST_MASKED = 2**20


class _Note(TypedDict):
    copy: str
    """The copy of the code, from the attempt's folder."""
    files: dict[str, list[int]]
    foreign: list[str]
    """The places in the copy where data, mounts and environments are put."""


def note_given(folder: Path, copy: Path, files: Iterable[str], foreign: Iterable[str]) -> None:
    """Notes what the copy of the code holds before the attempt in `folder` starts."""
    note = _Note(
        copy=str(copy.relative_to(folder)),
        files={name: _stamp((copy / name).lstat()) for name in files},
        foreign=list(foreign),
    )
    (folder / _NOTE).write_text(json.dumps(note), "ascii")


def keep_written(folder: Path, masks: Sequence[tuple[bytes, bytes]], room: int) -> None:
    """Moves the new and changed files of an ended attempt's copy to its output folder.

    At most `room` files move. Top folders go whole or not at all, those with fewest files first,
    so that an unpacked data set does not crowd out the results.
    """
    try:
        note: _Note = json.loads((folder / _NOTE).read_bytes())
    except (OSError, ValueError):
        return
    copy, by_top = folder / note["copy"], defaultdict(list)
    secrets = [(text, marker) for text, marker in masks if marker.startswith(b"<secret ")]
    if copy.resolve() == folder.resolve() / note["copy"]:
        for name in _written(copy, note):
            by_top[name.partition("/")[0]].append(name)
    for names in sorted(by_top.values(), key=len):
        if (room := room - len(names)) < 0:
            break
        for name in names:
            with suppress(OSError):  # One file that cannot be kept does not cost the job.
                _move(copy / name, name, folder, secrets)
    (folder / _NOTE).unlink(missing_ok=True)


def written_so_far(folder: Path) -> Iterator[tuple[str, Path]]:
    """The name and place of each file that a running attempt has written beside its code."""
    try:
        note: _Note = json.loads((folder / _NOTE).read_bytes())
    except (OSError, ValueError):
        return
    if (copy := folder / note["copy"]).resolve() == folder.resolve() / note["copy"]:
        yield from ((name, copy / name) for name in _written(copy, note, unlock=False))


def has_own_metrics_file(folder: Path) -> bool:
    """Whether the job wrote `metrics.json` to its output folder. One from beside the code may have
    any form, so it is not read unasked, nor published."""
    is_moved = (folder / _METRICS_MOVED).exists()
    return os.path.lexists(folder / "output" / METRICS_FILE) and not is_moved


def _stamp(status: os.stat_result) -> list[int]:
    """What changes when a file is written, even with the content that it had."""
    return [status.st_size, status.st_mtime_ns, status.st_ino]


def _written(copy: Path, note: _Note, unlock: bool = True) -> Iterator[str]:
    foreign = set(note["foreign"])
    for entry in walk(copy, unlock=unlock, lenient=True):
        is_new = False
        with suppress(OSError):
            if entry.name in foreign or _is_no_output(entry):
                entry.enter = False
            elif entry.is_file or entry.is_link:
                is_new = _stamp(entry.status()) != note["files"].get(entry.name)
        if is_new:
            yield entry.name


def _is_no_output(entry: TreeEntry) -> bool:
    if len(entry.name) > _LONGEST_NAME or is_clutter(entry.base) or _CACHE.fullmatch(entry.base):
        return True
    return entry.is_folder and (
        is_environment(entry.path) or os.path.lexists(entry.path / "CACHEDIR.TAG")
    )


def _move(source: Path, name: str, folder: Path, secrets: Sequence[tuple[bytes, bytes]]) -> None:
    if not source.is_symlink():
        with source.open("rb") as file:
            content = file.read(_LARGEST_MASKED + 1)
        if is_credential_file(name, content):
            return
        if len(content) <= _LARGEST_MASKED and not is_binary(content):
            _mask(source, content, secrets)
    output = folder / "output"
    place = next((p for p in (name, f"{ON_CLASH}/{name}") if _is_free(output, p)), None)
    if place is not None:
        if place.partition("/")[0] == METRICS_FILE:
            (folder / _METRICS_MOVED).touch()
        make_folders((output / place).parent)
        source.rename(output / place)


def _mask(file: Path, content: bytes, secrets: Sequence[tuple[bytes, bytes]]) -> None:
    """Hides the job's secrets, which trackers and Hydra copy into the settings that they save."""
    masked = content
    for text, marker in secrets:
        masked = masked.replace(text, marker)
    if masked != content:
        file.unlink()  # It may be a hard link to a file of the user's.
        file.write_bytes(masked)


def _is_free(output: Path, name: str) -> bool:
    """Whether a file can be put there without replacing one or passing through a link."""
    place = output
    for part in name.split("/"):
        if place.is_symlink() or (place.exists() and not place.is_dir()):
            return False
        place = place / part
    return not os.path.lexists(place)
