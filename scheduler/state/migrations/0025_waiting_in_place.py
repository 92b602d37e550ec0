"""A script may wait for an answer with its process alive."""

import sqlalchemy as sa
from alembic import op

revision = "0025"
down_revision = "0024"


def upgrade() -> None:
    op.add_column("runs", sa.Column("waits_in_place", sa.Integer, nullable=False, server_default="0"))
    op.add_column("run_asks", sa.Column("waiter", sa.Text))
    op.add_column("steps", sa.Column("waiter", sa.Text))
