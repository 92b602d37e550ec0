import asyncio
import logging

import pytest

from operator_api.service import reloading


@pytest.fixture(autouse=True)
def _quick_reloads(monkeypatch):
    monkeypatch.setattr(reloading, "LOOK_SECONDS", 0.02)


@pytest.fixture(autouse=True)
def _logging_as_it_was():
    """Some commands set logging up for their whole process, which here is the tests'."""
    names = ("", "gateway", "connectors", "scheduler", "operator_api", "aiohttp.server", "telegram")
    before = {logger: (logger.level, logger.handlers[:]) for logger in map(logging.getLogger, names)}
    yield
    logging.captureWarnings(False)
    for logger, (level, handlers) in before.items():
        logger.setLevel(level)
        logger.handlers = handlers


@pytest.fixture
def command(cli):
    """For a command with an event loop of its own, while the fakes go on in this one."""
    return lambda *arguments, **options: asyncio.to_thread(cli, *arguments, **options)
