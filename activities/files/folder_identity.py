"""Recognises a folder after it was renamed or moved, and tells it from a copy.

Nothing is written into the folder, since a mark there would be copied with it.
"""

import fcntl
import os
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Self

from domain.core.values import Value

_FS_IOC_GETVERSION = 0x80087601
_MOST_FILES = 32
_MOST_SEARCHED, _DEEPEST = 2000, 3


class FolderIdentity(Value):
    inode: str
    """This and the next two are text, since they may pass the integers that JSON keeps exact."""
    device: str
    generation: str | None
    """What tells it from a later folder that gets the same inode, where the file system says."""
    files: frozenset[str]
    """The name, size and time of some files at its top, which a move to another disk keeps."""

    @classmethod
    def of(cls, folder: Path) -> Self | None:
        """The identity of the folder that is there now, if one is."""
        with suppress(OSError):
            status = folder.stat()
            return cls(
                inode=str(status.st_ino),
                device=str(status.st_dev),
                generation=_generation(folder),
                files=frozenset(islice(_files(folder), _MOST_FILES)),
            )
        return None

    def is_same(self, other: "FolderIdentity | None") -> bool:
        """Whether both are of one folder. Devices do not count, as a restart may renumber them."""
        if other is None or other.inode != self.inode:
            return False
        if self.generation and other.generation:
            return self.generation == other.generation
        return bool(self.files & other.files)

    def may_have_moved_to(self, other: "FolderIdentity") -> bool:
        """Whether the other is what a move to another disk would have made of this one."""
        return self.device != other.device and 2 * len(self.files & other.files) > len(self.files)

    def find_near(self, was: Path) -> Path | None:
        """Where the folder is now, if it or one above it was renamed, or moved close by."""
        top = next(folder for folder in was.parents if os.path.isdir(folder))  # noqa: PTH112
        below = was.relative_to(top).parts
        for folder in _folders_below(top):
            for place in (folder.joinpath(*below[n:]) for n in range(len(below), 0, -1)):
                with suppress(OSError):
                    if str(place.stat().st_ino) == self.inode and self.is_same(self.of(place)):
                        return place.resolve()
        return None


def _generation(folder: Path) -> str | None:
    if sys.platform != "linux":
        return str(getattr(folder.stat(), "st_birthtime", "")) or None
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        number = fcntl.ioctl(descriptor, _FS_IOC_GETVERSION, bytes(8))
    except OSError:
        return None
    finally:
        os.close(descriptor)
    return number.hex() if any(number) else None


def _files(folder: Path) -> Iterator[str]:
    for path in sorted(folder.iterdir()):
        if os.path.isfile(path):  # noqa: PTH113 (it never raises)
            status = path.stat()
            yield f"{path.name!a} {status.st_size} {status.st_mtime_ns // 1000}"


def _folders_below(top: Path) -> Iterator[Path]:
    """The nearest folders first, without links and hidden ones, such as the trash."""
    pending, left = deque([(top, 1)]), _MOST_SEARCHED
    while pending and left > 0:
        folder, depth = pending.popleft()
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in islice(entries, left):
                left -= 1
                if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                    yield Path(entry.path)
                    if depth < _DEEPEST:
                        pending.append((Path(entry.path), depth + 1))
