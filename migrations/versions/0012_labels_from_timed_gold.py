"""Which labels of a timed run gold has fixed."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("labels", sa.Column("gold", sa.LargeBinary()))
