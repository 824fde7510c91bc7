"""Our blob store, for the code that also runs on a cluster."""

from dataclasses import dataclass
from pathlib import Path

from activities.capture.shapes import Stored
from domain.values import Blob
from outbox.blobs import Blobs


@dataclass(frozen=True)
class OurShelf:
    blobs: Blobs

    def has(self, blob: Stored) -> bool:
        return self.blobs.has(_blob(blob))

    def read(self, blob: Stored) -> bytes:
        return self.blobs.read(_blob(blob))

    def copy_to(self, blob: Stored, target: Path) -> None:
        self.blobs.copy_to(_blob(blob), target)

    def put(self, content: bytes) -> Stored:
        return stored(self.blobs.put(content))


def stored(blob: Blob) -> Stored:
    return Stored(sha256=blob.sha256, size=blob.size)


def _blob(blob: Stored) -> Blob:
    return Blob(sha256=blob["sha256"], size=blob["size"])
