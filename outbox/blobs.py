"""Content-addressed bytes in a folder. A blob is on disk before `put` returns.

No byte of a blob is handed out until the whole of it has matched its hash.
"""

import hashlib
import io
import logging
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, TypeVar
from zipfile import BadZipFile

from domain.core.errors import Code, ScholarError
from domain.core.values import Blob, Value, canonical_json
from outbox.disk import reporting_full_disk, sync_folder

V = TypeVar("V", bound=Value)
_CHUNK = 1 << 20

Copies = Callable[[Blob], Iterable[IO[bytes]]]
"""Opens, one after another, files elsewhere that may have a blob's content."""

log = logging.getLogger(__name__)


class Blobs:
    def __init__(self, folder: Path, copies: Copies | None = None) -> None:
        """Opens the store. A blob found missing or damaged on a read is mended from `copies`."""
        self._folder, self._elsewhere = folder, copies

    def put_stream(self, source: IO[bytes]) -> Blob:
        """Stores a stream's content as a blob, replacing any damaged copy of it."""
        return self._store(source, self.has)

    def _store(self, source: IO[bytes], is_unwanted: Callable[[Blob], bool]) -> Blob:
        with reporting_full_disk():
            self._folder.mkdir(parents=True, exist_ok=True)
            descriptor, name = tempfile.mkstemp(dir=self._folder, prefix=".writing-")
            try:
                with os.fdopen(descriptor, "wb") as draft:
                    content = hashlib.sha256()
                    while chunk := source.read(_CHUNK):
                        content.update(chunk)
                        draft.write(chunk)
                    blob = Blob(sha256=content.hexdigest(), size=draft.tell())
                    if not is_unwanted(blob):
                        draft.flush()
                        os.fsync(descriptor)
                        self._publish(Path(name), self._path(blob))
                return blob
            finally:
                Path(name).unlink(missing_ok=True)

    def put(self, content: bytes) -> Blob:
        blob = Blob(sha256=hashlib.sha256(content).hexdigest(), size=len(content))
        return blob if self.has(blob) else self.put_stream(io.BytesIO(content))

    def put_file(self, path: Path) -> Blob:
        with path.open("rb") as source:
            return self.put_stream(source)

    def put_value(self, value: Value) -> Blob:
        """Stores canonical JSON, so the blob's hash is `digest(value)`."""
        return self.put(canonical_json(value))

    def has(self, blob: Blob) -> bool:
        if source := self._open_intact(blob):
            source.close()
        return source is not None

    def is_sound(self, blob: Blob) -> bool:
        """Whether the blob is intact in the store itself, whatever any cache holds."""
        return self.has(blob)

    def mend(self, blob: Blob, sources: Iterable[IO[bytes]]) -> bool:
        """Stores the first of the sources that has the blob's hash, if one does."""
        for source in sources:
            with source, suppress(OSError, EOFError, BadZipFile, zlib.error):  # It is damaged too.
                found = self._store(source, lambda other: other.sha256 != blob.sha256)
                if found.sha256 == blob.sha256:
                    log.warning("blob %s was damaged, and has been mended from a copy", blob.sha256)
                    return True
        return False

    def copies(self, blob: Blob) -> Iterator[IO[bytes]]:
        """Opens each file elsewhere that may have the blob's content, to mend it from."""
        yield from self._elsewhere(blob) if self._elsewhere else ()

    def prove(self) -> None:
        """Raises unless the store can be reached now."""
        with reporting_full_disk():
            self._folder.mkdir(exist_ok=True)
            tempfile.TemporaryFile(dir=self._folder).close()

    def listed(self) -> Iterator[Blob]:
        for path in self._folder.glob("??/*"):
            if is_a_blobs_name(path.name):
                yield Blob(sha256=path.name, size=path.stat().st_size)

    def open(self, blob: Blob) -> IO[bytes]:
        source = self._open_intact(blob)
        if source is None and self.mend(blob, self.copies(blob)):
            source = self._open_intact(blob)
        if source is None:
            raise _damaged(blob, "has changed" if self._exists(blob) else "is missing")
        return source

    def read(self, blob: Blob) -> bytes:
        with self.open(blob) as source:
            return source.read()

    def read_value(self, blob: Blob, model: type[V]) -> V:
        return model.model_validate_json(self.read(blob))

    def copy_to(self, blob: Blob, target: Path) -> None:
        with reporting_full_disk(), self.open(blob) as source, target.open("wb") as copy:
            shutil.copyfileobj(source, copy, _CHUNK)

    def _open_intact(self, blob: Blob) -> IO[bytes] | None:
        try:
            source = self._path(blob).open("rb")
        except FileNotFoundError:
            return None
        with suppress(OSError):  # A bad sector.
            if hashlib.file_digest(source, "sha256").hexdigest() == blob.sha256:
                source.seek(0)
                return source
        source.close()
        return None

    def _exists(self, blob: Blob) -> bool:
        return self._path(blob).exists()

    def _path(self, blob: Blob) -> Path:
        return self._folder / blob.sha256[:2] / blob.sha256

    def _publish(self, draft: Path, target: Path) -> None:
        if not target.parent.exists():
            target.parent.mkdir(exist_ok=True)
            sync_folder(self._folder)
        draft.replace(target)
        sync_folder(target.parent)


def is_a_blobs_name(name: str) -> bool:
    """Whether a file's name is a hash. A shared folder or a bucket can hold other things."""
    return re.fullmatch(r"[0-9a-f]{64}", name) is not None


def _damaged(blob: Blob, fault: str) -> ScholarError:
    return ScholarError(
        Code.RECORD_CORRUPT,
        f"blob {blob.sha256} {fault}, and no intact copy was found. If it is a file of a study, "
        "put that version back in its folder. Otherwise `scholar restore BACKUP` mends it from a "
        "backup or a bundle. Then `scholar retry` moves a parked project on.",
    )
