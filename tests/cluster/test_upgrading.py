import asyncio

import psycopg
import pytest

from gateway.store.postgres.database import Postgres
from gateway.store.postgres.driver import lock_key
from gateway.util.errors import StoreError
from operator_api.app import MIGRATIONS
from tests.upgrades.surroundings import STORES, load_into_sqlite, migrations_up_to

pytestmark = pytest.mark.cluster


async def test_it_waits_for_earlier_processes_and_a_clean_restore_and_then_happens_once(
    postgres, tmp_path, caplog
):
    url = postgres.empty_database()
    Postgres(url, 10, migrations_up_to("0004", tmp_path / "earlier")).close()

    def start():
        Postgres(url, 10, MIGRATIONS).close()

    with psycopg.connect(url, autocommit=True) as other:
        other.execute("SELECT pg_advisory_lock_shared(42)")  # another program's
        other.execute("SELECT pg_advisory_lock_shared(%s)", [lock_key("queue web")])
        with pytest.raises(StoreError, match="an earlier Sayso is still running"):
            start()
        other.execute("SELECT pg_advisory_unlock_shared(%s)", [lock_key("queue web")])

        other.execute("CREATE TABLE blobs ()")
        with pytest.raises(StoreError, match=r'"blobs" already exists.*into an empty database'):
            start()
        other.execute("DROP TABLE blobs")
        assert other.execute("SELECT * FROM alembic_version").fetchall() == [("0004",)]

        await asyncio.gather(*(asyncio.to_thread(start) for _ in range(3)))

    assert caplog.text.count("Upgraded the database") == 1


def test_store_copy_upgrades_its_source_despite_its_own_locks(postgres, cli, tmp_path):
    load_into_sqlite(STORES / "0.1.0.sql", tmp_path)
    assert cli("store", "copy", postgres.migrated_database(), "--json")["jobs"]
