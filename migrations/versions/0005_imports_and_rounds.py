"""Past imports with what they replaced, rounds that are left out, and rows that are hidden for a while."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _owner(name: str, target: str, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, INTEGER, sa.ForeignKey(target, ondelete="CASCADE"), nullable=False, **options)


def _replaced(table: str, key: list[str], *columns: sa.Column[Any], **options: Any) -> None:
    op.create_table(
        f"replaced_{table}",
        *(sa.Column(name, INTEGER, primary_key=True) for name in (*key, "replaced_by")),
        sa.Column("yes", sa.LargeBinary(), nullable=False),
        sa.Column("asked", sa.LargeBinary(), nullable=False),
        sa.Column("revision", INTEGER, nullable=False),
        sa.Column("marks", sa.LargeBinary()),
        sa.Column("import_id", INTEGER),
        *columns,
        sa.ForeignKeyConstraint(
            key, [f"{table}.{name}" for name in key], ondelete="CASCADE", onupdate="CASCADE"
        ),
        **options,
    )


def upgrade() -> None:
    op.add_column("projects", sa.Column("storing", INTEGER))
    op.add_column("projects", sa.Column("hidden_until", sa.Double()))
    for table in ("clips", "annotators", "annotations", "gold"):
        op.add_column(table, sa.Column("import_id", INTEGER))
    op.create_table(
        "imports",
        sa.Column("id", INTEGER, primary_key=True),
        _owner("project_id", "projects.id", index=True),
        sa.Column("job_id", INTEGER),
        sa.Column("attempt", INTEGER),
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("counts", sa.JSON(), nullable=False),
        sa.Column("written", INTEGER, nullable=False),
        sa.Column("slots", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("undone_at", sa.Double()),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "repeats",
        sa.Column("id", INTEGER, primary_key=True),
        _owner("import_id", "imports.id", index=True),
        sa.Column("keys", sa.LargeBinary(), nullable=False),
        sqlite_autoincrement=True,
    )
    _replaced(
        "annotations",
        ["clip_id", "annotator_id"],
        *(sa.Column(name, sa.Double()) for name in ("sent_at", "answered_at", "seconds")),
        sa.Column("round", sa.Text()),
        sqlite_with_rowid=False,
    )
    _replaced("gold", ["clip_id"])
    op.create_table(
        "replaced_rulings",
        _owner("clip_id", "gold.clip_id", primary_key=True),
        sa.Column("slot", INTEGER, primary_key=True),
        sa.Column("replaced_by", INTEGER, primary_key=True),
        sa.Column("earlier", INTEGER, nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
    )
    op.create_table(
        "replaced_splits",
        _owner("clip_id", "clips.id", primary_key=True),
        sa.Column("replaced_by", INTEGER, primary_key=True),
        *(sa.Column(name, sa.Text()) for name in ("split", "group", "new_split", "new_group")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "excluded_rounds",
        _owner("annotator_id", "annotators.id", primary_key=True),
        sa.Column("round", sa.Text(), primary_key=True),
    )
