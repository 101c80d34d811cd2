"""Pseudonyms, and one for each annotator that there is."""

import sqlalchemy as sa
from alembic import op

from earwitness.pseudonyms import draw

revision = "0009"
down_revision = "0008"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    table = op.create_table(
        "pseudonyms",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column(
            "project_id",
            INTEGER,
            sa.ForeignKey("projects.id", ondelete="CASCADE"),
            primary_key=True,
            index=True,
        ),
        sa.Column("annotator_id", INTEGER, sa.ForeignKey("annotators.id", ondelete="SET NULL"), index=True),
        sa.Column("merged", sa.Boolean(), server_default=sa.false(), nullable=False),
    )
    annotators = op.get_bind().execute(sa.text("SELECT project_id, id FROM annotators")).all()
    names: set[str] = set()
    while len(names) < len(annotators):
        names.add(draw())
    rows = zip(names, annotators, strict=True)
    op.bulk_insert(
        table, [{"name": name, "project_id": row[0], "annotator_id": row[1]} for name, row in rows]
    )
