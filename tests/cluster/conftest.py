import pytest

from tests.support.postgres import PostgresServer, store_table
from tests.support.worktree import Worktree

WORKER_TIMEOUT = 4


@pytest.fixture
def own_postgres():
    """One that the test may stop."""
    with PostgresServer(durable=True) as server:
        yield server


@pytest.fixture
async def cluster(tmp_path, own_postgres, sayso):
    """A worktree on that server, for `sayso serve` and `sayso worker` processes."""
    tree = Worktree(tmp_path, store=store_table(own_postgres.empty_database(), WORKER_TIMEOUT))
    yield tree
    await sayso.stop_all()
    await tree.finish()
