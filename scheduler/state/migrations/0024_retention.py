"""What pruning needs: to find what refers to a row, and to know which ask holds a file."""

import sqlalchemy as sa
from alembic import op

revision = "0024"
down_revision = "0023"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "pruned_runs",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("job_seq", _SERIAL, nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("session", sa.Text(), nullable=False),
        sa.Column("due_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_pruned_runs")),
    )
    op.create_index("ix_pruned_runs_due", "pruned_runs", ["due_at"])
    op.create_index("ix_pruned_runs_session", "pruned_runs", ["session"])
    op.create_index("ix_runs_session", "runs", ["session"])
    op.create_index("ix_run_asks_ask", "run_asks", ["ask_id"])
    op.create_index("ix_grants_ask", "grants", ["ask_id"])
    # It stays empty in older events: filling it in would write most of the store again.
    op.add_column("events", sa.Column("output_of", sa.Text()))
    for table, column in (
        ("events", "output_of"),
        ("runs", "approval_ask"),
        ("steps", "approval"),
        ("steps", "inner_approval"),
    ):
        is_set = sa.text(f"{column} IS NOT NULL")
        op.create_index(f"ix_{table}_{column}", table, [column], sqlite_where=is_set, postgresql_where=is_set)
    _let_each_ask_hold_its_files()


def _let_each_ask_hold_its_files() -> None:
    """Until now, all the asks of a requester held them together."""
    asks = sa.table("asks", sa.column("id"), sa.column("attachments", sa.JSON()))
    holders = sa.table("blob_holders", sa.column("holder"), sa.column("sha256"))
    connection = op.get_bind()
    with_files = sa.select(asks).where(sa.cast(asks.c.attachments, sa.Text()) != "[]")
    for ask_id, files in connection.execute(with_files).all():
        for sha256 in {file["sha256"] for file in files}:
            connection.execute(holders.insert().values(holder=ask_id, sha256=sha256))
    connection.execute(holders.delete().where(holders.c.holder.startswith("asks of ")))
