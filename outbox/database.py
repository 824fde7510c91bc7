"""What the record needs of a database, and its migrations."""

import logging
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager

import sqlalchemy as sa

from domain.errors import Code, ScholarError

SCHEMA_VERSION = "3"


class Database(ABC):
    """Making one opens it, and creates or migrates its tables as needed."""

    engine: sa.Engine

    @abstractmethod
    def reading(self) -> AbstractContextManager[sa.Connection]: ...

    @abstractmethod
    def writing(self, subject: str) -> AbstractContextManager[sa.Connection]:
        """A transaction. From its first read to its commit, no other writes of that subject."""

    @abstractmethod
    def queue_to_append(self, connection: sa.Connection) -> None:
        """From here to its commit no other transaction appends, so positions show in order."""

    def close(self) -> None:
        self.engine.dispose()

    def _migrate(self) -> None:
        with self.reading() as connection:
            found = None
            if sa.inspect(connection).has_table("alembic_version"):
                found = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
        if found == SCHEMA_VERSION:
            return
        refuse_newer("the record", found or "0")
        # Alembic is slow to import, and is needed once for each upgrade.
        logging.getLogger("alembic").setLevel(logging.WARNING)
        from alembic import command
        from alembic.config import Config

        with self.writing("schema") as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "outbox:migrations")
            command.upgrade(config, "head")


def refuse_newer(what: str, schema: str) -> None:
    if int(schema) > int(SCHEMA_VERSION):
        raise ScholarError(
            Code.RECORD_TOO_NEW,
            f"{what} has schema {schema}, and this version of Durable Scholar knows "
            f"{SCHEMA_VERSION}. It was left untouched. Upgrade to open it.",
        )
