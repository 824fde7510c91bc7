"""The event log, the consumers' cursors, and the views of projects, members and gates."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def _text(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "events",
        sa.Column("position", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        *_text("id", "stream", "type", "command_id", "command_hash", "time", "previous", "hash"),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("schema_version", sa.Integer, nullable=False),
        sa.Column("trace_id", sa.Text),
        sa.Column("actor", sa.JSON, nullable=False),
        sa.Column("payload", sa.JSON, nullable=False),
        sa.UniqueConstraint("stream", "revision", name="events_by_stream"),
    )
    op.create_index("events_by_command", "events", ["stream", "command_id", "revision"])
    op.create_table(
        "cursors",
        *_text("consumer"),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("consumer"),
    )
    op.create_table(
        "projects",
        *_text("id", "name", "state", "created_at", "updated_at"),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "members", *_text("person", "project", "role"), sa.PrimaryKeyConstraint("person", "project")
    )
    op.create_table(
        "gates",
        *_text("id", "project", "kind", "status", "opened_at"),
        sa.PrimaryKeyConstraint("id"),
    )
