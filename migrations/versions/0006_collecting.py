"""Collecting answers."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _owner(kind: str, nullable: bool = False, **options: Any) -> sa.Column[int]:
    target = sa.ForeignKey(f"{kind}s.id", ondelete="CASCADE")
    return sa.Column(f"{kind}_id", INTEGER, target, nullable=nullable, **options)


def upgrade() -> None:
    op.create_table(
        "briefings", _owner("project", primary_key=True), sa.Column("settings", sa.JSON(), nullable=False)
    )
    op.create_table(
        "shown_clips",
        sa.Column("id", INTEGER, primary_key=True),
        _owner("project", index=True),
        _owner("clip", index=True),
        sa.Column("slot", INTEGER),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "invitations",
        sa.Column("id", INTEGER, primary_key=True),
        _owner("project"),
        _owner("annotator", nullable=True, index=True),
        sa.Column("digest", sa.Text(), unique=True),
        sa.Column("places", INTEGER, nullable=False),
        sa.Column("paused", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("expires_at", sa.Double()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Index("ix_invitations_project_id_id", "project_id", "id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "participants",
        _owner("annotator", primary_key=True),
        _owner("invitation"),
        sa.Column("claimed_id", sa.Text()),
        sa.Column("digest", sa.Text(), unique=True),
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("paused", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("passed", sa.Boolean()),
        sa.Column("done", INTEGER, nullable=False),
        sa.Column("undoable", sa.Text()),
        sa.Column("rested_at", sa.Double(), nullable=False),
        sa.Column("seen_at", sa.Double()),
        sa.Column("finished_at", sa.Double()),
        sa.UniqueConstraint("invitation_id", "claimed_id"),
    )
    op.create_table(
        "handouts",
        sa.Column("id", INTEGER, primary_key=True),
        _owner("annotator"),
        _owner("clip", index=True),
        sa.Column("ticket", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("correct", sa.Boolean()),
        sa.Column("given_at", sa.Double(), nullable=False),
        sa.Index("ix_handouts_annotator_id_outcome", "annotator_id", "outcome"),
        sa.UniqueConstraint("annotator_id", "ticket"),
        sqlite_autoincrement=True,
    )
    _steering()


def _steering() -> None:
    op.add_column("projects", sa.Column("budget", INTEGER))
    op.add_column("projects", sa.Column("target_wrong_labels", sa.Double()))
    op.add_column("consensus", sa.Column("prospects", sa.LargeBinary()))
    op.create_table(
        "queues",
        _owner("project", primary_key=True),
        sa.Column("run_id", INTEGER),
        sa.Column("depth", INTEGER, nullable=False),
        sa.Column("next_worth", sa.Double(), nullable=False),
        sa.Column("last_clip_id", INTEGER, nullable=False),
        sa.Column("used_at", sa.Double(), nullable=False),
    )
    op.create_table(
        "prospects",
        _owner("clip", primary_key=True),
        _owner("project"),
        sa.Column("worth", sa.Double(), nullable=False),
        sa.Column("event_variance", sa.Double(), nullable=False),
        sa.Column("heard", sa.Boolean(), nullable=False),
        sa.Index("ix_prospects_project_id_worth_clip_id", "project_id", "worth", "clip_id"),
    )
    op.create_table(
        "reservations",
        _owner("clip", primary_key=True),
        _owner("annotator", primary_key=True, index=True),
        _owner("project", index=True),
        sa.Column("until", sa.Double(), nullable=False),
    )
