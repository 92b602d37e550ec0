"""How long an attempt has worked, also while a worker holds it and after that worker has died.

A worker reports now and then, and more seldom the longer it has worked. A crash loses only a small share.
"""

from gateway.store import Row, Tx
from scheduler.state.tables import attempts

_SHORTEST_PAUSE, _LONGEST_PAUSE = 3, 60
_LATE_BY = 2


def pause_after(seconds: float) -> float:
    """From a report of this much work until the next."""
    return min(max(seconds / 10, _SHORTEST_PAUSE), _LONGEST_PAUSE)


def report(tx: Tx, run: Row, seconds: float) -> None:
    """`seconds` count from the start of the lease. While the run waits in place, they do not grow."""
    counting_from = None if run.status == "waiting_answer" else tx.now
    tx.update_by(attempts, _latest(run), lease_worked=seconds, lease_reported_at=counting_from)


def settle(tx: Tx, run: Row, seconds: float | None, **values: str) -> None:
    """At the end of a lease. With None, its worker is lost, and the last report stands."""
    attempt = latest_attempt(tx, run)
    worked = attempt.worked + (attempt.lease_worked if seconds is None else seconds)
    tx.update_by(attempts, _latest(run), worked=worked, lease_worked=0, lease_reported_at=None, **values)


def so_far(tx: Tx, attempt: Row) -> float:
    """The count stops when a report is overdue, as the worker may be dead."""
    if attempt.lease_reported_at is None:
        return float(attempt.worked + attempt.lease_worked)
    since = max(0, (tx.now - attempt.lease_reported_at).total_seconds())
    unreported = min(since, pause_after(attempt.lease_worked) + _LATE_BY)
    return float(attempt.worked + attempt.lease_worked + unreported)


def latest_attempt(tx: Tx, run: Row) -> Row:
    """Of a run that has started."""
    (attempt,) = tx.find_all(attempts, **_latest(run))
    return attempt


def _latest(run: Row) -> dict[str, object]:
    return {"run_id": run.id, "number": run.attempts}
