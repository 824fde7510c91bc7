"""How far each consumer has read the log."""

import sqlalchemy as sa

from outbox.tables import cursors, events


def read_cursor(connection: sa.Connection, consumer: str) -> int:
    query = sa.select(cursors.c.position).where(cursors.c.consumer == consumer)
    return connection.scalar(query) or 0


def move_cursor(connection: sa.Connection, consumer: str, position: int) -> None:
    moved = cursors.update().where(cursors.c.consumer == consumer).values(position=position)
    if not connection.execute(moved).rowcount:
        connection.execute(cursors.insert().values(consumer=consumer, position=position))


def backlog(connection: sa.Connection, consumer: str, prefix: str) -> tuple[int, str | None]:
    """How many events of its streams a consumer has yet to take in, and the time of the oldest."""
    query = sa.select(sa.func.count(), sa.func.min(events.c.time)).where(
        events.c.position > read_cursor(connection, consumer), events.c.stream.startswith(prefix)
    )
    count, oldest = connection.execute(query).one()
    return count, oldest
