"""Who has edited an ask, what they changed, and the votes that this made void."""

import sqlalchemy as sa
from alembic import op

revision = "0023"
down_revision = "0022"


def upgrade() -> None:
    op.add_column("asks", sa.Column("edits", sa.JSON(), nullable=False, server_default="[]"))
