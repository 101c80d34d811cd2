"""Tags that are kinds of others."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("projects", sa.Column("parents", sa.JSON(none_as_null=True)))
