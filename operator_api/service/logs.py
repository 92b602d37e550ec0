"""The daemon's log."""

import logging

from gateway.secrets import Secrets
from gateway.text import visible


class _SafeFormatter(logging.Formatter):
    def __init__(self, secrets: Secrets) -> None:
        super().__init__("%(asctime)s %(levelname)-7s %(message)s", "%Y-%m-%d %H:%M:%S")
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        return visible(self._secrets.redact(super().format(record)))


def start_logging(secrets: Secrets, *, quiet: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_SafeFormatter(secrets))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for ours in ("gateway", "connectors", "scheduler", "operator_api"):
        logging.getLogger(ours).setLevel(logging.WARNING if quiet else logging.INFO)
    # These print a traceback for a malformed request or reply, which we report in our own words.
    for noisy in ("aiohttp.server", "telegram"):
        logging.getLogger(noisy).setLevel(logging.CRITICAL + 1)
