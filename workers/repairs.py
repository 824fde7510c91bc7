"""Mends a damaged home from a backup, a bundle, and the copies that lie on this machine.

A damaged SQLite file is never edited. A new one is built, and the old one moves to `damaged/`.
"""

from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import IO

from activities.bundles.archive import DamagedBundle, open_archive
from activities.bundles.seal import read_entries, read_seal
from activities.installation.installation import Installation
from activities.installation.mending import members_like
from activities.portable.home import Home
from activities.settings.stores import has_had_record, heads_of, open_record
from domain.core.errors import Code, ScholarError
from domain.core.log import Entry
from domain.core.signatures import fingerprint
from domain.core.values import Blob, Value
from domain.study.changes import join_words
from outbox import dumps
from outbox.blobs import Blobs
from outbox.disk import sync_folder
from outbox.salvage import intact_entries, longest_chains
from outbox.sqlite import Sqlite
from workers.backups import backed_up_entries
from workers.damage import damaged_blobs, record_faults
from workers.feeds import DELIVERIES
from workers.stack.processes import running_roles, stack_start_lock


class Repair(Value):
    mended_blobs: int = 0
    set_aside: str | None = None
    """The folder that has the damaged record, if a new one was built."""
    lost_events: dict[str, int] = {}
    """By stream, how many of its last events no copy had."""


def repair(installation: Installation, source: Path | None, *, accept_loss: bool) -> Repair | None:
    """Mends what is damaged, or returns None if nothing is. `source` is a backup or a bundle.

    Events that no copy has are given up only for a backup, or with `accept_loss`.
    """
    if not (installation.is_shared or has_had_record(installation.home)):
        return None
    if source and not source.exists():
        raise ScholarError(Code.FILE_MISSING, f"there is no backup or bundle {source}.")
    done = Repair()
    if _is_damaged(installation):
        done = _rebuild(installation, source, accept_loss or bool(source and source.is_dir()))
    blobs = installation.blobs
    damaged = damaged_blobs(blobs, installation.record)
    left = [
        name
        for blob, name in damaged.items()
        if not blobs.mend(blob, chain(_copies_in(source, blob), blobs.copies(blob)))
    ]
    if left:
        raise ScholarError(
            Code.RECORD_CORRUPT,
            f"no intact copy was found of {join_words(left, 10)}. All else has been mended. Name "
            "another backup or a bundle, or put that version of the file back in its study folder.",
        )
    if done.set_aside or (damaged and installation.record.head()):
        # A tree of code that has just been mended names files that could not be looked for.
        more = repair(installation, source, accept_loss=accept_loss) if damaged else None
        return done.but(mended_blobs=len(damaged) + (more.mended_blobs if more else 0))
    return None


def _is_damaged(installation: Installation) -> bool:
    home, store = installation.home, installation.settings.store
    if installation.is_shared and not installation.record.head():
        heads_of(home, store).forget()  # A new database has taken the name of the old one.
        return False
    try:
        record = open_record(home, store, read_only=True)
        with closing(record.database):
            return record.database.schema() is None or any(record_faults(record))
    except ScholarError as error:
        if error.code is not Code.RECORD_CORRUPT:
            raise
        return True


def _rebuild(installation: Installation, source: Path | None, may_lose: bool) -> Repair:
    home = installation.home
    if installation.is_shared:
        message = "the record is damaged. Make a new database, and restore a backup into it."
        raise ScholarError(Code.RECORD_CORRUPT, message)
    home.run.mkdir(exist_ok=True)
    with stack_start_lock(home):
        if running_roles(home):
            raise ScholarError(Code.CONFLICT, "the record is in use. Run `scholar down` first.")
        heads, own = heads_of(home, installation.settings.store), _own_entries(home)
        entries = longest_chains(chain(own, _copied_entries(installation, source)))
        known = {entry.stream: entry.revision for entry in own}
        for stream, head in heads.all().items():
            known[stream] = max(head.revision, known.get(stream, 0))
        kept = {entry.stream: entry.revision for entry in entries}
        lost = {s: n - kept.get(s, 0) for s, n in known.items() if n > kept.get(s, 0)}
        if (lost or not known) and not may_lose:
            raise ScholarError(
                Code.RECORD_CORRUPT,
                f"no copy at hand has {losses(lost) or 'all of the record'}, so nothing was "
                "changed. Name a backup, or add `--accept-loss` to keep what is intact.",
            )
        aside = _replace_record(home, entries)
        heads.forget()
    return Repair(set_aside=str(aside), lost_events=lost)


def losses(lost: Mapping[str, int]) -> str:
    return join_words([f"the last {n} event{'s' * (n != 1)} of {s}" for s, n in lost.items()], 10)


def _own_entries(home: Home) -> list[Entry]:
    with closing(Sqlite(home.record, read_only=True)) as database:
        return list(intact_entries(database)) if home.record.exists() else []


def _copied_entries(installation: Installation, source: Path | None) -> Iterator[Entry]:
    if source and source.is_dir():
        yield from backed_up_entries(installation, source)
    elif source:
        yield from _bundled_entries(installation, source)
    for bundle in installation.home.papers.glob("*/bundle.zip"):
        with suppress(ScholarError):
            yield from _bundled_entries(installation, bundle)


def _bundled_entries(installation: Installation, bundle: Path) -> Iterator[Entry]:
    """The events in a bundle, which must be signed by this home's key."""
    with open_archive(bundle, installation.settings.bundle) as archive:
        try:
            seal = read_seal(archive)
            entries = read_entries(archive, seal.listing)
        except DamagedBundle as damage:
            raise ScholarError(Code.RECORD_CORRUPT, f"{bundle} is damaged: {damage}") from None
    own = installation.home.signing_key.exists() and fingerprint(installation.key.public_key())
    if not seal.is_authentic or fingerprint(seal.key) != own:
        raise ScholarError(Code.CONFLICT, f"{bundle} was not signed by this home's key.")
    yield from entries


def _replace_record(home: Home, entries: list[Entry]) -> Path:
    """Builds a new record and sets the old one aside, in an order that is safe to cut short."""
    aside = home.root / "damaged" / f"{datetime.now(UTC):%Y-%m-%dT%H%M%S.%f}"
    aside.mkdir(parents=True)
    with closing(Sqlite(draft := aside / "draft.sqlite")) as database:
        dumps.load(database, iter(entries), caught_up=DELIVERIES)
    for old in home.root.glob(f"{home.record.name}*"):
        old.replace(aside / old.name)
    draft.replace(home.record)
    draft.with_suffix(".lock").unlink()
    sync_folder(home.root)
    return aside


def _copies_in(source: Path | None, blob: Blob) -> Iterator[IO[bytes]]:
    if source and source.is_dir():
        if (backup := Blobs(Home(source).blobs)).has(blob):
            yield backup.open(blob)
    elif source:
        yield from members_like(blob, source)
