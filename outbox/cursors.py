"""How far each consumer has read the log."""

import sqlalchemy as sa

from outbox.tables import cursors


def read_cursor(connection: sa.Connection, consumer: str) -> int:
    query = sa.select(cursors.c.position).where(cursors.c.consumer == consumer)
    return connection.scalar(query) or 0


def move_cursor(connection: sa.Connection, consumer: str, position: int) -> None:
    moved = cursors.update().where(cursors.c.consumer == consumer).values(position=position)
    if not connection.execute(moved).rowcount:
        connection.execute(cursors.insert().values(consumer=consumer, position=position))
