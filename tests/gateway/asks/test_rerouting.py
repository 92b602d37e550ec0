"""A change of config reaches many open asks in several commits."""

import pytest

from gateway.asks import rerouting
from gateway.store.tables import deliveries
from tests.support.waiting import until
from tests.support.worktree import ONLY_ANA, telegram_table

BOTH = ONLY_ANA.replace('["ana"]', '["ana", "ben"]')
ASKS = 5


def sent_to_ben(tree):
    return [each.ask_id for each in tree.read(lambda tx: tx.find_all(deliveries, person="ben"))]


@pytest.fixture
def open_asks(tree, telegram, monkeypatch):
    monkeypatch.setattr(rerouting, "_AT_ONCE", 2)
    tree.configure(telegram_table(telegram), ONLY_ANA)
    return [tree.open_ask(f"Deploy {number}?").id for number in range(ASKS)]


def change_and_crash(tree, *tables):
    old = tree.app.config.directory
    tree.configure(*tables)
    tree.write(rerouting.follow_change, old, tree.app.config.directory)


async def test_a_reload_reaches_them_all(tree, open_asks):
    await tree.start()
    tree.config_path.write_text(tree.config_path.read_text().replace(ONLY_ANA, BOTH))
    await until(lambda: sent_to_ben(tree) == open_asks)


async def test_the_next_start_finishes_what_a_crash_cut_short(tree, telegram, open_asks):
    change_and_crash(tree, telegram_table(telegram), BOTH)
    assert sent_to_ben(tree) == open_asks[:2]
    await tree.start()
    await until(lambda: not tree.read(rerouting.is_unfinished))
    assert sent_to_ben(tree) == open_asks


async def test_a_further_change_does_not_drop_the_rest(tree, telegram, open_asks):
    change_and_crash(tree, telegram_table(telegram), BOTH)
    change_and_crash(tree, telegram_table(telegram), BOTH, "[policies.other]")
    while tree.read(rerouting.is_unfinished):
        tree.write(rerouting.go_on, tree.app.config.directory)
    assert sent_to_ben(tree) == open_asks
