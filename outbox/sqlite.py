"""The SQLite file: durable settings, one writer at a time, and coded errors."""

import fcntl
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from domain.errors import Code, ScholarError
from outbox.database import Database
from outbox.disk import disk_full

_BUSY_SECONDS = 30


class Sqlite(Database):
    def __init__(self, path: Path) -> None:
        self.engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(path)),
            connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None},
            max_overflow=-1,
        )
        sa.event.listen(self.engine, "connect", _make_durable)
        # SQLite makes a waiting writer sleep and poll. Threads queue here and go at once.
        self._writer = threading.Lock()
        # Switching a new file to WAL does not wait for other processes, so they take turns.
        with path.with_suffix(".lock").open("a") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            self._migrate()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with _coded_errors(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self, subject: str) -> Iterator[sa.Connection]:
        with self._writer, _coded_errors(), self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def queue_to_append(self, connection: sa.Connection) -> None:
        """SQLite has one writer at a time."""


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
            message = "record.sqlite in SCHOLAR_HOME is damaged. See `scholar restore`."
            raise ScholarError(Code.RECORD_CORRUPT, message) from error
        raise
