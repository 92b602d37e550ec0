import pytest

from tests.support.worktree import ONLY_ANA, telegram_table


@pytest.fixture
async def running(tree, telegram):
    tree.configure(telegram_table(telegram), ONLY_ANA)
    await tree.start()
    return tree
