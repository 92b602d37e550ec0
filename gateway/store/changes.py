"""Waking whoever waits for the store to change.

A topic is a table, a timer column that has been given a time, an event's type, or the id of its subject.
"""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from weakref import WeakValueDictionary

_ANYTHING = ""


class Changes:
    def __init__(self) -> None:
        self._awaited: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()

    def next(self, topic: str = _ANYTHING) -> asyncio.Event:
        """Take this before reading, and a commit during the read cannot be missed."""
        return self._awaited.setdefault(topic, asyncio.Event())

    def announce(self, topics: Collection[str] | None = None) -> None:
        """None wakes everyone."""
        for topic in list(self._awaited) if topics is None else (_ANYTHING, *topics):
            if event := self._awaited.pop(topic, None):
                event.set()


async def wait_for(event: asyncio.Event, seconds: float | None) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
