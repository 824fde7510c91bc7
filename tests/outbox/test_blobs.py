import io

from domain.errors import Code
from outbox.blobs import Blobs
from tests.domain.stories import blob, refused


def test_the_same_bytes_are_stored_once_however_they_arrive(tmp_path):
    blobs = Blobs(tmp_path)

    assert blobs.put(b"abc") == blobs.put_stream(io.BytesIO(b"abc")) == blob("abc")
    assert [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()] == [b"abc"]


def test_a_missing_or_changed_blob_is_named(tmp_path):
    blobs = Blobs(tmp_path)
    stored = blobs.put(b"abc")
    next(tmp_path.rglob(stored.sha256)).write_bytes(b"abd")

    assert f"{stored.sha256} has changed" in refused(Code.RECORD_CORRUPT, blobs.read, stored)
    assert "is missing" in refused(Code.RECORD_CORRUPT, blobs.read, blob("never stored"))
