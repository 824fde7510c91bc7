"""Content-addressed bytes in a folder. A blob is on disk before `put` returns."""

import hashlib
import io
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TypeVar

from domain.errors import Code, ScholarError
from domain.values import Blob, Value, canonical
from outbox.disk import reporting_full_disk, sync_folder

V = TypeVar("V", bound=Value)
_CHUNK = 1 << 20


class Blobs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put_stream(self, source: IO[bytes]) -> Blob:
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
                    if not self.has(blob):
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
        return self.put(canonical(value))

    def has(self, blob: Blob) -> bool:
        return self._path(blob).exists()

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
        try:
            return self._path(blob).open("rb")
        except FileNotFoundError:
            raise _damaged(blob, "is missing") from None

    def read(self, blob: Blob) -> bytes:
        with self.open(blob) as source:
            content = source.read()
        if hashlib.sha256(content).hexdigest() != blob.sha256:
            raise _damaged(blob, "has changed")
        return content

    def read_value(self, blob: Blob, model: type[V]) -> V:
        return model.model_validate_json(self.read(blob))

    def copy_to(self, blob: Blob, target: Path) -> None:
        with reporting_full_disk(), self.open(blob) as source, target.open("wb") as copy:
            shutil.copyfileobj(source, copy, _CHUNK)

    def _path(self, blob: Blob) -> Path:
        return self._folder / blob.sha256[:2] / blob.sha256

    def _publish(self, draft: Path, target: Path) -> None:
        if not target.parent.exists():
            target.parent.mkdir(exist_ok=True)
            sync_folder(self._folder)
        draft.replace(target)
        sync_folder(target.parent)


def is_a_blobs_name(name: str) -> bool:
    """A shared folder or a bucket can hold other things."""
    return re.fullmatch(r"[0-9a-f]{64}", name) is not None


def _damaged(blob: Blob, fault: str) -> ScholarError:
    return ScholarError(
        Code.RECORD_CORRUPT, f"blob {blob.sha256} {fault}. Restore the `blobs` folder from a copy."
    )
