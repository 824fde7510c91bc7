"""The `[store]` table of a profile, and the database and blobs that it names."""

from pathlib import Path
from typing import TYPE_CHECKING, Self
from urllib.parse import parse_qs, urlsplit

from pydantic import Field, field_validator, model_validator

from activities.portable.home import Home
from domain.core.durations import Seconds
from domain.core.errors import Code, ScholarError
from domain.core.values import Value, digest
from outbox.blobs import Blobs, Copies
from outbox.heads import Heads

if TYPE_CHECKING:  # Reading settings must not load SQLAlchemy.
    from outbox.database import Database
    from outbox.record import Record


class StoreSettings(Value):
    database: str | None = None
    """`postgresql://USER@HOST/NAME`, with PGPASSWORD in `.env`. Default: SQLite, in the home."""
    blobs: str | None = None
    """A shared folder, or `s3://BUCKET/PREFIX` with AWS_* in `.env`. Default: in the home."""
    s3_endpoint: str | None = Field(default=None, pattern=r"^https?://\S+$")
    """The URL of an S3 server that is not Amazon's."""
    connections: int = Field(default=10, ge=2)
    """The most connections of one process to PostgreSQL."""
    silence: Seconds = 20
    """How long a paused process can keep PostgreSQL's other writers waiting."""
    patience: Seconds = 600
    """How long a finished request or step waits out an outage of the store, to be recorded."""

    @field_validator("database")
    @classmethod
    def _is_postgres(cls, url: str) -> str:
        parts = urlsplit(url := url.strip())
        if parts.scheme not in ("postgresql", "postgres") or parts.port == 0:
            raise ValueError("write it as postgresql://USER@HOST/NAME.")
        if parts.password or "password" in parse_qs(parts.query):
            raise ValueError("leave the password out, and put it in `.env` as PGPASSWORD.")
        return url

    @field_validator("blobs")
    @classmethod
    def _is_folder_or_bucket(cls, place: str) -> str:
        if not (place := place.strip()).startswith(("/", "s3://")) or place == "s3://":
            raise ValueError("give a folder's absolute path, or s3://BUCKET/PREFIX.")
        return place

    @model_validator(mode="after")
    def _shares_both(self) -> Self:
        if self.database and not self.blobs:
            raise ValueError("with a `database`, name the `blobs` that every host can reach.")
        return self


def open_record(home: Home, store: StoreSettings, *, read_only: bool = False) -> "Record":
    """The home's record. With `read_only`, nothing is created, migrated or noted."""
    from outbox.record import Record
    from outbox.views import listed_heads

    heads = heads_of(home, store, read_only=read_only)
    database = _open_database(home, store, read_only)
    if not heads.folder.exists():  # An earlier release kept no notes.
        heads.begin_with(listed_heads(database))
    return Record(database, heads)


def heads_of(home: Home, store: StoreSettings, *, read_only: bool = False) -> Heads:
    """The home's notes of each stream's last event, kept apart for each database it has used."""
    name = digest(store.database)[:16] if store.database else "sqlite"
    return Heads(home.heads / name, read_only=read_only)


def has_had_record(home: Home) -> bool:
    """Whether the home's SQLite file has held events, whatever it holds now."""
    was_opened = home.record.with_suffix(".lock").exists() or home.record.exists()
    has_notes = any(heads_of(home, StoreSettings()).folder.glob("*"))
    return has_notes or (was_opened and any(home.blobs.glob("??/*")))


def _open_database(home: Home, store: StoreSettings, read_only: bool) -> "Database":
    if store.database is None:
        from outbox.sqlite import Sqlite

        return Sqlite(home.record, read_only=read_only, must_exist=has_had_record(home))
    try:
        from outbox.postgres import Postgres

        return Postgres(
            store.database,
            connections=store.connections,
            silence=store.silence,
            read_only=read_only,
        )
    except ModuleNotFoundError as error:
        raise _needs_extra(error) from None


def open_blobs(home: Home, store: StoreSettings, copies: Copies | None = None) -> Blobs:
    if not (store.blobs or "").startswith("s3://"):
        if store.blobs and not Path(store.blobs).is_dir():  # Making it would hide a lost mount.
            message = f"`store.blobs` names {store.blobs}, which is no folder. Make or mount it."
            raise ScholarError(Code.STORE_UNREACHABLE, message)
        return Blobs(Path(store.blobs or home.blobs), copies)
    try:
        from outbox.bucket import BucketBlobs
    except ModuleNotFoundError as error:
        raise _needs_extra(error) from None
    return BucketBlobs(str(store.blobs), store.s3_endpoint, home.cache / "blobs", copies)


def _needs_extra(error: ModuleNotFoundError) -> ScholarError:
    return ScholarError(
        Code.PROGRAM_MISSING,
        f'`[store]` needs {error.name}. In Durable Scholar\'s folder, run `pip install ".[lab]"`.',
    )
