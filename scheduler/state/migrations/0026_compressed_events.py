"""Events are stored compressed, and a run's output is kept apart from them."""

import json
import zlib
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0026"
down_revision = "0025"

_AT_ONCE = 50
_REMOVED = "[removed when the run was pruned]"
_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_events = sa.table("events", *map(sa.column, ("id", "type", "data", "compressed", "size", "ask_id")))


def upgrade() -> None:
    whole_events = op.create_table(
        "events_with_output",
        sa.Column("id", _SERIAL, nullable=False, autoincrement=False),
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_events_with_output")),
        sa.ForeignKeyConstraint(["id"], ["events.id"], name=op.f("fk_events_with_output_id")),
    )
    op.create_index("ix_events_with_output_run", "events_with_output", ["run_id"])
    op.drop_index("ix_events_output_of", "events")
    op.add_column("events", sa.Column("ask_id", sa.Text))
    op.add_column("events", sa.Column("size", sa.Integer, nullable=False, server_default="0"))
    op.add_column("events", sa.Column("compressed", sa.LargeBinary, nullable=False, server_default=""))
    _fill(op.get_bind(), whole_events)
    op.drop_column("events", "output_of")
    op.drop_column("events", "data")
    op.alter_column("events", "compressed", new_column_name="data")


def _fill(connection: sa.Connection, whole_events: sa.Table) -> None:
    stored = sa.select(_events.c.id, _events.c.type, sa.cast(_events.c.data, sa.Text))
    batch = stored.where(_events.c.id > sa.bindparam("after")).order_by(_events.c.id).limit(_AT_ONCE)
    # The old data goes at once, so that the next rows can use its room.
    update = _events.update().where(_events.c.id == sa.bindparam("event")).values(data=sa.text("'{}'"))
    after = 0
    while rows := connection.execute(batch, {"after": after}).all():
        changes, apart = [], []
        for event, type, text in rows:
            whole = json.loads(text)
            lasting = _without_output(whole) if type.startswith("run.") else whole
            ask_id = whole.get("id") if type.startswith("ask.") else None
            changes.append(
                {"event": event, "compressed": _packed(lasting), "size": len(text), "ask_id": ask_id}
            )
            if lasting != whole:
                apart.append({"id": event, "run_id": whole["id"], "data": _packed(whole)})
        connection.execute(update, changes)
        if apart:
            connection.execute(whole_events.insert(), apart)
        after = rows[-1].id


def _without_output(shown: dict[str, Any]) -> dict[str, Any]:
    """For a run, or one of its attempts."""
    lasting = shown | {"output": _REMOVED} if shown.get("output") else shown
    return (
        lasting | {"history": list(map(_without_output, shown["history"]))} if "history" in shown else lasting
    )


def _packed(data: dict[str, Any]) -> bytes:
    return zlib.compress(json.dumps(data, separators=(",", ":")).encode(), level=1)
