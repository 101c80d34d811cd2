"""Workers' devices."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("presence", sa.Column("device", sa.Text()))
    op.add_column("presence", sa.Column("warning", sa.Text()))
