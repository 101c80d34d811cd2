"""Timed marks, a consensus's events, and rulings on events."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("annotations", sa.Column("marks", sa.LargeBinary()))
    op.add_column("gold", sa.Column("marks", sa.LargeBinary()))
    op.add_column("labels", sa.Column("events", sa.LargeBinary()))
    op.create_table(
        "event_rulings",
        sa.Column("id", INTEGER, primary_key=True),
        sa.Column("project_id", INTEGER, sa.ForeignKey("projects.id", ondelete="CASCADE"), nullable=False),
        sa.Column(
            "clip_id", INTEGER, sa.ForeignKey("clips.id", ondelete="CASCADE"), nullable=False, index=True
        ),
        sa.Column("event", sa.LargeBinary(), nullable=False),
        sa.Column("rejected", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Index("ix_event_rulings_project_id_id", "project_id", "id"),
        sqlite_autoincrement=True,
    )
