"""A PostgreSQL database, which any number of processes share."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from domain.core.errors import Code, ScholarError
from outbox.database import Database, damaged_database

_CONNECTING = {
    "connect_timeout": "5",
    "tcp_user_timeout": "15000",
    "keepalives_idle": "10",
    "application_name": "scholar",
}
# A process that is paused in a transaction would otherwise hold up all others for as long.
_BEGIN = sa.text(
    "SELECT set_config('idle_in_transaction_session_timeout', :silence, true), "
    "set_config('synchronous_commit', CASE current_setting('synchronous_commit') "
    "WHEN 'off' THEN 'on' ELSE current_setting('synchronous_commit') END, true), "
    "pg_advisory_xact_lock(:key)"
)
_LOCK = sa.text("SELECT pg_advisory_xact_lock(:key)")


class Postgres(Database):
    def __init__(
        self, url: str, *, connections: int = 10, silence: float = 20, read_only: bool = False
    ) -> None:
        """Connects. `silence` is how long a writer may idle before the server rolls it back."""
        address = sa.make_url(url).set(drivername="postgresql+psycopg")
        self._name = f"{address.database} on {address.host or 'this machine'}"
        self._silence = f"{silence * 1000:.0f}"
        try:
            self.engine = sa.create_engine(
                address,
                connect_args={k: v for k, v in _CONNECTING.items() if k not in address.query},
                isolation_level="READ COMMITTED",
                pool_size=connections,
                max_overflow=0,
                pool_pre_ping=True,
                hide_parameters=True,
            )
        except sa.exc.ArgumentError as error:
            raise _bad_setting(str(error)) from error
        self._reader = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        if not read_only:
            self._migrate()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self._coded_errors(), self._reader.connect() as connection:
            yield connection

    @contextmanager
    def writing(self, subject: str) -> Iterator[sa.Connection]:
        with self._coded_errors(), self.engine.begin() as connection:
            connection.execute(_BEGIN, {"silence": self._silence, "key": _lock_key(subject)})
            yield connection

    def queue_to_append(self, connection: sa.Connection) -> None:
        # The server frees the lock only once the commit can be seen.
        connection.execute(_LOCK, {"key": _lock_key("the end of the log")})

    def forget_cached_pages(self, connection: sa.Connection) -> None:
        """Does nothing, since a connection to PostgreSQL caches no pages."""

    def check_structure(self) -> None:
        """Does nothing, since the server checks each page as it reads it."""

    @contextmanager
    def _coded_errors(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.TimeoutError as error:
            message = "no database connection came free in time. Raise `store.connections`."
            raise ScholarError(Code.RECORD_BUSY, message) from error
        except sa.exc.DBAPIError as error:
            said, state = str(error.orig).partition("\n")[0], getattr(error.orig, "sqlstate", None)
            if isinstance(error, sa.exc.DataError):  # Such as a NUL in an id.
                raise ScholarError(Code.INVALID_REQUEST, f"{said}.") from error
            if state == "53100":
                message = f"the disk of the database {self._name} is full. Nothing is lost."
                raise ScholarError(Code.DISK_FULL, message) from error
            if state in ("XX001", "XX002", "42P01"):  # Bad data, a bad index, or no table.
                raise damaged_database(f"in the database {self._name} is damaged") from error
            if state == "42501":
                message = f"the database {self._name} says: {said}. Make our user its owner."
                raise ScholarError(Code.INVALID_SETTINGS, message) from error
            is_connecting = error.statement is None and not error.connection_invalidated
            if state == "3F000" or (is_connecting and isinstance(error, sa.exc.ProgrammingError)):
                raise _bad_setting(said) from error  # A schema or an option that does not exist.
            if error.connection_invalidated or isinstance(error, sa.exc.OperationalError):
                raise ScholarError(
                    Code.STORE_UNREACHABLE,
                    f"the database {self._name} cannot be used ({said}). Nothing is lost. Check "
                    "that it runs, `store.database`, and PGPASSWORD in the profile's `.env`.",
                ) from error
            raise


def _bad_setting(reason: str) -> ScholarError:
    return ScholarError(Code.INVALID_SETTINGS, f"`store.database` cannot be used: {reason}.")


def _lock_key(subject: str) -> int:
    return int.from_bytes(hashlib.sha256(subject.encode()).digest()[:8], signed=True)
