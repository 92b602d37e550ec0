"""One thread and one connection do all the writing, so no failure of one write may outlast it."""

import asyncio
import json
import sqlite3
from contextlib import closing

import pytest

from gateway.store.tables import asks, channel_state, decisions
from gateway.util.errors import Refusal, StoreError


def put(tx, value):
    tx.delete(channel_state)
    return tx.insert(channel_state, channel="test", name="it", value=value).value


def stored(tree):
    return tree.read(lambda tx: tx.find(channel_state, channel="test")).value


@pytest.mark.parametrize("fault", [SystemExit, asyncio.CancelledError, StopIteration])
async def test_no_exception_leaves_a_write_waiting(tree, fault):
    def fail(tx):
        put(tx, "undone")
        raise fault

    store = tree.app.store
    async with asyncio.timeout(5):
        await store.write(put, "first")
        with pytest.raises(RuntimeError, match=fault.__name__):
            await store.write(fail)
        assert stored(tree) == "first"
        await store.write(put, "second")
    assert stored(tree) == "second"


@pytest.mark.one_machine
async def test_a_commit_that_is_refused_gives_up_the_lock(tree):
    def break_a_rule_that_only_the_commit_checks(tx):
        tx.connection.exec_driver_sql("PRAGMA defer_foreign_keys=ON")
        tx.insert(decisions, ask_id="none", person="ana", channel="cli", decision="approve", at=tx.now)

    store = tree.app.store
    with pytest.raises(Exception, match="FOREIGN KEY"):
        await store.write(break_a_rule_that_only_the_commit_checks)
    with closing(sqlite3.connect(store.database.path, timeout=0)) as other:
        other.execute("BEGIN IMMEDIATE")
    await store.write(put, "next")
    assert stored(tree) == "next"


@pytest.mark.one_machine
async def test_a_full_disk_undoes_the_whole_write_and_is_got_over(tree):
    def allow(tx, pages):
        tx.connection.exec_driver_sql(f"PRAGMA max_page_count={pages}").close()

    def rename_and_fill(tx):
        tx.update(asks, asks.c.id == ask.id, title="New")
        put(tx, "x" * 1_000_000)

    store, ask = tree.app.store, tree.open_ask()
    await store.write(allow, 1)
    with pytest.raises(StoreError, match="full"):
        await store.write(rename_and_fill)
    assert await store.write(tree.app.asks.get, ask.id) == ask
    await store.write(allow, 100_000)
    await store.write(rename_and_fill)
    assert tree.ask(ask).title == "New"


@pytest.mark.parametrize(
    "text", ['{"\\ud83d": "\\ud83d"}', "[" * 300 + "]" * 300], ids=["half a key", "deep"]
)
async def test_any_json_that_can_be_read_can_be_stored(tree, text):
    await tree.app.store.write(put, json.loads(text))
    assert stored(tree) == json.loads(text)


async def test_a_callback_that_raises_after_a_commit_strands_nobody(tree, caplog):
    def fail(result):
        raise LookupError("a fault of ours")

    store, heard = tree.app.store, []
    changed = store.changes.next(channel_state.name)
    with (
        store.before_commit(channel_state.name, lambda tx: None, fail),
        store.before_commit(channel_state.name, lambda tx: "second", heard.append),
    ):
        async with asyncio.timeout(5):
            assert await asyncio.gather(store.write(put, 1), store.write(put, 2)) == [1, 2]
    assert (set(heard), changed.is_set()) == ({"second"}, True)
    assert "a fault of ours" in caplog.text


@pytest.mark.parametrize(("fault", "kept"), [(ValueError("no"), "first"), (Refusal("no"), "second")])
async def test_a_write_that_fails_alone_is_undone_unless_it_is_a_refusal(tree, fault, kept):
    def fail(tx):
        put(tx, "second")
        raise fault

    await tree.app.store.write(put, "first")
    with pytest.raises(type(fault)):
        await tree.app.store.write(fail)
    assert stored(tree) == kept
