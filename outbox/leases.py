"""Leases that lab hosts renew, timed by PostgreSQL's clock so that their own need not agree."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from outbox.database import Database
from outbox.tables import leases

_NOW = sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)


def hold_lease(database: Database, name: str, holder: str, seconds: float) -> bool:
    """Takes or renews a lease, unless another has renewed it within that many seconds."""
    row = {"holder": holder, "renewed_at": _NOW}
    is_free = (leases.c.holder == holder) | (leases.c.renewed_at < _NOW - seconds)
    taking = insert(leases).values(name=name, **row)
    taking = taking.on_conflict_do_update(index_elements=["name"], set_=row, where=is_free)
    with database.writing(name) as connection:
        return connection.scalar(taking.returning(leases.c.name)) is not None


def seconds_since_renewal(database: Database) -> dict[str, float]:
    """The seconds since each lease was renewed."""
    with database.reading() as connection:
        rows = connection.execute(sa.select(leases.c.name, _NOW - leases.c.renewed_at))
        return dict(rows.all())
