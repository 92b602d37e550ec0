"""The seconds of a lease that count as work, and its timeout. Waiting in place and replaying do not count."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Stopwatch:
    def __init__(
        self, limit: float, worked: float, *, replaying: bool, clock: Callable[[], float] = time.monotonic
    ) -> None:
        """`worked` is what earlier leases have used of the `limit`. A limit of 0 is none."""
        self.is_replaying = replaying
        self._limit, self._worked, self._clock = limit, worked, clock
        self._counted = 0.0
        self._since: float | None = None
        self._replayed: set[str] = set()
        self._timer: asyncio.Timeout | None = None

    @property
    def seconds(self) -> float:
        return self._counted + (0 if self._since is None else self._clock() - self._since)

    @property
    def is_running(self) -> bool:
        return self._since is not None

    @property
    def left(self) -> float | None:
        """What is replayed once fitted in the limit, so it may take that long to get to its next step."""
        if not (self._limit and self.is_running):
            return None
        return self._limit - self.seconds - (0 if self.is_replaying else self._worked)

    @contextmanager
    def driving(self, timer: asyncio.Timeout) -> Iterator[None]:
        self._timer = timer
        self._set_timer()
        try:
            yield
        finally:
            self._timer = None

    def start(self) -> None:
        self._counted, self._since = self.seconds, self._clock()
        self._set_timer()

    def stop(self) -> None:
        self._counted, self._since = self.seconds, None
        self._set_timer()

    def note_replay(self, what: str) -> None:
        """All until now was a replay. Each step or ask shows that only once, or a loop would never end."""
        if self.is_replaying and what not in self._replayed:
            self._replayed.add(what)
            self._counted, self._since = 0, self._clock()
            self._set_timer()

    def end_replay(self) -> None:
        self.is_replaying = False
        self._set_timer()

    def _set_timer(self) -> None:
        if self._timer and not self._timer.expired():
            left = self.left
            self._timer.reschedule(None if left is None else asyncio.get_running_loop().time() + left)
