"""A copy of an installation that is taken while it works, and opens on SQLite or PostgreSQL.

`record.gz` has a line of `BackupContents`, and then a line of JSON for each event. It is
replaced last, so a backup that is cut short leaves the one before it whole.
"""

import fcntl
import gzip
import os
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from activities.installation.installation import Installation, key_at
from activities.portable.home import Home
from domain.core.errors import Code, ScholarError
from domain.core.log import Entry
from domain.core.signatures import fingerprint
from domain.core.values import Blob, Value, canonical_json
from outbox import dumps
from outbox.blobs import Blobs
from outbox.database import SCHEMA_VERSION, refuse_newer
from outbox.disk import sync_folder, write_atomically
from workers.damage import record_faults, stored_or_needed
from workers.feeds import DELIVERIES

_RECORD, _LOCK = "record.gz", "backup.lock"


class BackupFormat(Value, extra="ignore"):
    """The part of a backup's first line that every version has."""

    record_schema: str


class BackupContents(BackupFormat):
    taken_at: datetime
    key: str
    """The fingerprint of the installation's key."""
    blobs: tuple[Blob, ...]


class BackupSummary(Value):
    folder: str
    taken_at: datetime
    events: int
    blobs: int
    bytes_copied: int


def back_up(installation: Installation, folder: Path) -> BackupSummary:
    """Backs up into a new folder, or over an earlier backup, whose blobs are not copied again."""
    home, record = installation.home, installation.record
    if not home.signing_key.exists() or not (head := record.head()):
        raise ScholarError(Code.NOT_FOUND, f"the home {home.root} has no record or no signing key.")
    # A backup of a record that has lost events would take the place of one that has them.
    for fault in record_faults(record):
        raise fault
    installation.declare_key()
    with _locked(folder):
        key = fingerprint(installation.key.public_key())
        if (folder / _RECORD).exists():
            _require_continuation(installation, folder, key)
        # A blob is stored before the event that names it, so this list covers all up to `head`.
        blobs = _blobs_at_hand(installation, Blobs(folder / "blobs"))
        contents = BackupContents(
            record_schema=SCHEMA_VERSION, taken_at=datetime.now(UTC), key=key, blobs=blobs
        )
        copied = _copy_blobs(blobs, installation.blobs, Blobs(folder / "blobs"))
        _copy_files(home, Home(folder))
        draft, events = folder / f"{_RECORD}.draft", 0
        with draft.open("wb") as file:
            with gzip.open(file, "wb", compresslevel=3) as lines:
                lines.write(canonical_json(contents) + b"\n")
                for entry in dumps.verify_chains(dumps.dump(record.database, head)):
                    lines.write(entry.model_dump_json().encode() + b"\n")
                    events += 1
            file.flush()
            os.fsync(file.fileno())
        draft.replace(folder / _RECORD)
        sync_folder(folder)
    return _summary(folder, contents, events, copied)


def restore(installation: Installation, folder: Path) -> BackupSummary:
    """Fills an empty home from a backup. Events go in last, so a restore can be run again."""
    home, source = installation.home, Home(folder)
    with _opened(folder) as (contents, entries):
        events = sum(1 for _ in entries)  # Any damage shows before anything is written.
    if not _is_key(source.signing_key, contents.key):
        raise _damaged(folder, "`keys/installation.pem` is missing or changed.")
    with installation.record.database.reading() as connection:
        dumps.require_empty(connection)
    _require_same_key(installation, contents)
    copied = _copy_blobs(contents.blobs, Blobs(source.blobs), installation.blobs)
    _copy_files(source, home)
    with _opened(folder) as (_, entries):
        dumps.load(installation.record.database, entries, caught_up=DELIVERIES)
    installation.declare_key()
    return _summary(folder, contents, events, copied)


def backed_up_entries(installation: Installation, folder: Path) -> Iterator[Entry]:
    """The events in a backup of this installation, each checked against its hash."""
    with _opened(folder) as (contents, entries):
        _require_same_key(installation, contents)
        yield from entries


def _blobs_at_hand(installation: Installation, backup: Blobs) -> tuple[Blob, ...]:
    """The blobs to back up. One that the home has lost stays in a backup that has it."""
    present = {blob.sha256 for blob in (*installation.blobs.listed(), *backup.listed())}
    known = stored_or_needed(installation.blobs, installation.record)
    return tuple(blob for blob in known if blob.sha256 in present)


def _is_key(path: Path, expected: str) -> bool:
    with suppress(ScholarError):
        return path.exists() and fingerprint(key_at(path).public_key()) == expected
    return False


def _require_same_key(installation: Installation, contents: BackupContents) -> None:
    if (path := installation.home.signing_key).exists() and not _is_key(path, contents.key):
        message = f"{path} is another installation's key. Use a new SCHOLAR_HOME."
        raise ScholarError(Code.CONFLICT, message)


def _require_continuation(installation: Installation, folder: Path, key: str) -> None:
    with _opened(folder) as (earlier, entries):
        last = {entry.stream: entry for entry in entries}.values()
    now = (installation.record.entries(e.stream, e.revision - 1, 1) for e in last)
    if earlier.key != key or [e.hash for e in last] != [e.hash for found in now for e in found]:
        raise ScholarError(
            Code.CONFLICT,
            f"the backup in {folder} has events that this record lacks, so it was left alone. "
            "Choose another folder.",
        )


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if any(folder.iterdir()) and not any((folder / name).exists() for name in (_LOCK, _RECORD)):
        message = f"{folder} holds other files. Name a new folder, or that of an earlier backup."
        raise ScholarError(Code.INVALID_REQUEST, message)
    folder.chmod(0o700)
    with (folder / _LOCK).open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def _opened(folder: Path) -> Iterator[tuple[BackupContents, Iterator[Entry]]]:
    if not (folder / _RECORD).is_file():
        raise ScholarError(Code.FILE_MISSING, f"{folder} is no backup: it has no `{_RECORD}`.")
    try:
        with gzip.open(folder / _RECORD) as lines:
            first = lines.readline()
            refuse_newer("the backup", BackupFormat.model_validate_json(first).record_schema)
            entries = dumps.verify_chains(map(Entry.model_validate_json, lines))
            yield BackupContents.model_validate_json(first), entries
    except (EOFError, gzip.BadGzipFile, zlib.error, ValidationError):
        raise _damaged(folder, f"`{_RECORD}` is cut short or changed.") from None


def _copy_blobs(blobs: Iterable[Blob], source: Blobs, target: Blobs) -> int:
    def copy(blob: Blob) -> int:
        if target.is_sound(blob):
            return 0
        with source.open(blob) as content:
            return target.put_stream(content).size

    with ThreadPoolExecutor(8) as pool:
        return sum(pool.map(copy, blobs))


def _copy_files(source: Home, target: Home) -> None:
    """Copies the keys, secrets and folder notes. A lab host's own key stays with it."""
    named = [source.signing_key, source.owner_token]
    folders = (source.secrets, source.joined, source.folders)
    for path in (*named, *(path for folder in folders for path in folder.glob("[!.]*"))):
        if path.is_file():
            write_atomically(target.root / path.relative_to(source.root), path.read_bytes())


def _summary(folder: Path, contents: BackupContents, events: int, copied: int) -> BackupSummary:
    return BackupSummary(
        folder=str(folder),
        taken_at=contents.taken_at,
        events=events,
        blobs=len(contents.blobs),
        bytes_copied=copied,
    )


def _damaged(folder: Path, fault: str) -> ScholarError:
    return ScholarError(Code.RECORD_CORRUPT, f"the backup in {folder} is damaged: {fault}")
