"""What a runner saves in order to go on where it stopped."""

from dataclasses import dataclass

from sqlalchemy import select

from gateway.store import Tx
from scheduler.stretch import Stretch
from scheduler.tables import checkpoints, sessions


@dataclass(frozen=True)
class Checkpoint:
    state: str
    written_by: str
    """The library and version whose format `state` is in."""
    attempt: int


def load(tx: Tx, stretch: Stretch, agent: str) -> Checkpoint | None:
    row = tx.row(
        checkpoints.select().where(checkpoints.c.run_id == stretch.run_id, checkpoints.c.agent == agent)
    )
    return Checkpoint(row.state, row.written_by, row.attempt) if row else None


def save(tx: Tx, stretch: Stretch, agent: str, checkpoint: Checkpoint) -> None:
    stretch.require_current(tx)
    this = (checkpoints.c.run_id == stretch.run_id, checkpoints.c.agent == agent)
    if not tx.update(checkpoints, *this, **vars(checkpoint)):
        tx.insert(checkpoints, run_id=stretch.run_id, agent=agent, **vars(checkpoint))


def carried(tx: Tx, stretch: Stretch) -> str | None:
    """The history with which a stable session's next run starts."""
    state: str | None = tx.value(select(sessions.c.carried).where(sessions.c.name == stretch.session))
    return state


def carry(tx: Tx, stretch: Stretch, state: str) -> None:
    stretch.require_current(tx)
    tx.update(sessions, sessions.c.name == stretch.session, carried=state)
