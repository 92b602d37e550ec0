"""A database that is up, and still of no use."""

import asyncio
import json
import signal

import aiohttp
import psycopg
import pytest

from gateway.delivery import state
from gateway.store.postgres.failures import SharedSession
from gateway.util.errors import StoreError
from tests.support.pgbouncer import change_setting, pgbouncer
from tests.support.postgres import PASSWORD, store_table
from tests.support.worktree import Worktree

pytestmark = pytest.mark.cluster


async def health(url):
    async with aiohttp.request("GET", f"{url}/healthz", timeout=aiohttp.ClientTimeout(10)) as response:
        return response.status


async def until_healthy(url):
    async with asyncio.timeout(20):
        while await health(url) != 200:
            continue


async def examined(cli, tmp_path, url, expect=1):
    (tmp_path / "sayso.toml").write_text(store_table(url))
    findings = json.loads((await asyncio.to_thread(cli, "doctor", "--json", expect=expect, parse=False)).out)
    return {each["check"]: f"{each['status']}: {each['detail']}. {each['remedy']}" for each in findings}


@pytest.mark.parametrize("through_pgbouncer", [False, True])
async def test_a_server_and_a_worker_outlast_a_read_only_spell(postgres, sayso, tmp_path, through_pgbouncer):
    url = postgres.migrated_database()
    name = url.rpartition("/")[2]
    async with pgbouncer(postgres, "session") as pooled:
        tree = Worktree(tmp_path, store=store_table(pooled(url) if through_pgbouncer else url, 4))
        server, worker = await asyncio.gather(sayso.serve("--no-runs"), sayso.worker())
        with psycopg.connect(postgres.url("postgres"), autocommit=True) as admin:
            admin.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
            admin.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [name])
            await worker.says("read-only")
            assert await health(server.url) == 503
            assert tree.asks() == []  # Reading goes on, and leaves a read-only session in the pool.
            doctor = await sayso.run("doctor", COLUMNS="999")
            assert doctor.status == 1 and "read-only" in doctor.out and "sayso restore" not in doctor.out
            admin.execute(f"ALTER DATABASE {name} RESET default_transaction_read_only")
        await until_healthy(server.url)
        for each in (server, worker):
            await each.says("the database answers again")
        await tree.app.store.write_with_retry(lambda tx: None)  # PgBouncer may have kept a few such sessions.
        tree.add_job()
        await tree.run_is("verified")
        for result in await asyncio.gather(*(each.signal(signal.SIGTERM) for each in (server, worker))):
            assert result.status == 0 and "Traceback" not in result.err
        await tree.finish()


async def test_healthz_gives_up_on_a_frozen_database_and_a_write_waits(tree, postgres, caplog):
    await tree.start()
    with postgres.frozen():
        writing = asyncio.create_task(tree.app.store.write(state.remember, "c", "n", 1))
        assert await health(tree.url) == 503
        assert not writing.done()
    assert f"/healthz fails: the database postgresql://127.0.0.1:{postgres.port}/" in caplog.text
    await writing
    await until_healthy(tree.url)


async def test_a_pool_that_is_too_small_is_named(postgres, sayso, tmp_path):
    async with pgbouncer(postgres, "session", pool_size=2) as pooled:
        (tmp_path / "sayso.toml").write_text(store_table(url := pooled(postgres.migrated_database())))
        worker = await sayso.start("worker")
        await worker.says("pool is probably too small")
        change_setting(url, "default_pool_size = 50")
        await worker.says("the database answers again")
        await worker.says("taking runs from")
        assert (await worker.signal(signal.SIGTERM)).status == 0


async def test_a_change_to_transaction_mode_is_noticed(postgres, tmp_path):
    async with pgbouncer(postgres, "session") as pooled:
        tree = Worktree(tmp_path, store=store_table(url := pooled(postgres.migrated_database())))
        change_setting(url, "pool_mode = 'transaction'")
        with psycopg.connect(postgres.url("postgres")) as admin:
            cut = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s"
            admin.execute(cut, [url.rpartition("/")[2]])
        with pytest.raises(StoreError, match="set pool_mode = session"):
            tree.asks()
        with pytest.raises(SharedSession):  # or it would take locks that keep nobody out
            await tree.app.store.database.server.session()
        change_setting(url, "pool_mode = 'session'")
        assert tree.asks() == []
        with pytest.raises(StoreError, match="set pool_mode = session"):  # as when it meets another's
            tree.read(lambda tx: tx.connection.exec_driver_sql("PREPARE a AS SELECT; PREPARE a AS SELECT"))
        await tree.finish()


async def test_doctor_names_every_unsafe_setting_and_goes_on(postgres, cli, tmp_path):
    url = postgres.migrated_database() + "?options=-c%20synchronous_commit%3Doff"
    found = await examined(cli, tmp_path, url)
    assert found["store"].startswith("failed") and "fsync and synchronous_commit off" in found["store"]
    assert "daemon" in found


async def test_doctor_tells_a_missing_privilege_from_an_outage(postgres, cli, tmp_path):
    with psycopg.connect(url := postgres.empty_database()) as admin:
        admin.execute(f"CREATE ROLE guest LOGIN PASSWORD '{PASSWORD}'")
        admin.execute("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    found = (await examined(cli, tmp_path, url.replace("sayso:", "guest:")))["store"]
    assert "GRANT" in found and "is up" not in found and "sayso restore" not in found


async def test_doctor_asks_for_utf8_only_where_the_encoding_is_in_the_way(postgres, cli, tmp_path):
    latin, any_bytes = (
        postgres.empty_database(options=f"LOCALE 'C' ENCODING {each}") for each in ("LATIN1", "SQL_ASCII")
    )
    assert (
        "in LATIN1, which lacks some characters. Sayso needs UTF8"
        in ((await examined(cli, tmp_path, latin))["store"])
    )
    found = await examined(cli, tmp_path, any_bytes)
    assert "UTF8" not in found["store"] and "daemon" in found
