import io
import random

from domain.core.errors import Code
from outbox.blobs import Blobs
from outbox.bucket import BucketBlobs
from tests.domain.stories import blob, refused
from tests.servers.stores import CREDENTIALS, S3Server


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


def test_hosts_share_blobs_through_a_bucket_and_say_when_it_is_away(tmp_path, monkeypatch):
    for name, value in CREDENTIALS.items():
        monkeypatch.setenv(name, value)
    with S3Server(tmp_path) as s3:
        one, other = (BucketBlobs("s3://lab/in/here", s3.url, tmp_path / name) for name in "ab")
        contents = [b"", b"abc", random.Random(1).randbytes(11 * 2**20)]  # In three parts.
        stored = [one.put(content) for content in contents]
        assert [other.read(each) for each in stored] == contents
        (s3.bucket / "in" / "here" / "README").write_text("Somebody's note.")
        assert set(other.listed()) == set(stored) and not other.has(blob("never stored"))

        changed = one.put(b"def")
        next(s3.bucket.rglob(changed.sha256)).write_bytes(b"deg")
        refused(Code.RECORD_CORRUPT, other.read, changed)
        refused(Code.STORE_UNREACHABLE, BucketBlobs("s3://none", s3.url, tmp_path).prove)

    assert "s3://lab/in/here" in refused(Code.STORE_UNREACHABLE, one.put, b"ghi")
    assert not any((tmp_path / "a").rglob(blob("ghi").sha256))
    assert other.read(stored[1]) == b"abc"
