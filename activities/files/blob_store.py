"""Our blob store, for the code that also runs on a cluster."""

from dataclasses import dataclass
from pathlib import Path

from activities.portable.inspection.json_types import BlobJson
from domain.core.values import Blob
from outbox.blobs import Blobs


@dataclass(frozen=True)
class HomeBlobStore:
    blobs: Blobs

    def has(self, blob: BlobJson) -> bool:
        return self.blobs.has(_blob(blob))

    def read(self, blob: BlobJson) -> bytes:
        return self.blobs.read(_blob(blob))

    def copy_to(self, blob: BlobJson, target: Path) -> None:
        self.blobs.copy_to(_blob(blob), target)

    def put(self, content: bytes) -> BlobJson:
        return blob_json(self.blobs.put(content))


def blob_json(blob: Blob) -> BlobJson:
    return BlobJson(sha256=blob.sha256, size=blob.size)


def _blob(blob: BlobJson) -> Blob:
    return Blob(sha256=blob["sha256"], size=blob["size"])
