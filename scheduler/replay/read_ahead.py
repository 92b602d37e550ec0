"""Replaying many steps for two requests: a program reads the plain cases ahead, and reports which it met.

Any step that is left out here is still replayed, by a request of its own.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from sqlalchemy import func, select

from gateway.store import Row, Tx
from gateway.util.secrets import Secrets
from scheduler.replay import script_history, secret_marks
from scheduler.replay.lease import Lease
from scheduler.replay.ledger import BEFORE_THE_RUN, move_past_asks
from scheduler.state.tables import heard_asks, steps

_MOST_BYTES = 16 * 2**20


def finished_steps(tx: Tx, lease: Lease, secrets: Secrets) -> list[tuple[Row, bytes]]:
    """With their exact output: those that need no decision if they come with the same command and folder."""
    wanted, size = set(), 0
    for step in _plain_successes(tx, lease):
        if (size := size + step.size + len(step.command)) <= _MOST_BYTES:
            wanted.add(step.seq)
    those = select(*steps.c["seq", "name", "command", "folder", "output"]).where(
        steps.c.run_id == lease.run_id, steps.c.seq <= max(wanted, default=0)
    )
    restored = (
        (step, *secret_marks.take_out(step.output, secrets)) for step in tx.rows(those) if step.seq in wanted
    )
    return [(step, output) for step, output, exact in restored if exact]


def note_replayed(tx: Tx, lease: Lease, replayed: Mapping[str, Sequence[int]]) -> list[str]:
    """`replayed` has each step's shells, in the order in which the program met them. Gives the real ones."""
    lease.require_current(tx)
    done = steps.c.run_id == lease.run_id, steps.c.exit_status == 0, steps.c.name.in_(replayed)
    names = {step.name for step in tx.update(steps, *done, epoch=lease.epoch)}
    move_past_asks(tx, lease)
    script_history.replay(tx, lease, {name: shells for name, shells in replayed.items() if name in names})
    return sorted(names)


def _plain_successes(tx: Tx, lease: Lease) -> Iterator[Row]:
    """Not those with a failure to meet first, or with an outcome inside that later steps depend on."""
    about = steps.c["seq", "name", "command", "exit_status", "epoch", "truncated", "inner_approval"]
    query = select(*about, func.length(steps.c.output).label("size")).where(steps.c.run_id == lease.run_id)
    executions = tx.rows(query.order_by(steps.c.seq))
    tries = Counter(step.name for step in executions)
    with_asks = set()
    for heard in tx.find_all(heard_asks, run_id=lease.run_id):
        with_asks.update(script_history.paths_to(heard.step)[: -1 if heard.gate else None])
    for step in executions:
        is_kept = step.exit_status == 0 and step.size and not step.truncated
        is_alone = tries[step.name] == 1 and step.name not in with_asks and not step.inner_approval
        if is_kept and is_alone and BEFORE_THE_RUN < step.epoch < lease.epoch:
            yield step
