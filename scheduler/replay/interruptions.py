"""A side effect that was cut off has an unknown outcome, so a person says what happens next."""

from collections.abc import Sequence

from sqlalchemy import bindparam, select

from gateway.asks.service import Asks
from gateway.model import arguments
from gateway.model.ask_requests import AskRequest
from gateway.store import Row, Tx
from gateway.util.secrets import Secrets
from gateway.util.text import clip
from scheduler.replay import waiters
from scheduler.replay.lease import Failed, Finished, Lease, Outcome, Parked
from scheduler.replay.ledger import Ledger, forget_parked, record_begun
from scheduler.state import notices
from scheduler.state.definition import MAX_COMMAND
from scheduler.state.tables import steps

RUN_AGAIN, TREAT_AS_DONE, FAIL = "Run it again", "Treat it as done", "Fail the run"
ABOUT_INTERRUPTION = "interrupted:"
"""How the keys of these asks begin."""

_OUTPUT_IS_LOST = f'\n\nIts output is lost, and the script uses it, so "{TREAT_AS_DONE}" will fail the run.'
WHOLE_COMMAND = ""  # No step can be given this name.
WHOLE_TURN = "(turn)"
"""The step of a backend whose single calls we cannot follow."""

_OF_THE_RUN = steps.c.run_id == bindparam("run_id")
_UNFINISHED = steps.select().where(_OF_THE_RUN, steps.c.exit_status.is_(None)).order_by(steps.c.seq)
_TO_REVIEW = select(steps.c.seq).where(
    _OF_THE_RUN, steps.c.exit_status.is_(None) | steps.c.name.in_((WHOLE_COMMAND, WHOLE_TURN))
)


def note_interruption(tx: Tx, ledger: Ledger, lease: Lease) -> None:
    """A script that marks no steps is one side effect from end to end."""
    notices.note_interruption(tx, lease.session, lease.run_id)
    command = lease.plan.definition.command
    if command and not tx.has(steps, run_id=lease.run_id) and not ledger.is_waiting(tx, lease):
        record_begun(tx, lease, WHOLE_COMMAND, command)


def forget_parked_steps(tx: Tx, lease: Lease) -> None:
    """A step that was on its way out to wait for an answer was not cut off."""
    if not (unheard := waiters.unheard(tx, lease)):
        return
    for step in unfinished_steps(tx, lease):
        if step.epoch == lease.epoch and not waiters.is_at_work(step, unheard):
            forget_parked(tx, lease, step.seq)


def has_any(tx: Tx, lease: Lease) -> bool:
    """Whether `review` has anything to look at."""
    return (lease.epoch > 1 or lease.is_retry) and bool(tx.row(_TO_REVIEW, run_id=lease.run_id))


def review(tx: Tx, asks: Asks, ledger: Ledger, lease: Lease, secrets: Secrets) -> Outcome | None:
    """Settle the steps that were cut off. None if the runner may go ahead."""
    # Outermost first: what is said about a step also settles the steps inside it.
    while unfinished := unfinished_steps(tx, lease):
        step = unfinished[0]
        key = f"{ABOUT_INTERRUPTION}{step.name}:{step.epoch}"
        ask = ledger.ask(tx, lease.without_quota(), key, _question(step, lease, _edit_of(tx, asks, step)))
        choice = ask.answer
        if (
            choice == RUN_AGAIN
            and _is_under_the_runs_yes(step, lease)
            and not asks.answer_counts_as_a_yes(ask)
        ):
            ask = ledger.ask(tx, lease.without_quota(), f"{key}:again", _approval(step, lease))
        if ask.status == "pending":
            return Parked()
        if choice not in (RUN_AGAIN, TREAT_AS_DONE) or ask.status not in ("answered", "approved"):
            return Failed(
                f"executor_died: {_subject(step, lease)} was interrupted; {ask.summary}", retryable=False
            )
        for inner in unfinished:
            if inner.name.startswith(f"{step.name}/"):
                _forget_cut_off(tx, lease, inner, secrets)
        if choice == RUN_AGAIN:
            _forget_cut_off(tx, lease, step, secrets)
        else:
            done = {"exit_status": 0, "output": b"", "truncated": True, "finished_at": tx.now}
            tx.update(steps, steps.c.seq == step.seq, **done)
    if ledger.result_of(tx, lease, WHOLE_COMMAND):
        return Finished("The command was interrupted, and a person said to treat it as done.")
    if ledger.result_of(tx, lease, WHOLE_TURN):
        return Finished("The work was interrupted, and a person said to treat it as done.")
    return None


def _forget_cut_off(tx: Tx, lease: Lease, step: Row, secrets: Secrets) -> None:
    if lease.plan.definition.command:  # An agent's call is in the log already.
        notices.note_cut_off(tx, lease.session, step, secrets)
    tx.delete(steps, steps.c.seq == step.seq)


def begin_whole_turn(tx: Tx, lease: Lease, description: str) -> None:
    lease.require_current(tx)
    record_begun(tx, lease, WHOLE_TURN, description)


def forget_step(tx: Tx, lease: Lease, name: str) -> None:
    """For a step that has begun, and is known not to have been cut off."""
    lease.require_current(tx)
    tx.delete(steps, steps.c.run_id == lease.run_id, steps.c.name == name, steps.c.exit_status.is_(None))


def unfinished_steps(tx: Tx, lease: Lease) -> Sequence[Row]:
    return tx.rows(_UNFINISHED, run_id=lease.run_id)


def _subject(step: Row, lease: Lease) -> str:
    if step.name == WHOLE_TURN:
        return "the agent's work"
    if step.name == WHOLE_COMMAND:
        return "a command"
    return f"step {clip(step.name, 200)!r}" if lease.plan.definition.command else "a tool call"


def _is_under_the_runs_yes(step: Row, lease: Lease) -> bool:
    """A step with a yes of its own asks for a new one anyway."""
    definition = lease.plan.definition
    return bool(definition.require_approval and definition.command and not step.approval)


def _described(step: Row, lease: Lease) -> str:
    return arguments.shown(step.command, dict(lease.plan.params))


def _approval(step: Row, lease: Lease) -> AskRequest:
    title = (
        f"In {lease.job}, run {_subject(step, lease)} again? It was interrupted, and may have taken effect."
    )
    return AskRequest(kind="approval", title=title, body=_described(step, lease))


def _edit_of(tx: Tx, asks: Asks, step: Row) -> str:
    """Whoever looks for its effect must know what really ran."""
    yes = step.approval and asks.get(tx, step.approval)
    if not (yes and yes.edited_by):
        return ""
    return "\n\n" + clip(arguments.shown(f"It ran as {yes.edited_by} edited it:", yes.arguments), MAX_COMMAND)


def _question(step: Row, lease: Lease, edit: str) -> AskRequest:
    subject = _subject(step, lease)
    return AskRequest(
        kind="question",
        title=f"In {lease.job}, {subject} was interrupted, and its outcome is unknown. What now?",
        body=_described(step, lease) + edit + (_OUTPUT_IS_LOST if step.output_is_used else ""),
        options=[RUN_AGAIN, TREAT_AS_DONE, FAIL],
    )
