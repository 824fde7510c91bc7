"""Pins files that are used in place. Each is read once, and again only after it has changed."""

import hashlib
import json
import stat
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from activities.portable.home import Home
from activities.portable.inspection.json_types import BlobStore, PinJson
from activities.portable.inspection.paths import is_clutter, printable
from activities.portable.inspection.stamps import (
    FileStamp,
    cache_file,
    fingerprint,
    locked_cache_file,
)
from activities.portable.trees import walk
from domain.core.errors import Code, ScholarError
from outbox.disk import write_atomically

_CHUNK = 1 << 18


@dataclass
class DataSource:
    """A file or folder of data to pin. Links are followed, since a job reads what they lead to."""

    name: str
    source: Path
    apart: Collection[Path] = ()
    """Folders that are no part of the data even when they lie in it, by real path."""
    max_files: int | None = None
    links: dict[Path, Path] = field(default_factory=dict)
    """Filled by `pin`: each link in the data, and the real path that it leads to."""

    def pin(self, home: Home, blobs: BlobStore) -> PinJson:
        cached = cache_file(home, "data-1", str(self.source))
        try:
            now = fingerprint(self.stamps())
            if (pin := _cached_pin(cached, now, blobs)) is None:
                with locked_cache_file(cached):
                    pin = _cached_pin(cached, now, blobs) or self._hash(cached, blobs)
        except (FileNotFoundError, NotADirectoryError) as error:
            raise ScholarError(
                Code.DATA_MISSING,
                f"the data {self._named(error)} does not exist, or is a link to nothing.",
                "Put it there, or correct `data` in study.toml.",
            ) from None
        except OSError as error:
            raise ScholarError(
                Code.FILE_UNUSABLE,
                f"the data {self._named(error)} cannot be read: {error.strerror}.",
            ) from None
        return {**pin, "path": self.name}

    def _named(self, error: OSError) -> str:
        path = Path(error.filename or self.source)
        inside = path.relative_to(self.source) if path.is_relative_to(self.source) else ""
        return printable(str(Path(self.name, inside)))

    def stamps(self) -> Iterator[tuple[str, FileStamp]]:
        """The stamp of each file, by its path in the data. A single file's path is empty."""
        status = self.source.stat()
        if stat.S_ISREG(status.st_mode):
            yield "", FileStamp.of(status)
            return
        if not stat.S_ISDIR(status.st_mode):
            raise ScholarError(
                Code.FILE_UNUSABLE, f"the data {self.name} is neither a file nor a folder."
            )
        for count, found in enumerate(self._walk(), 1):
            if self.max_files is not None and count > self.max_files:
                raise ScholarError(
                    Code.LIMIT_EXCEEDED,
                    f"the data {self.name} has more than {self.max_files:,} files. Raise "
                    "`snapshot.max_data_files`, or list it under `mounts`, which are not pinned.",
                )
            yield found

    def _walk(self) -> Iterator[tuple[str, FileStamp]]:
        trail = [self.source.resolve()]  # The real path of each folder above the entry.
        for found in walk(self.source):
            found.enter = False
            if is_clutter(found.base):
                continue
            del trail[found.depth + 1 :]
            status, real = found.status(follow=True), None
            if found.is_link:
                real = found.path.resolve()
                if real in self.apart or any(folder.is_relative_to(real) for folder in trail):
                    continue
                self.links[found.path] = real
            if stat.S_ISREG(status.st_mode):
                yield found.name, FileStamp.of(status)
            elif stat.S_ISDIR(status.st_mode):
                trail.append(real or trail[-1] / found.base)
                found.enter = trail[-1] not in self.apart

    def _hash(self, cached: Path, blobs: BlobStore) -> PinJson:
        known: dict[FileStamp, str] = {}
        with suppress(OSError, ValueError, TypeError, IndexError):
            known = {
                FileStamp(*row[1:]): row[0]
                for row in json.loads(cached.read_bytes().split(b"\n")[1])
            }
        stamps = list(self.stamps())
        files: list[tuple[str, str, int]] = []
        for name, stamp in stamps:
            if stamp not in known:
                stamp.settle()
                known[stamp] = sha256_of(self.source / name)
            files.append((printable(name), known[stamp], stamp.size))
        listing = blobs.put(_tree(files)) if self.source.is_dir() else None
        pin = PinJson(
            path="",
            kind="folder" if listing else "file",
            sha256=listing["sha256"] if listing else files[0][1],
            size=sum(size for _, _, size in files),
            listing=listing,
        )
        # The first line is all that unchanged data needs.
        summary = json.dumps({"fingerprint": fingerprint(stamps), "pin": pin})
        rows = json.dumps([(known[stamp], *stamp) for _, stamp in stamps])
        write_atomically(cached, f"{summary}\n{rows}".encode())
        return pin


def sha256_of(path: Path) -> str:
    content = hashlib.sha256()
    with path.open("rb", buffering=0) as file:
        while chunk := file.read(_CHUNK):
            content.update(chunk)
    return content.hexdigest()


def _tree(files: list[tuple[str, str, int]]) -> bytes:
    """The canonical JSON of the `Tree` of these files."""
    rows = [
        {"executable": False, "path": path, "sha256": sha256, "size": size}
        for path, sha256, size in sorted(files)
    ]
    return json.dumps({"files": rows}, ensure_ascii=False, separators=(",", ":")).encode()


def _cached_pin(cached: Path, now: str, blobs: BlobStore) -> PinJson | None:
    with suppress(OSError, ValueError, KeyError, TypeError), cached.open("rb") as file:
        summary = json.loads(file.readline())
        pin: PinJson = summary["pin"]
        if summary["fingerprint"] == now and (not pin["listing"] or blobs.has(pin["listing"])):
            return pin
    return None
