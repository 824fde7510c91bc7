"""The tables as the code reads them. `migrations/` makes them, and a test keeps the two alike."""

import sqlalchemy as sa

metadata = sa.MetaData()

events = sa.Table(
    "events",
    metadata,
    sa.Column("position", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("id", sa.Text, nullable=False),
    sa.Column(
        "stream", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), nullable=False
    ),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("type", sa.Text, nullable=False),
    sa.Column("schema_version", sa.Integer, nullable=False),
    sa.Column("actor", sa.JSON, nullable=False),
    sa.Column("command_id", sa.Text, nullable=False),
    sa.Column("command_hash", sa.Text, nullable=False),
    sa.Column("trace_id", sa.Text),
    sa.Column("time", sa.Text, nullable=False),
    sa.Column("payload", sa.JSON, nullable=False),
    sa.Column("previous", sa.Text, nullable=False),
    sa.Column("hash", sa.Text, nullable=False),
    sa.UniqueConstraint("stream", "revision", name="events_by_stream"),
    sa.Index("events_by_command", "stream", "command_id", "revision"),
)

cursors = sa.Table(
    "cursors",
    metadata,
    sa.Column("consumer", sa.Text, primary_key=True),
    sa.Column("position", sa.BigInteger, nullable=False),
)

projects = sa.Table(
    "projects",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("created_at", sa.Text, nullable=False),
    sa.Column("updated_at", sa.Text, nullable=False),
)

members = sa.Table(
    "members",
    metadata,
    sa.Column("person", sa.Text, primary_key=True),
    sa.Column("project", sa.Text, primary_key=True),
    sa.Column("role", sa.Text, nullable=False),
)

gates = sa.Table(
    "gates",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("project", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("opened_at", sa.Text, nullable=False),
)

nodes = sa.Table(
    "nodes",
    metadata,
    sa.Column("scope", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("parent", sa.Text),
    # Of the event that began the node, which orders siblings and is their cursor.
    sa.Column("revision", sa.Integer, nullable=False),
    # Set on a standalone task's assignment alone.
    sa.Column("giver", sa.Text),
    # A `TrajectoryNode`, as JSON.
    sa.Column("node", sa.Text, nullable=False),
    sa.Index("nodes_by_parent", "scope", "parent", "revision"),
    sa.Index("nodes_by_giver", "giver"),
)

# These two hold no fact of a study, and no backup has them.
leases = sa.Table(
    "leases",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("holder", sa.Text, nullable=False),
    sa.Column("renewed_at", sa.Double, nullable=False),
)

live_logs = sa.Table(
    "live_logs",
    metadata,
    sa.Column("job", sa.Text, primary_key=True),
    sa.Column("attempt", sa.Integer, primary_key=True),
    sa.Column("start", sa.BigInteger, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)
