import asyncio
import json
import signal
import sys
import threading
from contextlib import closing, suppress

import aiohttp
import psycopg
import pytest
from procrastinate import PsycopgConnector

from gateway.delivery import state
from gateway.model.people import OPERATOR
from gateway.store import Store, events
from gateway.store.postgres.database import Postgres
from gateway.store.postgres.driver import Server
from gateway.util.clock import system_clock
from gateway.util.errors import Invalid, NotFound, StoreError
from operator_api.app import MIGRATIONS, App
from scheduler.dispatch.cluster.connector import RetryingConnector
from tests.support.postgres import PASSWORD, store_table
from tests.support.waiting import until

pytestmark = pytest.mark.cluster


async def test_processes_that_start_together_migrate_once(postgres, sayso, tmp_path):
    (tmp_path / "sayso.toml").write_text(store_table(postgres.empty_database()))
    add = ("--cron", "@daily", "--command", "true")
    await asyncio.gather(*(sayso.ok("jobs", "add", f"job-{n}", *add) for n in range(4)))
    assert len(json.loads(await sayso.ok("jobs", "list", "--json"))) == 4
    assert not (tmp_path / ".sayso" / "sayso.db").exists()


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("UPDATE alembic_version SET version_num = '9999'", "newer Sayso"),
        ("DROP TABLE asks CASCADE", "another program's"),
    ],
)
def test_a_newer_or_foreign_database_is_refused(postgres, statement, message):
    url = postgres.migrated_database()
    with psycopg.connect(url) as connection:
        connection.execute(statement)
    with pytest.raises(StoreError, match=message):
        Postgres(url, 10, MIGRATIONS)


@pytest.mark.parametrize(
    ("change", "status", "message"),
    [
        (lambda url: url.replace(PASSWORD, f"{PASSWORD}-not"), 1, "password authentication failed"),
        (lambda url: f"{url}_absent", 1, "does not exist"),
        (lambda url: f"{url}?nonsense", 2, "store.url cannot be read"),
        (lambda url: f"{url}?pgbouncer=true", 2, "parameter `pgbouncer`"),
        (lambda url: url.replace(PASSWORD, f"a/b?{PASSWORD}=c"), 2, "store.url cannot be read"),
        (lambda url: f"{url}?password=a&{PASSWORD}=c", 2, "store.url cannot be read"),
        (lambda url: url.replace("postgresql", "mysql"), 2, "postgresql://USER"),
    ],
)
def test_a_wrong_url_is_explained_without_its_password(postgres, cli, tmp_path, change, status, message):
    (tmp_path / "sayso.toml").write_text(store_table(change(postgres.url("postgres"))))
    refusal = cli("jobs", "list", expect=status).err
    assert message in refusal
    assert PASSWORD not in refusal


@pytest.mark.parametrize("scheme", ["postgres", " PostgreSQL", "postgresql+psycopg"])
def test_the_usual_spellings_of_the_url_work(postgres, cli, tmp_path, scheme):
    (tmp_path / "sayso.toml").write_text(
        store_table(postgres.migrated_database().replace("postgresql", scheme))
    )
    assert cli("jobs", "list", "--json") == []


async def test_a_run_does_not_inherit_the_password(real_tree, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    await real_tree.start()
    real_tree.add_job(command='echo "[$PGPASSWORD]"')
    assert (await real_tree.run_is("verified")).output == "[]\n"


def test_values_that_postgresql_cannot_hold_are_no_internal_error(tree):
    with pytest.raises(NotFound):
        tree.read(tree.app.asks.get, "ask_\0")
    incompressible = "".join(chr(0x4E00 + n * 7919 % 20000) for n in range(5000))
    with pytest.raises(Invalid, match="cannot hold a value"):
        tree.write(state.remember, "test", incompressible, True)


async def test_an_event_is_never_visible_before_an_earlier_one(tree):
    first, second = tree.open_ask(), tree.open_ask()
    seen = tree.read(events.latest_id)
    written, may_commit = threading.Event(), threading.Event()

    def slowly(tx):
        tree.app.asks.cancel(tx, first.id, OPERATOR)
        written.set()
        may_commit.wait(30)

    def is_waiting_its_turn(tx):
        return tx.connection.exec_driver_sql("SELECT 1 FROM pg_locks WHERE NOT granted").first()

    with App(tree.app.config, tree.clock) as elsewhere:
        slow = asyncio.create_task(tree.app.store.write(slowly))
        await until(written.is_set)
        quick = asyncio.create_task(elsewhere.store.write(elsewhere.asks.cancel, second.id, OPERATOR))
        await until(lambda: quick.done() or tree.read(is_waiting_its_turn))
        assert tree.read(events.after, seen) == []
        may_commit.set()
        await asyncio.gather(slow, quick)
    assert [event.data["id"] for event in tree.read(events.after, seen)] == [first.id, second.id]


@pytest.mark.parametrize("arrives", [True, False])
async def test_a_commit_whose_connection_breaks_is_reported_as_it_turned_out(postgres, arrives):
    armed = asyncio.Event()

    async def relay(client, to_client):
        server, to_server = await asyncio.open_connection("127.0.0.1", postgres.port)

        async def answers():
            while data := await server.read(65536):
                to_client.write(data)

        answering = asyncio.create_task(answers())
        while data := await client.read(65536):
            if armed.is_set() and b"COMMIT\0" in data:
                armed.clear()
                to_server.write(data if arrives else b"")
                break
            to_server.write(data)
        answering.cancel()
        to_client.close()
        to_server.close()

    async with await asyncio.start_server(relay, "127.0.0.1", 0) as proxy:
        port = proxy.sockets[0].getsockname()[1]
        url = postgres.migrated_database().replace(f":{postgres.port}/", f":{port}/")
        with closing(Store(await asyncio.to_thread(Postgres, url, 10, MIGRATIONS), system_clock)) as store:
            armed.set()
            (outcome,) = await asyncio.gather(
                store.write(state.remember, "c", "n", 1), return_exceptions=True
            )
            assert not armed.is_set()
            assert isinstance(outcome, StoreError) != arrives
            assert await store.read(state.recall, "c", "n") == (1 if arrives else None)


async def test_in_an_outage_the_api_says_503_and_a_step_that_ends_meanwhile_counts(
    cluster, own_postgres, sayso
):
    ask = cluster.open_ask()
    headers = {"Authorization": f"Bearer {cluster.token('admin', 'ana')}"}
    step = "touch begun; until [ -e go ]; do sleep 0.05; done; echo once >> effects"
    cluster.add_job(command=f"sayso step slow -- sh -c '{step}'")
    server = await sayso.serve()

    async def approve():
        url = f"{server.url}/v1/asks/{ask.id}/answer"
        async with aiohttp.request("POST", url, json={"decision": "approve"}, headers=headers) as response:
            return response.status, await response.text()

    await until((cluster.path / "begun").exists)
    own_postgres.stop()
    (cluster.path / "go").touch()
    status, problem = await approve()
    assert (status, "cannot be used" in problem) == (503, True)
    await until(lambda: cluster.lines("effects"))
    own_postgres.start()

    assert cluster.ask(ask).status == "pending"
    assert (await approve())[0] == 200
    assert (await cluster.run_is("verified")).attempts == 1
    assert cluster.lines("effects") == ["once"]
    assert not any(word in server.err for word in ("Traceback", PASSWORD))


def test_the_inbox_of_a_cluster_needs_a_fixed_port(tree, cli):
    assert "give it a port" in cli("inbox", "ana", expect=1).err


def test_backup_points_to_pg_dump(tree, cli):
    assert "pg_dump" in cli("backup", "copy.db", expect=1).err


async def test_sqlite_imports_nothing_of_postgresql(sayso):
    script = (
        "import sys; from operator_api.app import App, read_config; import operator_api.service.daemon;"
        "App(read_config(None)); print([name for name in sys.modules if name[:7] in ('psycopg', 'procras')])"
    )
    assert await sayso.ok("-c", script, program=sys.executable) == "[]\n"


def test_a_reader_may_take_its_time(tree):
    """As `sayso audit export | less` does. Only a writer holds a lock that others wait for."""

    def patience(tx):
        return tx.connection.exec_driver_sql("SHOW idle_in_transaction_session_timeout").scalar()

    assert (tree.read(patience), tree.write(patience)) == ("0", "10s")


async def test_a_cancellation_that_the_pool_loses_still_counts(monkeypatch):
    async def losing_it(self, query):
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()

    monkeypatch.setattr(PsycopgConnector, "execute_query_async", losing_it)
    asking = asyncio.create_task(RetryingConnector(Server("", 10)).execute_query_async("SELECT 1"))
    await asyncio.sleep(0)
    asking.cancel()
    await asyncio.wait([asking])
    assert asking.cancelled()


async def test_a_worker_that_is_stopped_during_an_outage_leaves_quietly(cluster, own_postgres, sayso):
    worker = await sayso.worker()
    cluster.add_job(schedule={"cron": "@yearly"})
    cluster.operate("run_now")
    await cluster.run_is("verified")
    own_postgres.stop()
    await worker.says("cannot be used")
    result = await worker.signal(signal.SIGTERM)
    assert result.status == 0 and "Traceback" not in result.err
