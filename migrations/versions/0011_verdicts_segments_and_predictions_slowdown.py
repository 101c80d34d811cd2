"""Which segments only hold a verdict, and the slowdown of each prediction."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("clips", sa.Column("for_verdict", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.drop_column("drawn_detections", "own_segment")
    op.add_column("predictions", sa.Column("slowdown", INTEGER, server_default="1", nullable=False))
