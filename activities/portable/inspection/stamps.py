"""Tells from a `stat` that a file is as it was, and remembers what was worked out from it."""

import fcntl
import hashlib
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Self

from activities.portable.home import Home
from outbox.disk import reporting_full_disk

_SECOND = 10**9


class FileStamp(NamedTuple):
    """A file's size, times and inode. No program can set `changed`, so no rewrite goes unseen."""

    size: int
    modified: int
    changed: int
    inode: int

    @classmethod
    def of(cls, status: os.stat_result) -> Self:
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)

    def settle(self) -> None:
        """Waits until a further write would get another stamp: file times move in ticks."""
        tick = _SECOND // 50 if self.changed % _SECOND else 2 * _SECOND
        remaining = self.changed + tick - time.time_ns()
        if 0 < remaining <= tick:
            time.sleep(remaining / _SECOND)


def fingerprint(stamps: Iterable[tuple[str, FileStamp]]) -> str:
    total = hashlib.sha256()
    for name, stamp in stamps:
        total.update(b"%s\0%d %d %d %d\0" % (os.fsencode(name), *stamp))
    return total.hexdigest()


def cache_file(home: Home, kind: str, key: str) -> Path:
    """The cache's file for a key. `kind` ends in a format number, so versions keep apart."""
    return home.cache / kind / hashlib.sha256(os.fsencode(key)).hexdigest()


@contextmanager
def locked_cache_file(cached: Path) -> Iterator[None]:
    """Locks a cache file, so that one thread or process fills it and the others find it."""
    with reporting_full_disk():
        cached.parent.mkdir(parents=True, exist_ok=True)
        with cached.with_suffix(".lock").open("a") as lock:
            with suppress(OSError):  # A cluster's file system may have no locks.
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield
