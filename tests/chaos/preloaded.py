"""What `sayso serve` runs. The fork server imports it once, which spares each restart seconds of imports."""

import asyncio
import gc
import os
from importlib import import_module

from operator_api.app import App, read_config
from operator_api.service import daemon, logs
from scheduler.models import DEFAULT_QUEUE
from tests.chaos.clock import SharedClock

_TICK = 0.5
_IMPORTED_LATE = (
    *(f"connectors.{name}.connector" for name in ("telegram", "slack", "email", "webhooks")),
    "scheduler.runners.agent",
    "pydantic_ai.models.openai",
    "pydantic_ai.providers.ollama",
    "openai.resources.chat",
)

gc.set_threshold(100_000)  # as the command does
for module in _IMPORTED_LATE:
    import_module(module)
gc.freeze()


def serve(config_path, clock_path, log):
    for stream in (1, 2):
        os.dup2(log.fileno(), stream)
    app = App(read_config(config_path), SharedClock(clock_path))
    logs.start_logging(app.config.secrets, quiet=False, as_json=False)
    asyncio.run(daemon.serve(app, _TICK, [DEFAULT_QUEUE]))
