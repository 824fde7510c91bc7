"""The SQLite file: durable settings, one writer at a time, and coded errors."""

import fcntl
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from domain.core.errors import Code, ScholarError
from outbox.database import Database, damaged_database
from outbox.disk import disk_full

_BUSY_SECONDS = 30
_SIGNS_OF_DAMAGE = ("no such table", "no such column", "unsupported file format")


class Sqlite(Database):
    def __init__(self, path: Path, *, read_only: bool = False, must_exist: bool = False) -> None:
        """Opens the file. With `must_exist`, a missing or empty one is damage, and is not made."""
        self._path, self._inode = path, 0
        if must_exist and not (path.is_file() and path.stat().st_size):
            raise _missing_file_error()
        url = sa.URL.create("sqlite", database=str(path))
        if read_only:
            # With no write-ahead log nobody has it open, and `mode=ro` would leave one behind.
            is_open = Path(f"{path}-wal").exists()
            how = {"mode": "ro"} if is_open else {"immutable": "1"}
            url = url.set(database=path.absolute().as_uri(), query={"uri": "true", **how})
        self.engine = sa.create_engine(
            url, connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None}, max_overflow=-1
        )
        sa.event.listen(self.engine, "connect", _read_any_text)
        # SQLite makes a waiting writer sleep and poll. Threads queue here and go at once.
        self._writer = threading.Lock()
        if read_only:
            return
        sa.event.listen(self.engine, "connect", _make_durable)
        # Switching a new file to WAL does not wait for other processes, so they take turns.
        with path.with_suffix(".lock").open("a") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            if must_exist and self.schema() is None:
                raise _missing_file_error()
            self._migrate()
        self._inode = path.stat().st_ino

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        self._require_file()
        with _coded_errors(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self, subject: str) -> Iterator[sa.Connection]:
        self._require_file()
        with self._writer, _coded_errors(), self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def queue_to_append(self, connection: sa.Connection) -> None:
        """Does nothing, since SQLite has one writer at a time."""

    def forget_cached_pages(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("PRAGMA shrink_memory")

    def check_structure(self) -> None:
        with self.reading() as connection:
            self.forget_cached_pages(connection)
            if connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar() != "ok":
                raise _damaged()

    def _require_file(self) -> None:
        """Raises if the file was deleted or replaced, which an open connection would not notice."""
        if self._inode:
            with suppress(FileNotFoundError):
                if (status := self._path.stat()).st_ino == self._inode and status.st_size:
                    return
            raise damaged_database(
                "was deleted, emptied or replaced while in use. If it has been put back, run "
                "`scholar down`"
            )


def _read_any_text(connection: sqlite3.Connection, _: object) -> None:
    """Tolerates invalid UTF-8, so that a damaged row fails its hash and not the whole query."""
    connection.text_factory = partial(str, encoding="utf-8", errors="replace")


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
        is_lacking = str(error.orig).startswith(_SIGNS_OF_DAMAGE)
        if is_lacking or name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise _damaged() from error
        raise
    except UnicodeDecodeError as error:  # SQLite's message quotes a damaged table definition.
        raise _damaged() from error


def _missing_file_error() -> ScholarError:
    return damaged_database(
        "(record.sqlite in SCHOLAR_HOME) is missing or empty, though this home has been used"
    )


def _damaged() -> ScholarError:
    return damaged_database("(record.sqlite in SCHOLAR_HOME) is damaged")
