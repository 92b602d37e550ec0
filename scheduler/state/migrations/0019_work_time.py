"""The work of a lease that has not been released."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.add_column("attempts", sa.Column("lease_worked", sa.Float(), nullable=False, server_default="0"))
    op.add_column("attempts", sa.Column("lease_reported_at", sa.DateTime()))
