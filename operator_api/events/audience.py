"""Who may learn of an event."""

from collections.abc import Sequence
from datetime import datetime

from gateway.model.people import Actor, Destination, Directory, Subscription
from gateway.store import Row, Tx, events
from gateway.store.events import Event
from gateway.store.tables import asks
from gateway.util.fields import pick
from gateway.util.ids import canonical
from operator_api.events.types import EVENT_TYPES, personal_line
from scheduler.jobs.ask_access import AskAccess
from scheduler.state import visibility
from scheduler.state.tables import job_viewers
from scheduler.state.visibility import Hidden


def person_at(directory: Directory, place: Destination) -> Actor | None:
    """Also if the config gives their address and not their name. None for a shared place."""
    actor = Actor(place.person, place.channel) if place.person else directory.identify(*place[:2])
    return actor if actor.known else None


class Audience:
    def __init__(self, directory: Directory, asks: AskAccess) -> None:
        self._directory = directory
        self._asks = asks

    def seen_by(self, tx: Tx, actor: Actor, events: list[Event]) -> list[Event]:
        hidden = visibility.hidden_from(tx, self._directory, actor)
        return [each for each in events if not hidden or self._shows(tx, actor, hidden, each)]

    def may_hear(self, tx: Tx, place: Destination, event: Row) -> bool:
        """What goes to a shared place is for the config alone to say."""
        if (actor := person_at(self._directory, place)) is None:
            return True
        hidden = visibility.hidden_from(tx, self._directory, actor)
        return not hidden or self._shows(tx, actor, hidden, event)

    def may_still_have(self, tx: Tx, notice: Row, rules: Sequence[Subscription]) -> bool:
        """For a notice whose turn has come. It may have waited, through quiet hours or an outage."""
        place = Destination(notice.channel, notice.address, notice.person)
        if place.person and not self._is_their_account(place.person, place):
            return False
        event = events.get(tx, notice.event_id)
        if notice.text and not personal_line(event):  # Someone wrote it for them.
            return True
        actor = person_at(self._directory, place)
        if actor is None and any(each.to[:2] == place[:2] for each in rules):
            return True
        # A place that the config no longer names gets only what is hidden from nobody.
        return bool(self.seen_by(tx, actor or self._directory.identify(*place[:2]), [event]))

    def _is_their_account(self, person: str, place: Destination) -> bool:
        people = self._directory.people
        return people.get(pick(person, people) or "", {}).get(place.channel) == place.address

    def _shows(self, tx: Tx, actor: Actor, hidden: Hidden, event: Event | Row) -> bool:
        if ask_id := event.data.get("id" if event.type.startswith("ask.") else "ask_id"):
            if tx.has(asks, id=ask_id):
                return self._asks.sees(tx, actor, ask_id)
            return _shows_a_pruned_ask(tx, hidden, event)
        if started := event.data.get("jobs"):  # By a trigger's token.
            names = {canonical(row.job) for row in tx.find_all(job_viewers) if row.job_seq in hidden}
            return names.isdisjoint(started)
        if (type := EVENT_TYPES.get(event.type)) is None:  # Another version wrote it, about who knows what.
            return False
        job = type.job(event.data)
        return not (job and visibility.hides(tx, hidden, job, event.timestamp))


def _shows_a_pruned_ask(tx: Tx, hidden: Hidden, event: Event | Row) -> bool:
    """Only if the event itself says where the ask came from."""
    source, created_at = event.data.get("source"), event.data.get("created_at")
    if not (source and created_at):
        return False
    job = source.removeprefix("job ")
    return job == source or not visibility.hides(tx, hidden, job, datetime.fromisoformat(created_at))
