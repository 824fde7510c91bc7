"""The logs of running jobs, for readers on other lab hosts. An ended job's log is a blob."""

import sqlalchemy as sa

from outbox.database import Database
from outbox.tables import live_logs

_END = sa.func.max(live_logs.c.start + sa.func.length(live_logs.c.content))


def shared_size(database: Database, job: str, attempt: int) -> int:
    with database.reading() as connection:
        query = sa.select(_END).where(live_logs.c.job == job, live_logs.c.attempt == attempt)
        return connection.scalar(query) or 0


def share(database: Database, job: str, attempt: int, start: int, content: bytes) -> None:
    """Appends to a running job's shared log, unless `start` is not where that log ends."""
    with database.writing(f"log/{job}") as connection:
        query = sa.select(_END).where(live_logs.c.job == job, live_logs.c.attempt == attempt)
        if (connection.scalar(query) or 0) == start:
            row = {"job": job, "attempt": attempt, "start": start, "content": content}
            connection.execute(live_logs.insert(), row)


def shared_log(database: Database, job: str, attempt: int) -> bytes:
    query = sa.select(live_logs.c.content).filter_by(job=job, attempt=attempt)
    with database.reading() as connection:
        return b"".join(connection.scalars(query.order_by(live_logs.c.start)))


def forget(database: Database, job: str, attempt: int) -> None:
    with database.writing(f"log/{job}") as connection:
        connection.execute(live_logs.delete().filter_by(job=job, attempt=attempt))
