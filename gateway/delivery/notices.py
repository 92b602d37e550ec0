"""Telling those who have asked to hear of an event. Queued with the event, and nothing waits for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from gateway.delivery import outbox
from gateway.people import Destination
from gateway.store import Row, Tx


@dataclass(frozen=True)
class Subscription:
    patterns: tuple[str, ...]
    to: Destination
    jobs: frozenset[str] | None = None


class Notifier:
    def __init__(self, subscriptions: Sequence[Subscription], job_of: Callable[[Row], str | None]) -> None:
        self._subscriptions = subscriptions
        self._job_of = job_of

    def __call__(self, tx: Tx, event: Row) -> None:
        if event.type == "delivery.failed" and event.data["purpose"] == "notice":
            return  # Or a dead address would be told, for ever, that it cannot be told.
        wanted = {
            (each.to.channel, each.to.address): each.to
            for each in self._subscriptions
            if any(fnmatchcase(event.type, pattern) for pattern in each.patterns)
            and (each.jobs is None or self._job_of(event) in each.jobs)
        }
        for destination in wanted.values():
            outbox.queue_notice(tx, event, destination)
