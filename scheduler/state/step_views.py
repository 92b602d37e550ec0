"""A run's steps as they are shown."""

from sqlalchemy import bindparam, select

from gateway.store import Row, Tx
from scheduler.state.definition import is_for_an_agent
from scheduler.state.models import CallResult, Step
from scheduler.state.tables import session_entries, steps

_SHOWN = steps.c["epoch", *(name for name in Step.model_fields if name in steps.c)]
_OF_A_RUN = select(*_SHOWN).where(steps.c.run_id == bindparam("run_id")).order_by(steps.c.seq)


def of_run(tx: Tx, run: Row) -> list[Step]:
    rows = tx.rows(_OF_A_RUN, run_id=run.id)
    results = _call_results(tx, run.id) if rows and is_for_an_agent(run.plan) else {}
    live_epoch = run.epoch if run.token_hash and not run.finished_at else None
    return [
        Step(
            **step._asdict(),
            call=results.get(step.name),
            running=step.epoch == live_epoch and not step.finished_at,
        )
        for step in rows
    ]


def _call_results(tx: Tx, run_id: str) -> dict[str, CallResult]:
    """The ledger knows only whether a call gave the model a result or an error."""
    entry = session_entries.c
    query = select(entry.detail).where(entry.run_id == run_id, entry.kind == "tool_result")
    details = (row.detail for row in tx.rows(query.order_by(entry.seq)))
    return {each["call"]: CallResult(**each) for each in details if "call" in each}
