"""The SQLite file: durable settings, one writer at a time, migrations, and coded errors."""

import fcntl
import logging
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from domain.errors import Code, ScholarError
from outbox.disk import disk_full

SCHEMA_VERSION = "2"
_BUSY_SECONDS = 30


class Database:
    def __init__(self, path: Path) -> None:
        """Opens the file, creating or migrating it as needed."""
        self._engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(path)),
            connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None},
            max_overflow=-1,
        )
        sa.event.listen(self._engine, "connect", _make_durable)
        # SQLite makes a waiting writer sleep and poll. Threads queue here and go at once.
        self._writer = threading.Lock()
        # Switching a new file to WAL does not wait for other processes, so they take turns.
        with path.with_suffix(".lock").open("a") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            self._migrate()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with _coded_errors(), self._engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction that holds the write lock from its first read to its commit."""
        with self._writer, _coded_errors(), self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def close(self) -> None:
        self._engine.dispose()

    def _migrate(self) -> None:
        with self.reading() as connection:
            found = None
            if sa.inspect(connection).has_table("alembic_version"):
                found = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
        if found == SCHEMA_VERSION:
            return
        if found is not None and int(found) > int(SCHEMA_VERSION):
            raise ScholarError(
                Code.RECORD_TOO_NEW,
                f"the record has schema {found}, and this version of Durable Scholar knows "
                f"{SCHEMA_VERSION}. It was left untouched. Upgrade to open it.",
            )
        # Alembic is slow to import, and is needed once for each upgrade.
        logging.getLogger("alembic").setLevel(logging.WARNING)
        from alembic import command
        from alembic.config import Config

        with self.writing() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "outbox:migrations")
            command.upgrade(config, "head")


def _make_durable(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")


@contextmanager
def _coded_errors() -> Iterator[None]:
    try:
        yield
    except sa.exc.DatabaseError as error:
        name = getattr(error.orig, "sqlite_errorname", "")
        # With no room for its shared-memory index, SQLite reports an I/O error and not FULL.
        if name in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE"):
            raise disk_full() from error
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            message = f"another program has held the record's lock for {_BUSY_SECONDS} s."
            raise ScholarError(Code.RECORD_BUSY, message) from error
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            message = "record.sqlite in SCHOLAR_HOME is damaged. Restore it from a copy."
            raise ScholarError(Code.RECORD_CORRUPT, message) from error
        raise
