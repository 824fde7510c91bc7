"""Sees what a job does with its copy of the code, from outside and without slowing it.

inotify tells which files it read or made and which folders it listed. A look for a missing file
raises no event, but Linux remembers it as a negative entry in its cache of names, and `openat2`
with RESOLVE_CACHED reads that cache without adding to it. Both work for any program, and through a
sandbox or a container. Where one does not work, as the second on tmpfs, the report says so.
"""

import ctypes
import errno
import os
import stat
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from activities.portable.trees import walk

REPORT = "seen"
"""The report's file name. Entries end in a NUL, and each begins with one of the letters below."""
MISSED, READ, LISTED, MADE, WORKED = "?", "r", "l", "+", "!"
"""After WORKED comes the letter of a kind of entry that is known to be complete."""
WATCHED, TOUCHED, NOTED = "w", "t", "n"
"""A folder of which every open was heard, and a path in it that was opened, moved or removed. Both
begin with the folder's number and a slash: 0 is the copy, and data follows. After NOTED comes a
note by one of the job's Pythons."""
NOTES = "work/hook/steps/paths.notes"
"""Where in an attempt's folder those notes are."""

_OPENAT2, _RESOLVE_CACHED = 437, 0x20
_CLOSE_NOWRITE, _OPEN, _MOVED_FROM, _MOVED_TO, _CREATE, _DELETE = 16, 32, 64, 128, 256, 512
_OVERFLOW, _IS_FOLDER = 1 << 14, 1 << 30
_EVENT = struct.Struct("iIII")
_SOUGHT, _UNSOUGHT = ".scholar-sought", ".scholar-unsought"
_MOST, _LONGEST_PATH, _MOST_LISTINGS, _LARGEST_NOTES = 100_000, 4096, 999, 1 << 24


def read_report(folder: str) -> str | None:
    """The observer's report in an attempt's folder, or None if it was not observed."""
    with suppress(FileNotFoundError):
        return os.fsdecode(Path(folder, REPORT).read_bytes())
    return None


class FileAccessObserver:
    """Notes which files a job reads, makes and misses. `absent` are those that its copy lacks."""

    def __init__(self, copy: str, absent: list[str], data: list[str], is_confined: bool) -> None:
        self._copy, self._absent = copy, absent
        self._touched: set[str] = set()
        self._data: _DataObserver | None = None
        self._missed: set[str] = set()
        self._read: set[str] = set()
        self._made: set[str] = set()
        self._listed: dict[str, int] = {}
        self._folders: dict[int, str] = {}
        self._hears_all = self._sees_misses = False
        self.events = -1
        """A descriptor whose content is for `hear`, or -1."""
        if sys.platform == "linux":
            self._libc = ctypes.CDLL(None, use_errno=True)
            self._root = os.open(copy, os.O_PATH | os.O_DIRECTORY)
            self._listen()
            self._data = _DataObserver(self._libc, data, is_confined) if data else None
            os.path.lexists(f"{copy}/{_SOUGHT}")
            self._sees_misses = self._cached(_UNSOUGHT) == errno.EAGAIN
            self.look()

    def hear(self, events: bytes) -> None:
        for watch, mask, name in _parsed(events):
            folder = self._folders.get(watch, "")
            is_use = mask & (_MOVED_FROM | _DELETE) or mask & (_OPEN | _IS_FOLDER) == _OPEN
            if is_use and folder + name not in self._made:
                self._touched.add(folder + name)
            if mask & _OVERFLOW or len(self._made) > _MOST:
                self._hears_all = False
            elif mask & (_CREATE | _MOVED_TO):
                self._made.add(folder + name)
            elif mask & _CLOSE_NOWRITE and not name:
                self._listed[folder] = self._listed.get(folder, 0) + 1
            elif mask & _CLOSE_NOWRITE and not mask & _IS_FOLDER:
                self._read.add(folder + name)

    def look(self) -> None:
        """Notes the misses so far. Call it often: the kernel drops names when memory is short."""
        if self._data:
            self._data.hear()
        # A name that we sought ourselves shows whether the kernel has kept such names since then.
        self._sees_misses = self._sees_misses and self._cached(_SOUGHT) == errno.ENOENT
        for path in self._absent if self._sees_misses else ():
            folder = path.rpartition("/")[0] or "."
            if self._cached(path) == errno.ENOENT and not self._cached(folder):
                self._missed.add(path)

    def report(self, folder: str) -> None:
        """Writes the report into the attempt's folder, once no process of the job is left."""
        with suppress(BlockingIOError):
            while self.events >= 0:
                self.hear(os.read(self.events, 1 << 16))
        self.look()
        there = {path for path in self._absent if os.path.lexists(f"{self._copy}/{path}")}
        tops = [path for path in there if path.rpartition("/")[0] not in there]
        made = self._made.union(there, *(_paths_below(self._copy, f"{top}/") for top in tops))
        entries = [MADE + path.rstrip("/") for path in made]
        if self._hears_all:
            entries += [WORKED + READ, *(READ + path for path in self._read - made)]
            for name, times in self._listed.items():
                entries += [LISTED + name[:-1]] * min(times, _MOST_LISTINGS)
            entries += [f"{WATCHED}0/", *(f"{TOUCHED}0/{path}" for path in self._touched)]
            entries += [*(self._data.entries() if self._data else ()), *_notes(folder)]
            # A file that was made and then removed leaves the same trace as a miss.
            if self._sees_misses:
                entries += [WORKED + MISSED, *(MISSED + path for path in self._missed)]
        with suppress(OSError):  # The disk is full or the attempt is gone, as its result will say.
            Path(folder, REPORT).write_bytes(b"".join(os.fsencode(e) + b"\0" for e in entries))

    def _listen(self) -> None:
        paths = _paths_below(self._copy, "")
        folders = ["", *(path for path in paths if path.endswith("/"))]
        self.events = self._libc.inotify_init1(os.O_CLOEXEC | os.O_NONBLOCK)
        # The kernel merges equal events that follow each other, so opens are asked for as well.
        mask = _OPEN | _CLOSE_NOWRITE | _CREATE | _MOVED_TO | _MOVED_FROM | _DELETE
        for folder in folders:
            path = os.fsencode(f"{self._copy}/{folder}")
            self._folders[self._libc.inotify_add_watch(self.events, path, mask)] = folder
        self._hears_all = -1 not in self._folders and len(paths) < _MOST

    def _cached(self, path: str) -> int:
        """0 if the cache knows of a file there, ENOENT if it knows of none, else another error."""
        how = struct.pack("QQQ", os.O_PATH | os.O_NOFOLLOW | os.O_CLOEXEC, 0, _RESOLVE_CACHED)
        call, size = ctypes.c_long(_OPENAT2), ctypes.c_size_t(len(how))
        opened = self._libc.syscall(call, ctypes.c_long(self._root), os.fsencode(path), how, size)
        if opened < 0:
            return ctypes.get_errno()
        os.close(opened)
        return 0


class _DataObserver:
    """Notes which files of data folders are opened, by anybody.

    It has a queue of its own, so that a flood of opens costs only what is known of the data.
    """

    def __init__(self, libc: ctypes.CDLL, sources: list[str], is_confined: bool) -> None:
        self._events = libc.inotify_init1(os.O_CLOEXEC | os.O_NONBLOCK)
        self._folders: dict[int, list[str]] = {}
        self._found = {f"{WATCHED}{number}/" for number in range(1, len(sources) + 1)}
        # A confined job cannot write to its data, so whoever does is someone else.
        mask = _CLOSE_NOWRITE if is_confined else _OPEN
        for number, source in enumerate(map(os.path.realpath, sources), start=1):
            paths = _paths_below(source, "")
            for folder in ("", *(path for path in paths if path.endswith("/"))):
                path = os.fsencode(f"{source}/{folder}")
                watch = libc.inotify_add_watch(self._events, path, mask)
                self._folders.setdefault(watch, []).append(f"{TOUCHED}{number}/{folder}")
            if len(paths) == _MOST:
                self._folders[-1] = []
        self._hears_all = -1 not in self._folders

    def hear(self) -> None:
        with suppress(BlockingIOError):
            while self._hears_all:
                for watch, mask, name in _parsed(os.read(self._events, 1 << 16)):
                    self._hears_all &= not mask & _OVERFLOW and len(self._found) < _MOST
                    if not mask & _IS_FOLDER:
                        self._found.update(f + name for f in self._folders.get(watch, ()))

    def entries(self) -> set[str]:
        return self._found if self._hears_all else set()


def _parsed(events: bytes) -> Iterator[tuple[int, int, str]]:
    """Each inotify event's watch, mask and name."""
    at = 0
    while at < len(events):
        watch, mask, _, length = _EVENT.unpack_from(events, at)
        at += _EVENT.size + length
        yield watch, mask, os.fsdecode(events[at - length : at].rstrip(b"\0"))


def _notes(folder: str) -> list[str]:
    """The entries for the notes of the job's Pythons. There are none if any note was lost."""
    with suppress(OSError):
        status = Path(folder, NOTES).lstat()
        is_whole = stat.S_ISREG(status.st_mode) and status.st_mode & stat.S_IWUSR
        if is_whole and status.st_size <= _LARGEST_NOTES:
            notes = os.fsdecode(Path(folder, NOTES).read_bytes()).split("\0")
            return [NOTED + note for note in notes if note]
    return []


def _paths_below(root: str, prefix: str) -> list[str]:
    """What lies below a folder of `root`. A folder's path ends in a slash."""
    top, paths = Path(f"{root}/{prefix}"), []
    if not os.path.islink(top):  # noqa: PTH114 (it never raises)
        for found in islice(walk(top, lenient=True), _MOST):
            paths.append(prefix + found.name + "/" * found.is_folder)
            found.enter &= len(found.name) < _LONGEST_PATH
    return paths
