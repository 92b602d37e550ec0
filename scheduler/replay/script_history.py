"""The outcomes that a script has heard and the steps that followed them, across all its starts.

A bare `sayso ask` does not name its action, so its yes covers the steps that first followed it. Outcomes and
steps are grouped in rounds: each lease and each wait in place begins one. The round of an outcome is that
which first heard it, and the round of a step is the latest round heard before it began. Parallel branches
share a round, since nothing tells for certain which of them a step belongs to. A step also keeps the yes that
it `follows`, which is of an earlier round if the run waited again between the two.
"""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, count

from sqlalchemy import ColumnElement, bindparam, func, select

from gateway.model.asks import Ask
from gateway.store import Row, Select, Tx
from gateway.store.tables import asks
from gateway.util.text import one_line
from scheduler.replay.lease import Lease
from scheduler.state.tables import heard_asks, reached_steps, run_asks, runs, steps

FOR_STEP, FOR_WRAPPED_CALL = "step:", "wrapped:"
"""How the keys begin of the asks that name their own action."""


@dataclass(frozen=True)
class Divergence:
    """The script has heard this ask's outcome again, and has passed over a step that followed it."""

    ask_id: str
    step: str


def hear(tx: Tx, lease: Lease, ask: Ask, step: str, shell: int | None, *, gate: bool = False) -> None:
    """`step` is the step that asked, or that the ask is the `gate` of."""
    now = {"epoch": lease.epoch, "position": _next_position(tx, lease), "shell": shell}
    if not tx.update(heard_asks, heard_asks.c.ask_id == ask.id, **now):
        first = {"run_id": lease.run_id, "ask_id": ask.id, "step": step, "round": _round(tx, lease)}
        tx.insert(heard_asks, **first, gate=gate, **now)


def _round(tx: Tx, lease: Lease) -> int:
    return lease.epoch + int(tx.value(select(runs.c.waits_in_place).where(runs.c.id == lease.run_id)))


def has_heard_news(tx: Tx, lease: Lease) -> bool:
    """Whether this round has brought an outcome that the script had not heard before."""
    return tx.has(heard_asks, run_id=lease.run_id, round=_round(tx, lease))


def has_asks_ahead(tx: Tx, lease: Lease, name: str) -> bool:
    """Whether an earlier lease asked inside this step, which therefore begins with a replay."""
    within = (run_asks.c.step == name) | _inside(run_asks.c.step, name)
    earlier = run_asks.c.run_id == lease.run_id, run_asks.c.epoch < lease.epoch
    return tx.row(select(run_asks.c.key).where(*earlier, within).limit(1)) is not None


def has_heard(tx: Tx, ask_id: str) -> bool:
    return tx.has(heard_asks, ask_id=ask_id)


def reach(
    tx: Tx,
    lease: Lease,
    name: str,
    command: str,
    shells: Sequence[int],
    *,
    refusal: str | None = None,
    gated: bool = False,
) -> None:
    """The step begins here or, with `refusal`, is kept from it. If `gated`, it has a yes of its own."""
    this = (*_steps_of(lease), reached_steps.c.name == name)
    tx.delete(reached_steps, *this, reached_steps.c.refusal.is_not(None))
    yes = _latest_yes(_bare_approvals(tx, lease), shells)
    _come_to(tx, lease, [name], yes)
    if refusal or not is_known(tx, lease, name, command):
        latest_round = tx.value(select(func.max(heard_asks.c.round)).where(*_heard_in(lease)))
        where = {"run_id": lease.run_id, "epoch": lease.epoch, "round": latest_round}
        what = {"name": name, "command_digest": digest(command), "refusal": refusal}
        tx.insert(reached_steps, **what, **where, follows=None if gated else yes)


def replay(tx: Tx, lease: Lease, replayed: Mapping[str, Sequence[int]]) -> None:
    """A step that is replayed stands for all that happened inside it. `replayed` has each one's shells."""
    approvals, by_yes = _bare_approvals(tx, lease), defaultdict(list)
    for name, shells in replayed.items():
        by_yes[_latest_yes(approvals, shells)].append(name)
    for yes, names in by_yes.items():
        _come_to(tx, lease, names, yes)
    nested = reached_steps.c.name.contains("/"), reached_steps.c.epoch != lease.epoch
    inner = tx.rows(select(reached_steps.c.name).where(*_steps_of(lease), *nested))
    for name in replayed.keys() & {outer for step in inner for outer in paths_to(step.name)[:-1]}:
        tx.update(reached_steps, *_steps_of(lease), _inside(reached_steps.c.name, name), epoch=lease.epoch)
    _hear_again(tx, lease, replayed)


def _hear_again(tx: Tx, lease: Lease, replayed: Mapping[str, Sequence[int]]) -> None:
    within = defaultdict(list)
    for heard in sorted(tx.find_all(heard_asks, run_id=lease.run_id), key=lambda each: each.position):
        for path in paths_to(heard.step):
            within[path].append(heard)
    positions = count(_next_position(tx, lease))
    for name, shells in replayed.items():
        for heard in within[name]:
            shell = (shells[-1] if shells else None) if heard.gate and heard.step == name else 0
            again = {"epoch": lease.epoch, "position": next(positions), "shell": shell}
            tx.update(heard_asks, heard_asks.c.ask_id == heard.ask_id, **again)


def paths_to(name: str) -> list[str]:
    """The steps around this one, outermost first, and then itself."""
    return list(accumulate(name.split("/"), "{}/{}".format))


def is_known(tx: Tx, lease: Lease, name: str, command: str) -> bool:
    this = {"run_id": lease.run_id, "name": name, "command_digest": digest(command)}
    return any(not row.refusal for row in tx.find_all(reached_steps, **this))


def latest_approvals(tx: Tx, lease: Lease, shells: Sequence[int]) -> list[Row]:
    """The approvals that a step which begins now would follow: the script's latest, and its own shell's."""
    approvals = [each for each in _heard(tx, lease) if each.kind == "approval"]
    own = _latest_of(approvals, shells)
    return [*approvals[-1:], *([own] if own else [])]


def divergence(tx: Tx, lease: Lease, shells: Sequence[int]) -> Divergence | None:
    """Whether a new step, begun now, could be spending an outcome that was for another."""
    heard = _heard(tx, lease)
    repeated = repeated_requests(tx, lease.run_id) if heard else set()
    # An answer is data, and may serve any step. In a loop it is about one turn of it, as a yes is.
    binding = [
        each
        for each in heard
        if not each.gate
        and (each.status == "approved" or (each.status == "answered" and each.request_digest in repeated))
    ]
    if not binding:
        return None
    own, latest_round = _latest_of(heard, shells), max(each.round for each in heard)
    for step in _passed_over(tx, lease, [each for each in binding if each.request_digest in repeated]):
        # Past the latest round heard, the script has not yet shown that it is where it was.
        for spent in binding:
            if _followed(step, spent) or step.round > latest_round >= spent.round:
                has_newer_yes = own and own.status == "approved" and not own.gate and own.round > step.round
                if not (own and has_newer_yes and own.request_digest != spent.request_digest):
                    return Divergence(spent.ask_id, step.name)
    return None


def caveats(tx: Tx, run_id: str, *, succeeded: bool) -> list[str]:
    """What a reader of the run's outcome must not miss."""
    ran = tx.find_all(steps, run_id=run_id, after_no=True)
    refused = tx.find_all(reached_steps, run_id=run_id) if succeeded else ()
    unused = tx.rows(_unused_yeses(), run_id=run_id) if succeeded else ()
    return [
        *dict.fromkeys(f"step {step.name} ran after a no" for step in ran),
        *(step.refusal for step in refused if step.refusal),
        *(f"{one_line(ask.title, 100)!r} was approved, but never ran" for ask in unused),
    ]


@cache
def _unused_yeses() -> Select:
    """Those for a step or a wrapped call that the resumed script did not come to."""
    run_id = bindparam("run_id", type_=steps.c.run_id.type)
    ran = select(steps.c.name).where(steps.c.run_id == run_id)
    of_a_step = run_asks.c.key.startswith(FOR_STEP) & run_asks.c.step.not_in(ran)
    of_a_call = run_asks.c.key.startswith(FOR_WRAPPED_CALL) & asks.c.collected_at.is_(None)
    approved = (
        select(asks.c.title).join(run_asks).where(run_asks.c.run_id == run_id, asks.c.status == "approved")
    )
    return approved.where(of_a_step | of_a_call).order_by(asks.c.seq)


def repeated_requests(tx: Tx, run_id: str) -> set[str]:
    """The digests of what the run has asked more than once."""
    digests = select(asks.c.request_digest).join(run_asks).where(run_asks.c.run_id == run_id)
    return {
        row.request_digest
        for row in tx.rows(digests.group_by(asks.c.request_digest).having(func.count() > 1))
    }


def approval_inside(tx: Tx, run_id: str, name: str) -> str | None:
    """The ask in this step that later steps follow: its last approval if a no, or else its last bare yes."""
    asker = heard_asks.c.step
    within = ((asker == name) & ~heard_asks.c.gate) | _inside(asker, name)
    query = select(heard_asks, asks.c.status).join(asks).where(heard_asks.c.run_id == run_id, within)
    heard = tx.rows(query.where(asks.c.kind == "approval").order_by(heard_asks.c.position.desc()))
    if heard and heard[0].status != "approved":
        return str(heard[0].ask_id)
    return next((each.ask_id for each in heard if each.status == "approved" and not each.gate), None)


def digest(command: str) -> str:
    return hashlib.sha256(command.encode()).hexdigest()


def _bare_approvals(tx: Tx, lease: Lease) -> list[Row]:
    return [each for each in _heard(tx, lease) if each.kind == "approval" and not each.gate]


def _latest_yes(approvals: Sequence[Row], shells: Sequence[int]) -> str | None:
    """That of the step's own shell or, if that has heard no approval, of the script."""
    if own := _latest_of(approvals, shells):
        approvals = [each for each in approvals if each.shell == own.shell]
    return next((each.ask_id for each in reversed(approvals) if each.status == "approved"), None)


def _come_to(tx: Tx, lease: Lease, names: Sequence[str], yes: str | None) -> None:
    """A step that turns up away from its yes still counts as passed over, or that yes would look unspent."""
    in_place = reached_steps.c.follows.is_(None) | (reached_steps.c.follows == yes)
    tx.update(reached_steps, *_steps_of(lease), reached_steps.c.name.in_(names), in_place, epoch=lease.epoch)


def _followed(step: Row, outcome: Row) -> bool:
    return bool(step.round == outcome.round or step.follows == outcome.ask_id)


def _passed_over(tx: Tx, lease: Lease, loops: Sequence[Row]) -> list[Row]:
    """Steps that followed an outcome in an earlier lease, and that this one has not come to.

    A retry in which a failed step succeeds rightly leaves out what the failure led to, such as a rollback.
    That excuses nothing after the outcomes in `loops`, where the step may be another turn's.
    """
    begun = reached_steps.c.refusal.is_(None) & reached_steps.c.round.is_not(None)
    rows = tx.rows(reached_steps.select().where(*_steps_of(lease), begun).order_by(reached_steps.c.seq))
    passed_over, turned = [], set()
    recovered = _recovered(tx, lease)
    for row in rows:
        in_a_loop = any(_followed(row, outcome) for outcome in loops)
        if row.epoch == lease.epoch and row.name in recovered and not in_a_loop:
            turned.add(row.round)
        elif row.epoch != lease.epoch and row.round not in turned:
            passed_over.append(row)
    return passed_over


def _recovered(tx: Tx, lease: Lease) -> set[str]:
    names = select(steps.c.name).where(steps.c.run_id == lease.run_id)
    failed = names.where(steps.c.exit_status != 0, steps.c.replay_in_attempt < lease.attempt)
    return {step.name for step in tx.rows(names.where(steps.c.exit_status == 0, steps.c.name.in_(failed)))}


def _heard(tx: Tx, lease: Lease) -> Sequence[Row]:
    query = select(heard_asks, *asks.c["kind", "status", "request_digest"]).join(asks)
    return tx.rows(query.where(*_heard_in(lease)).order_by(heard_asks.c.position))


def _latest_of(heard: Sequence[Row], shells: Sequence[int]) -> Row | None:
    """A caller that names no shell is taken to be one shell."""
    candidates: Sequence[int | None] = shells or [None]
    for shell in candidates:
        for each in reversed(heard):
            if each.shell == shell:
                return each
    return None


def _next_position(tx: Tx, lease: Lease) -> int:
    return (
        int(tx.value(select(func.max(heard_asks.c.position)).where(heard_asks.c.run_id == lease.run_id)) or 0)
        + 1
    )


def _heard_in(lease: Lease) -> tuple[ColumnElement[bool], ...]:
    return heard_asks.c.run_id == lease.run_id, heard_asks.c.epoch == lease.epoch


def _steps_of(lease: Lease) -> tuple[ColumnElement[bool]]:
    return (reached_steps.c.run_id == lease.run_id,)


def _inside(path: ColumnElement[str], name: str) -> ColumnElement[bool]:
    # Not LIKE, which in SQLite ignores letter case.
    return func.substr(path, 1, len(name) + 1) == f"{name}/"
