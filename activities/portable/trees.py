"""Walks and makes trees of folders of any depth. It also runs on a cluster's Python 3.9.

`os.walk`, `Path.rglob` and `Path.mkdir` call themselves for each level, and fail near 1,000.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

_LONG = 700
"""macOS refuses a path of over 1,024 bytes, so a longer one starts from an open folder."""


@dataclass
class TreeEntry:
    """One file, folder or link. Its methods work at any depth, until the walk moves on."""

    root: Path
    name: str
    """Its path from the root, with slashes."""
    base: str
    """The last part of that path."""
    depth: int
    """0 for what lies in the root."""
    is_folder: bool
    is_file: bool
    is_link: bool
    """A link is neither a folder nor a file, whatever it leads to."""
    enter: bool
    """Whether the walk goes into it next. Clear it to skip a folder, or set it to follow a link."""
    _place: str
    _anchor: int | None

    @property
    def path(self) -> Path:
        return self.root / self.name

    def status(self, *, follow: bool = False) -> os.stat_result:
        return os.stat(self._place, dir_fd=self._anchor, follow_symlinks=follow)

    def unlink(self) -> None:
        os.unlink(self._place, dir_fd=self._anchor)


class _Level(NamedTuple):
    """A folder that is being walked."""

    entries: Iterator[tuple[str, bool, bool, bool]]
    length: int
    """The length of the folder's path from the root, with its last slash."""
    place: str
    anchor: int | None
    """The open folder from which `place` starts."""
    owns_anchor: bool


def walk(root: Path, *, unlock: bool = False, lenient: bool = False) -> Iterator[TreeEntry]:
    """Yields all that lies below `root`, sorted by name, each folder just before its contents.

    `unlock` gives the owner back the access that a job took from its own files. A folder that
    cannot be listed raises OSError, unless `lenient` says to pass over it.
    """
    levels: list[_Level] = []

    def descend(place: str, anchor: int | None, length: int) -> None:
        with suppress(*[OSError] * lenient):
            levels.append(_open(place, anchor, length, unlock))

    try:
        if unlock:
            _unlock(str(root), None)
        descend(str(root), None, 0)
        name = ""
        while levels:
            if (entry := next((level := levels[-1]).entries, None)) is None:
                _close(levels.pop())
                continue
            base, is_folder, is_file, is_link = entry
            name, place = name[: level.length] + base, level.place + base
            kind = is_folder, is_file, is_link
            found = TreeEntry(
                root, name, base, len(levels) - 1, *kind, is_folder, place, level.anchor
            )
            yield found
            if found.enter:
                descend(place, level.anchor, len(name := f"{name}/"))
    finally:
        for level in levels:
            _close(level)


def make_folders(folder: Path) -> None:
    """Makes a folder and those above it, unless they exist."""
    missing = []
    while not folder.is_dir() and folder != folder.parent:
        missing.append(folder)
        folder = folder.parent
    for path in reversed(missing):
        path.mkdir(exist_ok=True)


def _open(place: str, anchor: int | None, length: int, unlock: bool) -> _Level:
    descriptor = os.open(place, os.O_RDONLY | os.O_DIRECTORY, dir_fd=anchor)
    try:
        with os.scandir(descriptor) as listed:
            entries = sorted(map(_described, listed))
        for base, *_ in entries if unlock else ():
            _unlock(base, descriptor)
    except BaseException:
        os.close(descriptor)
        raise
    if len(os.fsencode(place)) > _LONG:
        return _Level(iter(entries), length, "", descriptor, True)
    os.close(descriptor)
    return _Level(iter(entries), length, f"{place}/", anchor, False)


def _described(entry: os.DirEntry[str]) -> tuple[str, bool, bool, bool]:
    is_folder, is_file = entry.is_dir(follow_symlinks=False), entry.is_file(follow_symlinks=False)
    return entry.name, is_folder, is_file, entry.is_symlink()


def _unlock(place: str, anchor: int | None) -> None:
    with suppress(OSError):  # If it stays locked, using it says so.
        mode = os.lstat(place, dir_fd=anchor).st_mode
        needed = 0o700 if stat.S_ISDIR(mode) else 0o400 if stat.S_ISREG(mode) else 0
        if mode & needed != needed:
            os.chmod(place, mode | needed, dir_fd=anchor)


def _close(level: _Level) -> None:
    if level.owns_anchor and level.anchor is not None:
        os.close(level.anchor)
