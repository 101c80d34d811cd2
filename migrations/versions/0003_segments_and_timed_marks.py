"""Segments' recordings, timed marks, a consensus's events, and rulings on events."""

from collections import defaultdict

import sqlalchemy as sa
from alembic import op

from earwitness import segments
from earwitness.paths import is_nested

revision = "0003"
down_revision = "0002"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("annotations", sa.Column("marks", sa.LargeBinary()))
    op.add_column("gold", sa.Column("marks", sa.LargeBinary()))
    op.add_column("consensus", sa.Column("doubts", sa.LargeBinary()))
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
    _add_recordings()
    _link_segments()


def _add_recordings() -> None:
    database = op.get_bind()
    # SQLite copies the table, which would let a deleted clip's id be used again.
    counter = "SELECT seq FROM sqlite_sequence WHERE name = 'clips'"
    last = database.scalar(sa.text(counter)) if database.dialect.name == "sqlite" else None
    op.drop_index("ix_clips_visible")  # SQLite prefers the index that was made last
    with op.batch_alter_table("clips", table_kwargs={"sqlite_autoincrement": True}) as clips:
        clips.add_column(sa.Column("whole_key", sa.Text()))
        clips.add_column(sa.Column("whole_id", INTEGER))
        clips.create_foreign_key("fk_clips_whole_id", "clips", ["whole_id"], ["id"], ondelete="SET NULL")
    if last is not None:
        op.execute("DELETE FROM sqlite_sequence WHERE name = 'clips'")
        op.execute(f"INSERT INTO sqlite_sequence VALUES ('clips', {last:d})")
    op.create_index("ix_clips_whole_id", "clips", ["whole_id"])
    op.create_index("ix_clips_project_id_whole_key", "clips", ["project_id", "whole_key"])
    op.create_index(
        "ix_clips_visible",
        "clips",
        ["project_id", "id"],
        sqlite_where=sa.text("recording_id IS NOT id"),
        postgresql_where=sa.text("recording_id IS DISTINCT FROM id"),
    )


def _link_segments() -> None:
    """Link those whose recording has their name, or is the only one with more or fewer top folders."""
    database, rows = op.get_bind(), []
    marked = database.execute(sa.text("SELECT id, project_id, name FROM clips WHERE name LIKE '%#t=%'"))
    parts = defaultdict(list)
    for number, project, name in marked:
        if key := segments.whole_key(name):
            parts[project, key, segments.split(name)[0]].append(number)
    namesakes = sa.text(
        "SELECT id, name, file_id FROM clips WHERE project_id = :project AND file_name = :key"
    )
    for (project, key, recording), numbers in parts.items():
        found = database.execute(namesakes, {"project": project, "key": key}).all()
        meant = [row.id for row in found if row.name == recording]
        meant = meant or [row.id for row in found if row.file_id and is_nested(row.name, recording)]
        rows += [
            {"id": number, "key": key, "whole": meant[0] if len(meant) == 1 else None} for number in numbers
        ]
    if rows:
        database.execute(sa.text("UPDATE clips SET whole_key = :key, whole_id = :whole WHERE id = :id"), rows)
