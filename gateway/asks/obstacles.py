"""Telling people what keeps an open ask from being decided."""

from sqlalchemy import select

from gateway.asks.queries import ask_row, ask_view, voters_now
from gateway.delivery import outbox
from gateway.model import wording
from gateway.model.asks import Ask
from gateway.model.people import Directory
from gateway.store import Row, Tx, events
from gateway.store.tables import asks, decisions
from gateway.util.text import one_line, visible


def follow(tx: Tx, row: Row, directory: Directory) -> None:
    """After a change to who may decide it."""
    ask = ask_view(tx, row, directory)
    if not note(tx, ask, directory):
        return
    outbox.queue_updates(tx, ask.id, "progress", wording.news(ask))
    if ask.needs_confirming:  # A chat edits its copy silently, and those who have voted look no more.
        wanted = voters_now(tx, row, directory).wanted(ask.votes)
        outbox.queue_reminders(tx, ask.id, wanted, wording.reminder(ask))


def follow_unseen(tx: Tx, directory: Directory) -> None:
    """The config may have changed while no daemon was watching, and with it what the votes amount to."""
    has_votes = select(decisions.c.seq).where(decisions.c.ask_id == asks.c.id).exists()
    for row in tx.rows(asks.select().where(asks.c.status == "pending", has_votes)):
        follow(tx, row, directory)


def note(tx: Tx, ask: Ask, directory: Directory) -> bool:
    """Whether its obstacles have changed. Whoever asked hears of it once each time that it gets stuck."""
    row = ask_row(tx, ask.id)
    if ask.obstacles == row.told_obstacles:
        return False
    tx.update(asks, asks.c.id == ask.id, told_obstacles=ask.obstacles, told_stuck=bool(ask.stuck))
    if ask.stuck and not row.told_stuck:
        event = events.record(tx, "ask.stuck", ask)
        line = f"⚠ {ask.id} from {ask.source} is stuck. {ask.stuck}.\n“{one_line(visible(ask.title), 100)}”"
        for person in ask.contacts:
            for destination in directory.destinations_of(person):
                outbox.queue_notice(tx, event, destination, line=line)
    return True
