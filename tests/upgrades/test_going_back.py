"""Before SQLite's file is migrated, a backup is left to go back to."""

import asyncio
import sqlite3
import stat
from contextlib import closing

import pytest

from gateway.store import migrating
from gateway.store.sqlite import driver
from gateway.store.sqlite.database import Sqlite
from gateway.util.errors import StoreError
from gateway.util.locks import file_lock
from operator_api.app import MIGRATIONS
from tests.upgrades.surroundings import STORES, load_into_sqlite, migrations_up_to

pytestmark = [pytest.mark.one_machine, pytest.mark.thorough]

KEPT = "sayso.db.before-upgrade"


@pytest.fixture
def data(tmp_path):
    load_into_sqlite(STORES / "0.1.0.sql", tmp_path)
    (tmp_path / ".sayso/jobs").mkdir()
    (tmp_path / ".sayso/jobs/report.md").write_text("Write the report.")
    return tmp_path / ".sayso"


def query(database, statement):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(statement).fetchall()


def content(database):
    with closing(sqlite3.connect(database)) as connection:
        return [line for line in connection.iterdump() if "sqlar" not in line]


def copies(data):
    return [each.name for each in data.glob(f"{KEPT}*")]


def test_the_backup_is_private_and_whole_with_what_was_only_in_the_log(data):
    with closing(sqlite3.connect(data / "sayso.db", isolation_level=None)) as unclosed:
        unclosed.execute("UPDATE asks SET title = 'Only in the log'")
        before = content(data / "sayso.db")
        Sqlite(data, MIGRATIONS).close()

    assert (copies(data), stat.S_IMODE((data / KEPT).stat().st_mode)) == ([KEPT], 0o600)
    assert content(data / KEPT) == before != content(data / "sayso.db")
    assert query(data / KEPT, "SELECT name, data FROM sqlar") == [("jobs/report.md", b"Write the report.")]


async def test_of_two_commands_one_upgrades_and_says_how_to_go_back(data, sayso):
    results = await asyncio.gather(*(sayso.run("jobs", "list", "--json") for _ in range(2)))

    assert [(each.status, each.out[0]) for each in results] == [(0, "[")] * 2
    assert "".join(each.err for each in results).count(f"sayso restore --force {data / KEPT}\n") == 1
    assert query(data / KEPT, "SELECT * FROM alembic_version") == [("0004",)]


def test_only_the_last_upgrades_backup_stays(data, tmp_path):
    Sqlite(data, migrations_up_to("0010", tmp_path / "earlier")).close()
    for leftover in ("new", "new-wal"):
        (data / f"{KEPT}.{leftover}").write_text("of an upgrade that was killed")

    Sqlite(data, MIGRATIONS).close()
    Sqlite(data, MIGRATIONS).close()

    assert (copies(data), query(data / KEPT, "SELECT * FROM alembic_version")) == ([KEPT], [("0010",)])


def test_a_new_store_has_none(tmp_path, caplog):
    Sqlite(tmp_path / "new", MIGRATIONS).close()
    assert (copies(tmp_path / "new"), caplog.messages) == ([], [])


def test_other_backups_leave_it_out_and_it_restores_from_where_it_lies(data, cli):
    jobs = cli("jobs", "list", "--json")
    assert cli("backup", "later.db", "--json")["files"] == 1
    cli("jobs", "remove", "approval")

    kept = (data / KEPT).read_bytes()

    said = cli("restore", "--force", str(data / KEPT))

    assert ("is dated" in said.out, "its latest event is from" in said.out) == (True, True)
    assert "To go back to an earlier Sayso" in said.err
    assert [each["name"] for each in cli("jobs", "list", "--json")] == [each["name"] for each in jobs]
    assert (data / "jobs/report.md").read_text() == "Write the report."
    assert not cli("restore", "--force", "later.db", "--json")["upgraded"]
    assert (data / KEPT).read_bytes() == kept


def test_nothing_is_upgraded_under_a_daemon_or_a_foreground_run(data, cli):
    before = content(data / "sayso.db")
    for lock, command in {"daemon.lock": ("serve",), "run_1.lock": ("jobs", "list")}.items():
        with file_lock(data / lock):
            assert "an earlier Sayso is still running" in cli(*command, expect=1).err
    assert (content(data / "sayso.db"), copies(data)) == (before, [])


@pytest.mark.parametrize("full", [f"{KEPT}.new", "sayso.db"])
def test_a_full_disk_is_refused_and_changes_nothing(full, data, cli, monkeypatch):
    (data / KEPT).write_text("of the upgrade before")
    before, connect = content(data / "sayso.db"), driver.connect

    def without_room(path, mode):
        connection = connect(path, mode)
        if path.name == full:
            connection.execute("PRAGMA max_page_count=1")  # or as many as it has
        return connection

    with monkeypatch.context() as patch:
        patch.setattr(driver, "connect", without_room)
        refusal = cli("jobs", "list", expect=1).err

    assert all(words in refusal for words in ("upgrad", "disk is full", "free space for three times"))
    assert (content(data / "sayso.db"), copies(data)) == (before, [KEPT])
    assert (data / KEPT).read_text() == "of the upgrade before"
    assert cli("jobs", "list", "--json")


def test_nobody_writes_between_the_backup_and_the_migration(data, monkeypatch):
    def write_first(connection, folders):
        with closing(sqlite3.connect(data / "sayso.db", timeout=0)) as other:
            other.execute("UPDATE asks SET title = 'Lost'")

    monkeypatch.setattr(migrating, "migrate", write_first)
    with pytest.raises(StoreError, match="database is locked"):
        Sqlite(data, MIGRATIONS)
