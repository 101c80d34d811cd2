"""The key by which clips are searched and sorted."""

import sqlalchemy as sa
from alembic import op

from earwitness.names import alphabetical

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column(
        "clips", sa.Column("sort_key", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"))
    )
    database, last = op.get_bind(), 0
    some = sa.text("SELECT id, name FROM clips WHERE id > :last ORDER BY id LIMIT 10000")
    while rows := database.execute(some, {"last": last}).all():
        keys = [{"id": number, "key": alphabetical(name)} for number, name in rows]
        database.execute(sa.text("UPDATE clips SET sort_key = :key WHERE id = :id"), keys)
        last = rows[-1].id
    keyed = sa.text("sort_key IS NOT NULL")
    columns = ["project_id", "sort_key", "id"]
    op.create_index("ix_clips_alphabetical", "clips", columns, sqlite_where=keyed, postgresql_where=keyed)
