"""What hosts share besides the log: leases, and the logs of running jobs."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.create_table(
        "leases",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("holder", sa.Text, nullable=False),
        sa.Column("renewed_at", sa.Double, nullable=False),
    )
    op.create_table(
        "live_logs",
        sa.Column("job", sa.Text, primary_key=True),
        sa.Column("attempt", sa.Integer, primary_key=True),
        sa.Column("start", sa.BigInteger, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        # Streams are found by ranges of their names, and most locales sort without the slash.
        op.alter_column("events", "stream", type_=sa.Text(collation="C"))
