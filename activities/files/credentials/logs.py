"""Masks the credentials that a job prints, whichever runner ran it.

A job's supervisor hides the study's `secrets` as they are written. This hides the rest on this
machine, before a log is stored or shown, so no value from a `.env` file is ever sent to a cluster.
"""

import io
import json
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Self

from activities.files.credentials.scanner import find_credentials
from domain.credentials.contents import values_in
from domain.credentials.files import is_named_like_credentials
from domain.credentials.findings import Finding, masked, merged
from domain.study.sites import Site

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_LARGEST_FILE = 2**16
_MOST_ENTRIES = 1000
_CONTEXT = 2**14
"""More than the longest private key, so that a part of a log is masked as the whole would be."""
_UNFINISHED_WORD = re.compile(rb"[\w+/=:@.-]{1,512}\Z")


@dataclass(frozen=True)
class LogMask:
    """Overwrites the credentials in a job's log."""

    values: Collection[bytes] = ()
    """Credentials that are known, and so are masked whatever they look like."""

    @classmethod
    def of(cls, site: Site) -> Self:
        """A mask that knows the values in the files of credentials that jobs might reach."""
        values: set[str] = set()
        for file in set(_credential_files(site)):
            with suppress(OSError):
                if file.is_file() and file.stat().st_size <= _LARGEST_FILE:
                    values |= values_in(file.read_bytes())
        values |= {json.dumps(value)[1:-1] for value in values}
        return cls(frozenset(value.encode() for value in values))

    def apply(self, log: bytes) -> bytes:
        """The log with its credentials masked. Its length, lines and numbers stay."""
        findings = merged([*find_credentials(log), *self._known(log)])
        return masked(log, findings) if findings else log

    def _known(self, log: bytes) -> Iterator[Finding]:
        for value in self.values:
            for match in re.finditer(re.escape(value), log):
                start, end = match.span()
                around = log[max(0, start - 1) : start + 1], log[end - 1 : end + 2]
                cuts_a_number = re.fullmatch(rb"[\d.]\d", around[0]) or re.match(
                    rb"\d\.?\d", around[1]
                )
                if len(value) >= 16 or not cuts_a_number:
                    yield Finding(start, end, "known value")


class LiveLog(io.RawIOBase):
    """The log of a running job, masked as it is read.

    A word that the job has not finished is held back, since half a key is not recognised.
    """

    def __init__(self, source: IO[bytes], mask: LogMask) -> None:
        self._source, self._mask, self._position = source, mask, 0
        self._size = source.seek(0, os.SEEK_END)
        start = source.seek(max(0, self._size - 512))
        if word := _UNFINISHED_WORD.search(source.read(self._size - start)):
            self._size -= len(word[0])

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        part = self._take(len(view))
        view[: len(part)] = part
        return len(part)

    def readall(self) -> bytes:
        return self._take(self._size)

    def close(self) -> None:
        self._source.close()
        super().close()

    def _take(self, most: int) -> bytes:
        end = min(self._position + most, self._size)
        if end <= self._position:
            return b""
        start = self._source.seek(max(0, self._position - _CONTEXT))
        window = self._mask.apply(self._source.read(end + _CONTEXT - start))
        part, self._position = window[self._position - start : end - start], end
        return part


def _credential_files(site: Site) -> Iterator[Path]:
    """Files of credentials: left out of the snapshot, beside the data, or a `.env` above."""
    folder = Path(site.folder)
    yield from (parent / ".env" for parent in (folder, *folder.parents))
    for path in (folder / name for name in site.credentials or ()):
        yield from (path, *_entries(path))
    for source in map(Path, site.sources.values()):
        near = (source, source / ".env", *_entries(source))
        yield from (path for path in near if is_named_like_credentials(path.name))


def _entries(folder: Path) -> list[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        return [Path(entry) for entry, _ in zip(entries, range(_MOST_ENTRIES), strict=False)]
    return []
