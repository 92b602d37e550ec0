"""A pause holds back a run's retries, and no longer takes them away."""

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    op.add_column("runs", sa.Column("retries_paused", sa.Boolean, nullable=False, server_default=sa.false()))
