"""What the record needs of a database, and its migrations."""

import logging
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager

import sqlalchemy as sa

from domain.core.errors import Code, ScholarError

SCHEMA_VERSION = "3"


class Database(ABC):
    """The record's database. Making one opens it, and creates or migrates its tables as needed.

    One that is opened `read_only` is left as it is.
    """

    engine: sa.Engine

    @abstractmethod
    def reading(self) -> AbstractContextManager[sa.Connection]: ...

    @abstractmethod
    def writing(self, subject: str) -> AbstractContextManager[sa.Connection]:
        """A write transaction, which excludes other writers of `subject` until it commits."""

    @abstractmethod
    def queue_to_append(self, connection: sa.Connection) -> None:
        """Takes the lock on the log's end until the commit, so that positions appear in order."""

    @abstractmethod
    def forget_cached_pages(self, connection: sa.Connection) -> None:
        """Makes the connection's next query read what is stored, and not what it remembers."""

    @abstractmethod
    def check_structure(self) -> None:
        """Raises RECORD_CORRUPT if the database's own pages or indexes are damaged."""

    def close(self) -> None:
        self.engine.dispose()

    def schema(self) -> str | None:
        """The version of its tables, or None if it has none. One that is too new is refused."""
        with self.reading() as connection:
            if not sa.inspect(connection).has_table("alembic_version"):
                return None
            found = str(connection.scalar(sa.text("SELECT version_num FROM alembic_version")))
        if not found.isdecimal():
            raise damaged_database("has lost the version of its tables")
        refuse_newer("the record", found)
        return found

    def _migrate(self) -> None:
        if self.schema() == SCHEMA_VERSION:
            return
        # Alembic is slow to import, and is needed once for each upgrade.
        logging.getLogger("alembic").setLevel(logging.WARNING)
        from alembic import command
        from alembic.config import Config

        with self.writing("schema") as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "outbox:migrations")
            command.upgrade(config, "head")


def damaged_database(fault: str) -> ScholarError:
    return ScholarError(
        Code.RECORD_CORRUPT,
        f"the record {fault}. Run `scholar down`, then `scholar restore BACKUP`, which brings it "
        "back from a backup, or one project from its bundle. To begin afresh, set SCHOLAR_HOME to "
        "a new folder.",
    )


def refuse_newer(what: str, schema: str) -> None:
    if int(schema) > int(SCHEMA_VERSION):
        raise ScholarError(
            Code.RECORD_TOO_NEW,
            f"{what} has schema {schema}, and this version of Durable Scholar knows "
            f"{SCHEMA_VERSION}. It was left untouched. Upgrade to open it.",
        )
