"""An older store's deliveries say how each destination was doing."""

import shutil
from contextlib import closing

import pytest

from gateway.delivery import destination_health
from gateway.model.people import Destination
from gateway.store import Store
from gateway.store.postgres.database import Postgres
from gateway.store.sqlite.database import Sqlite
from gateway.store.tables import deliveries
from operator_api.app import MIGRATIONS
from tests.support.worktree import START, ManualClock

HISTORY = [
    ("blocked", "notice", None),
    ("blocked", "notice", "bot was blocked"),
    ("mended", "notice", "bot was blocked"),
    ("mended", "notice", None),
    ("mended", "outcome", "message to edit not found"),
]


def fill(tx):
    for key, (address, purpose, error) in enumerate(HISTORY):
        result = {"status": "failed", "failed_at": START} if error else {"status": "sent", "sent_at": START}
        row = {"key": str(key), "channel": "c", "address": address, "purpose": purpose, "error": error}
        tx.connection.execute(deliveries.insert(), row | result | {"attempts": 1})


@pytest.mark.thorough
@pytest.mark.parametrize("kind", ["sqlite", pytest.param("postgresql", marks=pytest.mark.cluster)])
def test_the_last_new_message_to_each_address_counts(kind, tmp_path, request):
    url = kind == "postgresql" and request.getfixturevalue("postgres").empty_database()

    def opened(migrations):
        database = Postgres(url, 60, migrations) if url else Sqlite(tmp_path / "data", migrations)
        return closing(Store(database, ManualClock()))

    (earlier := tmp_path / "earlier").mkdir()
    for file in (file for each in MIGRATIONS for file in each.glob("[0-9]*.py") if file.name < "0021"):
        shutil.copy(file, earlier)
    with opened([earlier]) as store:
        store.write_now(fill)
    with opened(MIGRATIONS) as store:
        places = [Destination("c", address) for address in ("blocked", "mended", "new")]
        found = store.read_now(destination_health.of, "c", places)
    assert [(each.status, each.problem, each.since) for each in found] == [
        ("failing", "bot was blocked", START),
        ("working", None, START),
        ("untried", None, None),
    ]
