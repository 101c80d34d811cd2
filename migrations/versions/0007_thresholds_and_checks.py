"""Slowdowns, thresholds that users set, what a prediction heard, and checks of detections."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _owner(name: str, table: str) -> sa.Column[int]:
    return sa.Column(
        name, INTEGER, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=False, index=True
    )


def upgrade() -> None:
    op.add_column("projects", sa.Column("slowdown", INTEGER, nullable=False, server_default="1"))
    op.add_column("models", sa.Column("changed_thresholds", sa.JSON(none_as_null=True)))
    op.add_column("predictions", sa.Column("threshold", sa.Double()))
    op.add_column("predictions", sa.Column("sha256", sa.Text()))
    op.create_table(
        "checks",
        sa.Column("id", INTEGER, primary_key=True),
        _owner("project_id", "projects"),
        sa.Column("model_id", INTEGER, nullable=False),
        sa.Column("population", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "drawn_detections",
        sa.Column("id", INTEGER, primary_key=True),
        _owner("check_id", "checks"),
        _owner("clip_id", "clips"),
        sa.Column("tag", sa.Text(), nullable=False),
        *(sa.Column(name, sa.Double(), nullable=False) for name in ("start", "end", "score")),
        *(sa.Column(name, INTEGER, nullable=False) for name in ("band", "rank")),
        sa.Column("verdict", sa.Text()),
        *(
            sa.Column(name, sa.Boolean(), server_default=sa.false(), nullable=False)
            for name in ("ruled", "own_segment")
        ),
        sqlite_autoincrement=True,
    )
