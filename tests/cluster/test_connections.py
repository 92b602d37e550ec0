"""What lies between Sayso and PostgreSQL: poolers, managed services and distance."""

import asyncio
import signal
from contextlib import closing

import psycopg
import pytest

from gateway.delivery import state
from gateway.store import Store
from gateway.store.postgres.database import Postgres
from gateway.store.postgres.driver import Server
from gateway.util.clock import system_clock
from operator_api.app import MIGRATIONS
from scheduler.dispatch.cluster.connector import RetryingConnector
from tests.support.pgbouncer import pgbouncer
from tests.support.postgres import store_table
from tests.support.relay import Relay
from tests.support.worktree import Worktree

pytestmark = pytest.mark.cluster


async def test_a_server_a_worker_and_commands_work_through_pgbouncer(postgres, sayso, tmp_path):
    async with pgbouncer(postgres, "session") as pooled:
        tree = Worktree(tmp_path, store=store_table(pooled(postgres.empty_database())))
        processes = await asyncio.gather(sayso.serve("--no-runs"), sayso.worker())
        tree.add_job(command="sayso ask --approval 'Ship?'")
        await sayso.ok("asks", "approve", (await tree.pending_ask()).id)
        await tree.run_is("verified")
        for each in processes:
            result = await each.signal(signal.SIGTERM)
            assert result.status == 0 and "Traceback" not in result.err and "cannot be used" not in result.err
        await tree.finish()


async def test_every_kind_of_connection_has_our_limits_behind_pgbouncer(postgres):
    query = "SELECT current_setting('lock_timeout') AS waits"
    async with pgbouncer(postgres, "session") as pooled:
        server = Server(pooled(postgres.url("postgres")), 7)
        engine, connector = server.create_engine(), RetryingConnector(server)
        with engine.connect() as connection:
            assert connection.exec_driver_sql(query).scalar() == "37s"
        engine.dispose()
        async with await server.session() as session:
            assert await (await session.execute(query)).fetchone() == ("37s",)
        await connector.open_async()
        assert await connector.execute_query_one_async(query) == {"waits": "37s"}
        await connector.close_async()


async def test_transaction_mode_is_refused_and_its_sessions_are_left_as_they_were(postgres, cli, tmp_path):
    async with pgbouncer(postgres, "transaction") as pooled:
        url = pooled(postgres.migrated_database())
        (tmp_path / "sayso.toml").write_text(store_table(url))
        assert "set pool_mode = session" in (await asyncio.to_thread(cli, "jobs", "list", expect=2)).err
        with psycopg.connect(url) as connection:
            assert connection.execute("SHOW lock_timeout").fetchone() == ("0",)


def test_options_in_the_url_count_and_those_of_the_environment_do_not(postgres, monkeypatch):
    monkeypatch.setenv("PGOPTIONS", "-c work_mem=5MB")
    for suffix, expected in (("", "4MB"), ("?options=-c%20work_mem%3D6MB", "6MB")):
        with psycopg.connect(Server(postgres.url("postgres") + suffix, 10).conninfo) as connection:
            assert connection.execute("SHOW work_mem").fetchone() == (expected,)


def test_fsync_may_be_off_only_where_the_service_keeps_commits_itself(postgres):
    url = postgres.migrated_database()  # This server has it off.
    with closing(Postgres(url, 10, MIGRATIONS)) as plain:
        assert plain.safeguards_off() == ["fsync"]
    url += "?options=-c%20neon.timeline_id%3D4f2a"
    with closing(Postgres(url, 10, MIGRATIONS)) as neon:
        assert neon.safeguards_off() == []
    url += "%20-c%20synchronous_commit%3Doff"
    with closing(Postgres(url, 10, MIGRATIONS)) as hasty:
        assert hasty.safeguards_off() == ["synchronous_commit"]


async def test_a_write_adds_two_round_trips_to_its_own(postgres):
    async with Relay(postgres.port) as relay:
        url = relay.in_front_of(postgres.migrated_database())
        with closing(Store(await asyncio.to_thread(Postgres, url, 10, MIGRATIONS), system_clock)) as store:
            await store.write(state.remember, "c", "n", 1)
            relay.round_trips = relay.under_the_lock = 0
            await store.write(state.remember, "c", "n", 2)  # one statement
            assert (relay.round_trips, relay.under_the_lock) == (3, 3)


def test_reading_keeps_prepared_statements(tree):
    for _ in range(10):
        tree.read(state.recall, "c", "n")
    prepared = tree.read(lambda tx: tx.connection.exec_driver_sql("TABLE pg_prepared_statements").all())
    assert any("channel_state" in each.statement for each in prepared)


async def test_connections_that_were_cut_while_idle_fail_nothing(tree):
    store = tree.app.store
    for use in (
        lambda: store.write(state.remember, "c", "n", 1),
        lambda: store.read(state.recall, "c", "n"),
        lambda: asyncio.to_thread(tree.app.cluster.locks.is_held, "any"),
        lambda: asyncio.to_thread(store.database.size),
    ):
        with psycopg.connect(store.database.server.conninfo) as other:
            cut = other.execute(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
                "WHERE datname = current_database() AND backend_type ~ 'client' AND pid <> pg_backend_pid()"
            )
            assert cut.fetchall()
        await use()


async def test_a_topic_may_hold_any_text(tree):
    topic = "it's-100%s-\\:name-é"
    listening = asyncio.create_task(tree.app.store.database.watch((heard := asyncio.Queue()).put_nowait))
    await heard.get()
    await tree.app.store.write(lambda tx: tx.topics.add(topic))
    assert await heard.get() == [topic]
    listening.cancel()
