"""Filling the audit from a history that is longer than one batch."""

import shutil
import tracemalloc
from contextlib import closing
from datetime import timedelta

import pytest
import sqlalchemy as sa

from gateway.store import Store
from gateway.store.postgres.database import Postgres
from gateway.store.sqlite.database import Sqlite
from gateway.store.tables import audit, deliveries
from gateway.util.clock import system_clock
from operator_api.app import MIGRATIONS
from tests.support.worktree import START

ASKS, BODY = 1500, "x" * 20_000
ASK = {"id": "ask_1", "requested_by": None, "approvers": ["ana"], "quorum": 1, "replaces": None, "body": BODY}


def migrations_before_the_audit(folder):
    folder.mkdir()
    for file in (file for each in MIGRATIONS for file in each.glob("[0-9]*.py")):
        if file.name < next(MIGRATIONS[1].glob("*_audit.py")).name:
            shutil.copy(file, folder)
    return [folder]


def fill(tx):
    asks = sa.Table("asks", sa.MetaData(), autoload_with=tx.connection)
    blank = {str: "", int: 1, bool: False}
    needed = {each.name: each.type for each in asks.c if not each.nullable and each.name != "created_at"}
    row = {
        name: [] if isinstance(kind, sa.JSON) else blank[kind.python_type] for name, kind in needed.items()
    }
    ask = {"id": "ask_1", "status": "pending", "title": "Deploy?", "created_at": START.replace(tzinfo=None)}
    tx.connection.execute(asks.insert(), row | ask)
    times = [START + timedelta(seconds=number) for number in range(ASKS)]
    events = sa.Table("events", sa.MetaData(), autoload_with=tx.connection)
    created = [{"type": "ask.created", "timestamp": at.replace(tzinfo=None), "data": ASK} for at in times]
    tx.connection.execute(events.insert(), created)
    sent = {
        "purpose": "ask",
        "status": "sent",
        "channel": "c",
        "address": "a",
        "ask_id": "ask_1",
        "attempts": 1,
    }
    tx.connection.execute(deliveries.insert(), [sent | {"key": str(at), "sent_at": at} for at in times[::-1]])


@pytest.mark.thorough
@pytest.mark.parametrize("kind", ["sqlite", pytest.param("postgresql", marks=pytest.mark.cluster)])
def test_events_and_messages_are_merged_by_time_in_little_memory(kind, tmp_path, request):
    url = kind == "postgresql" and request.getfixturevalue("postgres").empty_database()

    def opened(migrations):
        database = Postgres(url, 60, migrations) if url else Sqlite(tmp_path / "data", migrations)
        return closing(Store(database, system_clock))

    with opened(migrations_before_the_audit(tmp_path / "old")) as store:
        store.write_now(fill)
    tracemalloc.start()
    with opened(MIGRATIONS) as store:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        rows = store.read_now(lambda tx: tx.rows(sa.select(audit.c["action", "title"]).order_by(audit.c.seq)))
    assert rows == [("created", "Deploy?"), ("sent", "Deploy?")] * ASKS
    assert peak < ASKS * len(BODY) / 2
