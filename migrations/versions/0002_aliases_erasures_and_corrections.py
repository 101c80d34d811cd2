"""Aliases, erasures, corrections, who is left out, answers' times, and more about each run."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from earwitness import segments

revision = "0002"
down_revision = "0001"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _owner(name: str, table: str, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, INTEGER, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


def upgrade() -> None:
    aliases = op.create_table(
        "aliases",
        sa.Column("id", INTEGER, primary_key=True),
        _owner("project_id", "projects", nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        _owner("clip_id", "clips", index=True),
        _owner("annotator_id", "annotators", index=True),
        sa.Column("slot", INTEGER),
        sa.UniqueConstraint("project_id", "kind", "name"),
        sa.Index("ix_aliases_project_id_id", "project_id", "id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "erasures",
        sa.Column("digest", sa.Text(), primary_key=True),
        _owner("project_id", "projects", primary_key=True, index=True),
    )
    op.create_table(
        "corrections",
        sa.Column("id", INTEGER, primary_key=True),
        _owner("project_id", "projects", nullable=False, index=True),
        sa.Column("last_import", INTEGER, nullable=False),
        sa.Column("part", sa.Text(), nullable=False),
        sa.Column("clip", sa.Text(), nullable=False),
        _owner("annotator_id", "annotators", index=True),
        sa.Column("tags", sa.LargeBinary()),
    )
    op.add_column("projects", sa.Column("salt", sa.Text()))
    op.add_column("consensus", sa.Column("slots", sa.JSON(none_as_null=True)))
    op.add_column("consensus", sa.Column("left_out", sa.JSON(none_as_null=True)))
    op.add_column("consensus", sa.Column("held_until", sa.Double()))
    op.add_column("plans", sa.Column("pending", INTEGER, server_default="0", nullable=False))
    op.add_column("assignments", sa.Column("asked", sa.LargeBinary()))
    for name in ("sent_at", "answered_at", "seconds"):
        op.add_column("annotations", sa.Column(name, sa.Double()))
    op.add_column("annotations", sa.Column("round", sa.Text()))
    op.add_column("consensus", sa.Column("report", sa.JSON(none_as_null=True)))
    op.add_column("labels", sa.Column("terms", sa.LargeBinary()))
    op.add_column("reliabilities", sa.Column("report", sa.JSON(none_as_null=True)))
    for table, flag in (("annotators", "excluded"), ("consensus", "automatic"), ("jobs", "automatic")):
        op.add_column(table, sa.Column(flag, sa.Boolean(), server_default=sa.false(), nullable=False))
    op.bulk_insert(aliases, _segment_aliases())


def _segment_aliases() -> list[dict[str, Any]]:
    """Imports spell a segment in one way, which must find a clip that was stored under another."""
    marked = sa.text("SELECT project_id, name, id FROM clips WHERE name LIKE '%#t=%' ORDER BY id")
    stored = {(project, name): number for project, name, number in op.get_bind().execute(marked)}
    spelled = {(project, segments.canonical(name)): number for (project, name), number in stored.items()}
    return [
        {"project_id": project, "kind": "clip", "name": name, "clip_id": number}
        for (project, name), number in spelled.items()
        if (project, name) not in stored
    ]
