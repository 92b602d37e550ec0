"""What `sayso serve` and `sayso worker` run. The fork server imports it once, so a restart costs little."""

import asyncio
import gc
import os
import ssl
import tempfile
from functools import cache
from importlib import import_module
from pathlib import Path

from operator_api.app import App, read_config
from operator_api.service import daemon, logs
from scheduler.state.models import DEFAULT_QUEUE
from tests.chaos.clock import SharedClock
from tests.fakes.model import FakeModel, call
from tests.fakes.slack import FakeSlack
from tests.fakes.telegram import FakeTelegram
from tests.support.worktree import ANA, ONLY_ANA, Worktree, agent_table, telegram_table

_TICK = 2
_IMPORTED_LATE = (
    *(f"connectors.{name}.connector" for name in ("telegram", "slack", "email", "webhooks")),
    "operator_api.cluster",
    "scheduler.dispatch.cluster.dispatcher",
    "scheduler.runners.agent",
    "pydantic_ai.models.openai",
    "openai.resources.chat.completions",
)


def serve(config_path, clock_path, role, log):
    for stream in (1, 2):
        os.dup2(log.fileno(), stream)
    app = App(read_config(config_path), SharedClock(clock_path))
    logs.start_logging(app.config.secrets, quiet=False, as_json=False)
    queues = [DEFAULT_QUEUE]
    asyncio.run(daemon.work(app, queues) if role == "worker" else daemon.serve(app, _TICK, queues))


async def _rehearse(folder):
    """The libraries import and build much on first use. Nothing of this run is left open."""
    async with FakeModel() as model, FakeTelegram([ANA]) as telegram, FakeSlack() as slack:
        tree = Worktree(folder)
        tree.configure(agent_table(model), telegram_table(telegram), slack.table(), ONLY_ANA)
        model.will(call("run_command", command="true"), "Done.")
        await tree.start()
        tree.add_job(prompt="Rehearse.")
        await slack.message("Run this command?")
        telegram.press(ANA, await telegram.message("Run this command?"), "Approve")
        await tree.run_is("verified")
        await tree.finish()


gc.set_threshold(100_000)  # as the command does
# It reads many files to the same result, several times in each start.
ssl.create_default_context = cache(ssl.create_default_context)
for name in _IMPORTED_LATE:
    import_module(name)
with tempfile.TemporaryDirectory() as rehearsal:
    asyncio.run(_rehearse(Path(rehearsal)))
gc.freeze()
