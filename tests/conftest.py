import gc
import json
import os
import shutil
import signal
import sys

import pytest
import trustme
from hypothesis import settings

from connectors import installed_channels
from gateway.store.sqlite import driver
from gateway.store.sqlite.database import Sqlite
from operator_api.app import MIGRATIONS
from operator_api.cli.main import run as run_sayso
from tests.fakes.model import FakeModel
from tests.fakes.slack import FakeSlack
from tests.fakes.telegram import FakeTelegram
from tests.fakes.webhook import FakeEndpoint
from tests.support import mail
from tests.support.commands import Commands, Result
from tests.support.postgres import PostgresServer, store_table
from tests.support.worktree import ANA, BEN, ManualClock, Worktree

# A shell starts a background job with Ctrl-C ignored, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
gc.set_threshold(100_000)  # as the command does
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="Keep each worktree's data in PostgreSQL.")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--postgres"):
        with_a_store = (item for item in items if "_store_table" in item.fixturenames)
        items[:] = [item for item in with_a_store if not item.get_closest_marker("one_machine")]


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    for name in os.environ:
        if name.startswith("SAYSO_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    search_path = list(sys.path)
    yield
    if sys.path != search_path:  # The test has installed a connector.
        installed_channels.cache_clear()


@pytest.fixture(scope="session", autouse=True)
def _statements_compiled_once():
    """A daemon compiles each statement once. With an engine for each test, that was a tenth of their time."""
    create_engine, compiled, dialects = driver.create_engine, {}, {}

    def sharing(creator):
        engine = create_engine(creator)
        engine.dialect = dialects.setdefault("sqlite", engine.dialect)
        engine.update_execution_options(compiled_cache=compiled)
        return engine

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(driver, "create_engine", sharing)
        yield


@pytest.fixture(scope="session")
def _one_authority(tmp_path_factory):
    file = tmp_path_factory.mktemp("tls") / "authority.pem"
    trustme.CA().cert_pem.write_to_path(file)
    return file


@pytest.fixture
def _quick_tls(_one_authority, monkeypatch):
    """Loading the system's certificates is slow, and a worktree needs none of them."""
    monkeypatch.setenv("SSL_CERT_FILE", str(_one_authority))


@pytest.fixture(scope="session")
def _empty_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store") / "data"
    Sqlite(folder, MIGRATIONS).close()
    return folder


@pytest.fixture(scope="session")
def postgres():
    with PostgresServer(durable=False) as server:
        yield server


@pytest.fixture
def _store_table(request, tmp_path, _quick_tls):
    """Copying a store is much quicker than migrating a new one."""
    if request.config.getoption("--postgres") or request.node.get_closest_marker("cluster"):
        with request.getfixturevalue("postgres").temporary_database() as url:
            yield store_table(url)
    else:
        shutil.copytree(request.getfixturevalue("_empty_store"), tmp_path / ".sayso")
        yield ""


@pytest.fixture
async def tree(tmp_path, _store_table):
    """A worktree whose clock moves only when told."""
    worktree = Worktree(tmp_path, ManualClock(), _store_table)
    yield worktree
    await worktree.finish()


@pytest.fixture
async def real_tree(tmp_path, _store_table):
    """A worktree on the system's clock, to share with other processes."""
    worktree = Worktree(tmp_path, store=_store_table)
    yield worktree
    await worktree.finish()


@pytest.fixture
async def sayso(tmp_path, tmp_path_factory):
    commands = Commands(tmp_path, tmp_path_factory.mktemp("logs"))
    yield commands
    await commands.stop_all()


@pytest.fixture
async def telegram():
    async with FakeTelegram(chats=[ANA, BEN]) as fake:
        yield fake


@pytest.fixture
async def model():
    async with FakeModel() as fake:
        yield fake


@pytest.fixture
async def slack():
    async with FakeSlack() as fake:
        yield fake


@pytest.fixture
async def endpoint():
    async with FakeEndpoint() as fake:
        yield fake


@pytest.fixture(scope="session")
def pymap_client():
    with mail.pymap() as client:
        yield client


@pytest.fixture
async def post(pymap_client):
    servers = mail.Post(pymap_client)
    await servers.start()
    yield servers
    servers.close()


@pytest.fixture
def cli(capsys):
    """The command line, in this process."""

    def run(*arguments, expect=0, parse=True):
        with pytest.raises(SystemExit) as stopped:
            run_sayso(list(arguments))
        result = Result(stopped.value.code, *capsys.readouterr())
        assert result.status == expect, result
        return json.loads(result.out) if parse and "--json" in arguments and not expect else result

    return run
