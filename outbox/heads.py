"""Notes of each stream's last event, kept in files outside the database.

A hash chain cannot show that its own end is gone. These notes can. Each is written after its
event is committed, so it may lag behind the record but is never ahead of an intact one.
"""

import fcntl
import hashlib
import os
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Head:
    stream: str
    revision: int
    hash: str = ""
    """The last event's hash, or empty when only the revision is known."""


class Heads:
    def __init__(self, folder: Path, *, read_only: bool = False) -> None:
        self.folder, self._read_only = folder, read_only
        self._first: dict[str, Head] = {}

    def begin_with(self, heads: Iterable[Head]) -> None:
        """Seeds the notes of a record that has none yet."""
        self._first = {head.stream: head for head in heads}
        for head in self._first.values():
            self.note(head)

    def of(self, stream: str) -> Head | None:
        return _read(self._path(stream)) or self._first.get(stream)

    def all(self) -> dict[str, Head]:
        found = filter(None, map(_read, self.folder.glob("*")))
        return self._first | {head.stream: head for head in found}

    def note(self, head: Head) -> None:
        """Keeps the later of this head and the noted one. A note that fails loses no event."""
        if self._read_only:
            return
        line = f"{head.revision} {head.hash} {head.stream}".encode()
        with suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(self._path(head.stream), os.O_RDWR | os.O_CREAT, 0o600)
            with os.fdopen(descriptor, "r+b", buffering=0) as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                noted = _parsed(file.read())
                if noted is None or (noted.revision, bool(noted.hash)) < (head.revision, True):
                    os.pwrite(descriptor, b"%08x %s\n" % (zlib.crc32(line), line), 0)

    def forget(self) -> None:
        self._first = {}
        for path in self.folder.glob("*"):
            path.unlink(missing_ok=True)

    def _path(self, stream: str) -> Path:
        return self.folder / hashlib.sha256(stream.encode(errors="replace")).hexdigest()[:32]


def _read(path: Path) -> Head | None:
    try:
        return _parsed(path.read_bytes())
    except OSError:
        return None


def _parsed(content: bytes) -> Head | None:
    """Reads a note, or gives None for one that is damaged or half written."""
    check, _, line = content.partition(b"\n")[0].partition(b" ")
    if not line or check != b"%08x" % zlib.crc32(line):
        return None
    revision, hash, stream = line.decode().split(" ", 2)
    return Head(stream, int(revision), hash)
