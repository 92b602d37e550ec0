"""After the clock has been set back, no run or job waits for it to catch up."""

from sqlalchemy import select

from gateway.store import Tx
from scheduler.state import queries
from scheduler.state.tables import jobs, runs, session_entries

# As cron has it: a smaller change must not make an occurrence come round again, a larger one is a correction.
_CORRECTION_SECONDS = 3 * 3600


def bring_forward(tx: Tx) -> None:
    # By its log, since a wait for a rate limit ends no attempt.
    entry = session_entries.c
    errors = select(entry.at).where(entry.run_id == runs.c.id, entry.kind == "error")
    waits_since = errors.order_by(entry.seq.desc()).limit(1).scalar_subquery()
    stranded = (runs.c.status == "queued") | (waits_since > tx.now)
    tx.update(runs, runs.c.due_at > tx.now, stranded, due_at=tx.now)

    far = tx.after(_CORRECTION_SECONDS)
    counted_from_the_future = (jobs.c.last_run_at > far) | (jobs.c.created_at > far)
    for job in tx.rows(jobs.select().where(jobs.c.next_run_at > far, counted_from_the_future)):
        if (due := queries.schedule_of(job).next_after(tx.now)) and due < job.next_run_at:
            tx.update(jobs, jobs.c.seq == job.seq, next_run_at=due)
