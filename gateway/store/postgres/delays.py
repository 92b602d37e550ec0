"""Noticing a database that keeps us waiting. Neither a frozen server nor a full pool gives an error."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from gateway.store.postgres.failures import SMALL_POOL
from gateway.store.store import note_recovery, note_trouble

log = logging.getLogger(__name__)

_LONG_SECONDS = 3


class Delays:
    def __init__(self, database: str) -> None:
        self.complaint = (
            f"the database {database} is slow to answer, and Sayso is waiting. Behind PgBouncer, the pool is "
            f"probably too small: {SMALL_POOL}. Otherwise, check PostgreSQL and the network"
        )
        self._timers: set[threading.Timer] = set()

    @property
    def is_waiting_long(self) -> bool:
        return any(timer.finished.is_set() for timer in self._timers.copy())

    @contextmanager
    def noticed(self) -> Iterator[None]:
        """Around what should take a moment, on a thread or on the event loop."""
        timer = threading.Timer(_LONG_SECONDS, self._complain)
        timer.daemon = True
        self._timers.add(timer)
        timer.start()
        try:
            yield
        finally:
            was_long = timer.finished.is_set()
            self._timers.remove(timer)
            timer.cancel()
        if was_long and not self.is_waiting_long:
            note_recovery()

    def _complain(self) -> None:
        note_trouble()
        if not self.is_waiting_long:
            log.warning("%s", self.complaint)
