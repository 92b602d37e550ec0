"""Sessions: what a runner saves in order to go on where it stopped."""

from itertools import count

from sqlalchemy import select

from gateway.store import Tx
from scheduler.stretch import Stretch
from scheduler.tables import sessions


def create(tx: Tx, job: str) -> str:
    base = f"job_{tx.now:%Y%m%d_%H%M%S}_{job}"
    names = (base if number == 1 else f"{base}_{number}" for number in count(1))
    name = next(
        name for name in names if not tx.value(select(sessions.c.name).where(sessions.c.name == name))
    )
    tx.insert(sessions, name=name, created_at=tx.now)
    return name


def load(tx: Tx, stretch: Stretch) -> str | None:
    state: str | None = tx.value(select(sessions.c.state).where(sessions.c.name == stretch.session))
    return state


def save(tx: Tx, stretch: Stretch, state: str, written_by: str) -> None:
    """`written_by` names the library and version whose format `state` is in."""
    stretch.require_current(tx)
    tx.update(sessions, sessions.c.name == stretch.session, state=state, written_by=written_by)
