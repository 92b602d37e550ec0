"""Following the record of events."""

import asyncio
from contextlib import aclosing

import pytest

from gateway.store import events
from gateway.util.fields import View


class Note(View):
    text: str


def record(tree, *sizes):
    tree.app.store.on_event.clear()  # They know only real events.

    def insert(tx, size):
        return events.record(tx, "note", Note(text="x" * size)).id

    return tree.write(lambda tx: [insert(tx, size) for size in sizes])


async def batches_after(tree, start, count):
    found = []
    async with asyncio.timeout(10), aclosing(events.follow(tree.app.store, start)) as batches:
        while sum(map(len, found)) < count:
            found.append([each.id for each in await anext(batches)])
    return found


@pytest.mark.parametrize(
    ("sizes", "counts"),
    [([190_000] * 3, [1, 1, 1]), ([10, 70_000, 70_000, 10, 2_000_000, 10], [3, 2, 1]), ([10] * 30, [30])],
)
async def test_a_follower_gets_every_event_and_holds_few_bytes(tree, sizes, counts):
    start, recorded = tree.read(events.latest_id), record(tree, *sizes)
    batches = await batches_after(tree, start, len(sizes))
    assert [len(each) for each in batches] == counts
    assert [id for each in batches for id in each] == recorded
