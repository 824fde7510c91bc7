"""The blobs that a cluster has been sent or has made: code, and listings of data."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from activities.portable.inspection.json_types import BlobJson, FileJson
from domain.core.errors import Code, ScholarError
from outbox.disk import write_atomically


class MissingBlobs(Exception):
    """The cluster lacks these blobs. The request is made again once they have been sent."""


class ClusterBlobStore:
    def __init__(self, root: str) -> None:
        self._folder = Path(root, "blobs")

    def has(self, blob: BlobJson) -> bool:
        """Whether it is here and intact. A damaged blob is then sent again, like a purged one."""
        return self._intact(blob) is not None

    def read(self, blob: BlobJson) -> bytes:
        if (content := self._intact(blob)) is None:
            raise ScholarError(
                Code.RECORD_CORRUPT,
                f"the cluster's copy of blob {blob['sha256']} has changed or is gone. "
                "`scholar retry` sends it again.",
            )
        return content

    def copy_to(self, blob: BlobJson, target: Path) -> None:
        target.write_bytes(self.read(blob))

    def put(self, content: bytes) -> BlobJson:
        blob = BlobJson(sha256=hashlib.sha256(content).hexdigest(), size=len(content))
        if not self.has(blob):
            write_atomically(self._path(blob), content)
        return blob

    def require(self, blobs: Iterable[BlobJson]) -> None:
        if lacking := {blob["sha256"]: blob["size"] for blob in blobs if not self.has(blob)}:
            raise MissingBlobs(lacking)

    def code(self, tree: BlobJson) -> list[FileJson]:
        """A snapshot's files. Each is looked for every time, since clusters purge old files."""
        self.require([tree])
        files: list[FileJson] = json.loads(self.read(tree))["files"]
        self.require(file for file in files if "link" not in file)
        return files

    def _intact(self, blob: BlobJson) -> bytes | None:
        try:
            content = self._path(blob).read_bytes()
        except FileNotFoundError:
            return None
        return content if hashlib.sha256(content).hexdigest() == blob["sha256"] else None

    def _path(self, blob: BlobJson) -> Path:
        return self._folder / blob["sha256"][:2] / blob["sha256"]
