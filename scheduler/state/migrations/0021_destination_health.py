"""How each destination is doing."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    op.create_table(
        "destination_health",
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("problem", sa.Text()),
        sa.Column("since", sa.DateTime(), nullable=False),
        sa.Column("bounced", sa.Boolean(), nullable=False),
        sa.Column("taken_at", sa.DateTime()),
        sa.PrimaryKeyConstraint("channel", "address", name=op.f("pk_destination_health")),
    )
    # The last ask or notice to each address is the best evidence that an older store has.
    op.execute("""
        INSERT INTO destination_health (channel, address, problem, since, bounced)
        SELECT channel, address, error, COALESCE(failed_at, sent_at, waiting_since),
            error IS NOT NULL AND sent_at IS NOT NULL
        FROM deliveries WHERE id IN (
            SELECT MAX(id) FROM deliveries
            WHERE purpose IN ('ask', 'notice') AND status IN ('sent', 'failed')
                AND COALESCE(failed_at, sent_at, waiting_since) IS NOT NULL
            GROUP BY channel, address
        )
    """)
