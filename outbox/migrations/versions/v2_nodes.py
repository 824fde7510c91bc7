"""The view of assignments and agents."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "nodes",
        sa.Column("scope", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("parent", sa.Text),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("giver", sa.Text),
        sa.Column("node", sa.Text, nullable=False),
    )
    op.create_index("nodes_by_parent", "nodes", ["scope", "parent", "revision"])
    op.create_index("nodes_by_giver", "nodes", ["giver"])
