"""Blobs in an S3 bucket. Each lab host keeps a copy of those that it has used."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import IO

from obstore.exceptions import BaseError
from obstore.store import S3Store

from domain.core.errors import Code, ScholarError
from domain.core.values import Blob, digest
from outbox.blobs import Blobs, Copies, is_a_blobs_name


class BucketBlobs(Blobs):
    """A blob store in S3 with a local cache, which a blob enters only once the bucket has it."""

    def __init__(
        self, url: str, endpoint: str | None, cache: Path, copies: Copies | None = None
    ) -> None:
        super().__init__(cache / digest([url, endpoint])[:16], copies)
        self._url, self._cache = url, Blobs(self._folder)
        with self._coded_errors():
            self._bucket = S3Store.from_url(
                url,
                config={"endpoint": endpoint} if endpoint else None,
                client_options={
                    "allow_http": (endpoint or "").startswith("http:"),
                    "timeout": timedelta(hours=1),
                },
                retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)},
            )

    def is_sound(self, blob: Blob) -> bool:
        content = hashlib.sha256()
        if not self._exists(blob):
            return False
        with self._coded_errors():
            for chunk in self._bucket.get(blob.sha256):
                content.update(chunk)
        return content.hexdigest() == blob.sha256

    def copies(self, blob: Blob) -> Iterator[IO[bytes]]:
        if self._cache.has(blob):
            yield self._cache.open(blob)
        yield from super().copies(blob)

    def prove(self) -> None:
        with self._coded_errors():
            self._bucket.list_with_delimiter("nothing")

    def listed(self) -> Iterator[Blob]:
        with self._coded_errors():
            for page in self._bucket.list():
                ours = (found for found in page if is_a_blobs_name(found["path"]))
                yield from (Blob(sha256=found["path"], size=found["size"]) for found in ours)

    def _open_intact(self, blob: Blob) -> IO[bytes] | None:
        """Fetches the blob again if this host's copy is missing or damaged."""
        if (source := super()._open_intact(blob)) or not self._exists(blob):
            return source
        self._folder.mkdir(parents=True, exist_ok=True)
        with self._coded_errors(), tempfile.TemporaryFile(dir=self._folder) as fetched:
            for chunk in self._bucket.get(blob.sha256):
                fetched.write(chunk)
            fetched.seek(0)
            self._cache.put_stream(fetched)  # Under its own hash, so a changed one is missing.
        return super()._open_intact(blob)

    def _exists(self, blob: Blob) -> bool:
        with self._coded_errors():
            try:
                self._bucket.head(blob.sha256)
            except FileNotFoundError:
                return False
        return True

    def _publish(self, draft: Path, target: Path) -> None:
        with self._coded_errors():
            self._bucket.put(target.name, draft, max_concurrency=2)
        super()._publish(draft, target)

    @contextmanager
    def _coded_errors(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, FileNotFoundError) as error:
            raise ScholarError(
                Code.STORE_UNREACHABLE,
                f"the bucket {self._url} cannot be used ({type(error).__name__}). Nothing is lost. "
                "Check that it exists, `store.s3_endpoint`, and the AWS_* variables in the "
                "profile's `.env`.",
            ) from error
