import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from gateway import events
from gateway.clock import system_clock
from gateway.errors import StoreError
from gateway.people import OPERATOR
from gateway.store import Store, metadata
from operator_api.app import MIGRATIONS
from tests.support.waiting import until


def open_store(folder, migrations=MIGRATIONS):
    return closing(Store(folder, migrations, system_clock))


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def scribble_on_a_page(path):
    content = bytearray(path.read_bytes())
    content[4096 * 5 : 4096 * 6] = b"\xff" * 4096
    path.write_bytes(content)


def test_the_migrations_build_the_tables_that_the_code_expects(tree):
    with tree.app.store.transaction() as tx:
        assert compare_metadata(MigrationContext.configure(tx.connection), metadata) == []


def test_commits_are_durable_and_private(tmp_path):
    with open_store(tmp_path / "data") as store, store.transaction() as tx:
        pragmas = [
            tx.connection.scalar(sa.text(f"PRAGMA {name}")) for name in ("journal_mode", "synchronous")
        ]
    assert pragmas == ["wal", 2]
    assert store.path.parent.stat().st_mode & 0o077 == 0


def test_an_older_store_is_migrated_and_keeps_its_rows(tmp_path):
    with open_store(tmp_path / "data", MIGRATIONS[:1]) as old:
        run_sql(old.path, "INSERT INTO events VALUES (7, 'ask.created', '2027-01-01 00:00:00', '{}')")
    with open_store(tmp_path / "data") as store:
        assert store.read_now(events.latest_id) == 7
        assert run_sql(store.path, "SELECT count(*) FROM jobs") == [(0,)]


def test_several_first_uses_at_once_make_one_store(tmp_path):
    def use(_):
        with open_store(tmp_path / "data") as store:
            return store.read_now(events.latest_id)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(use, range(4))) == [0] * 4


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path: path.write_bytes(b"not a database" * 100), "damaged"),
        (lambda path: path.write_bytes(b""), "damaged.*empty"),
        (lambda path: path.write_bytes(path.read_bytes()[:10_000]), "damaged"),
        (scribble_on_a_page, "damaged"),
        (lambda path: run_sql(path, "DROP TABLE alembic_version"), "not Sayso's"),
        (
            lambda path: run_sql(path, "UPDATE alembic_version SET version_num = '9999'"),
            "newer Sayso.*upgrade",
        ),
    ],
)
def test_a_damaged_or_newer_database_is_refused_and_left_untouched(tree, harm, message):
    tree.add_job()
    tree.close()
    path = tree.app.store.path
    harm(path)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=message):
        open_store(path.parent)
    assert path.read_bytes() == before


def test_a_data_folder_that_cannot_be_made_is_explained(tmp_path):
    (tmp_path / "data").write_text("a file")
    with pytest.raises(StoreError, match="cannot keep data in"):
        open_store(tmp_path / "data")


async def test_a_commit_by_another_process_wakes_the_daemon(tree):
    await tree.start()
    tree.add_job(approval="manual")
    await until(lambda: tree.job().status == "proposed")
    # Not through `tree`, which would wake it directly. Its tick is 15 s.
    tree.app.store.write_now(tree.app.jobs.approve, "job", OPERATOR)
    await until(tree.runs, "the job to fire", seconds=10)
    assert tree.run().trigger == "schedule"
