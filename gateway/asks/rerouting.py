"""Bringing open asks into line with a changed config, a few at a time, so other writes get a turn."""

from gateway.asks import obstacles, routing
from gateway.asks.queries import deputies
from gateway.delivery import outbox, state
from gateway.model.people import Destination, Directory
from gateway.store import Tx
from gateway.store.tables import asks

_AT_ONCE = 20
# What is left to do is stored, so that the next start finishes it after a crash. No channel has this name.
_BACKLOG = ("@asks", "rerouting")


def follow_change(tx: Tx, old: Directory, new: Directory) -> None:
    """Send no more to accounts that have left, and begin to send open asks to those who are now wanted."""
    for person, accounts in old.people.items():
        for channel, account in accounts.items():
            if not new.identify(channel, account).known:
                outbox.withdraw_unsent(tx, Destination(channel, account, person))
    away = deputies(tx, new)  # A deputy's accounts and role are no part of the policy.
    unfinished = (state.recall(tx, *_BACKLOG) or {}).get("policies", ())
    changed = [
        name
        for name, policy in new.policies.items()
        if name in unfinished
        or policy != old.policies.get(name)
        or any(each in away for each in policy.approvers())
    ]
    _follow_some(tx, new, changed, after=0)


def is_unfinished(tx: Tx) -> bool:
    return state.recall(tx, *_BACKLOG) is not None


def go_on(tx: Tx, directory: Directory) -> None:
    if backlog := state.recall(tx, *_BACKLOG):
        policies = [each for each in backlog["policies"] if each in directory.policies]
        _follow_some(tx, directory, policies, backlog["after"])


def _follow_some(tx: Tx, directory: Directory, policies: list[str], after: int) -> None:
    waiting = asks.select().where(asks.c.status == "pending", asks.c.policy.in_(policies), asks.c.seq > after)
    rows = tx.rows(waiting.order_by(asks.c.seq).limit(_AT_ONCE))
    for row in rows:
        routing.reach(tx, routing.reschedule(tx, row, directory.policies[row.policy]), directory)
        obstacles.follow(tx, row, directory)
    if len(rows) < _AT_ONCE:
        state.forget(tx, *_BACKLOG)
    else:
        state.remember(tx, *_BACKLOG, {"policies": policies, "after": rows[-1].seq})
