"""Every change of a run's status, and what it means for its job."""

from datetime import datetime
from typing import Any

from gateway.access.actors import publish
from gateway.access.audit import SAYSO
from gateway.model.people import Actor
from gateway.store import Row, Tx
from gateway.util.errors import Conflict
from gateway.util.ids import canonical
from gateway.util.secrets import Secrets
from scheduler.state import job_details, queries, records, visibility
from scheduler.state.definition import Definition
from scheduler.state.models import Job, JobStatus, RunEnd, RunStatus
from scheduler.state.tables import attempts, jobs, runs
from scheduler.timing.schedule import Schedule

_NEXT: dict[str, set[RunStatus]] = {
    "waiting_turn": {"queued", "skipped", "cancelled"},
    "waiting_approval": {"queued", "skipped", "failed", "cancelled"},
    "queued": {"running", "waiting_approval", "failed", "cancelled"},
    "running": {"waiting_answer", "queued", "backoff", "verified", "failed", "cancelled"},
    "waiting_answer": {"queued", "running", "cancelled"},
    "backoff": {"running", "waiting_approval", "failed", "cancelled"},
}


def move(tx: Tx, run: Row, status: RunStatus, actor: Actor = SAYSO, /, **values: Any) -> Row:
    moved = _guarded_update(tx, run, status, values)
    if {run.status, status} & {"waiting_turn", "waiting_approval"}:
        publish_run(tx, moved, actor)
    else:  # Its job is `executing` before and after.
        _record(tx, moved, actor)
    return moved


def end(tx: Tx, run: Row, status: RunEnd, reason: str | None, actor: Actor, **values: Any) -> Row:
    end_attempt(tx, run, status, reason)
    ended = _guarded_update(
        tx, run, status, {"reason": reason, "finished_at": tx.now, "files": None, **values}
    )
    if status == "cancelled":
        records.of_run(tx, actor, "cancelled", ended, reason)
    else:  # Not its reason, which can quote its output, and would then be kept for good.
        records.of_run(tx, actor, "ended", ended, status)
    if run.status == "waiting_turn":  # Its job stands as its open run does.
        _record(tx, ended, actor)
        return ended
    before = queries.job_of(tx, run)
    (job,) = tx.update_by(jobs, {"seq": before.seq}, **_job_after(tx, before, ended))
    if job.approved and not before.approved:
        records.of_job(tx, SAYSO, "approved", job, f"{run.id}, which {run.started_by} started, succeeded")
    if before.enabled and not job.enabled:
        records.of_job(tx, SAYSO, "paused", job, "it has had its one run")
    _record(tx, ended, actor)
    _publish_job(tx, job, None)
    return ended


def end_attempt(tx: Tx, run: Row, status: RunEnd, reason: str | None) -> None:
    ending = {"status": status, "reason": reason, "finished_at": tx.now}
    tx.update_by(attempts, {"run_id": run.id, "number": run.attempts, "status": "running"}, **ending)


def publish_run(tx: Tx, run: Row, actor: Actor = SAYSO) -> None:
    """For a run that is open."""
    _record(tx, run, actor)
    if run.status != "waiting_turn":
        _publish_job(tx, queries.job_of(tx, run), run)


def _record(tx: Tx, run: Row, actor: Actor = SAYSO) -> None:
    publish(tx, actor, f"run.{run.status}", queries.run_view(tx, run))


def insert_job(tx: Tx, name: str, schedule: Schedule, actor: Actor, secrets: Secrets, **values: Any) -> Job:
    fresh = {"enabled": True, "status": "", "verified_runs": 0, "failed_runs": 0, "created_at": tx.now}
    row = tx.insert(
        jobs,
        name=name,
        canonical_name=canonical(name),
        **schedule_columns(schedule),
        **fresh | values,
    )
    visibility.keep(tx, row)
    records.of_job(tx, actor, "added", row, job_details.as_added(row, secrets))
    return queries.job_view(tx, publish_job(tx, row, actor))


def schedule_columns(schedule: Schedule) -> dict[str, Any]:
    return {
        "schedule": schedule.model_dump(mode="json"),
        "follows": schedule.after and canonical(schedule.after),
    }


def has_had_its_run(job: Row, schedule: Schedule) -> bool:
    """For a one-shot job. Giving it a new time gives it a new run."""
    return bool(job.spent_at == schedule.at)


def is_the_one_run(run: Row, schedule: Schedule) -> bool:
    """Whether it uses up a one-shot job's run, once it has started."""
    is_for_that_time = run.trigger != "schedule" or run.scheduled_for == schedule.at
    return bool(schedule.at and is_for_that_time and not run.leaves_schedule)


def change_job(tx: Tx, job: Row, actor: Actor, **values: Any) -> Job:
    (changed,) = tx.update_by(jobs, {"seq": job.seq}, **values)
    if changed.follows != job.follows:
        visibility.note_end_of_following(tx, job)
    if changed.enabled and not job.enabled and (run := queries.open_run(tx, job)):
        tx.update_by(runs, {"id": run.id}, retries_paused=False)
    if "definition" in values:
        visibility.keep(tx, changed)
    view = queries.job_view(tx, publish_job(tx, changed, actor))
    if changed.enabled != job.enabled:
        publish(tx, actor, "job.enabled" if changed.enabled else "job.disabled", view)
    return view


def switch_on(tx: Tx, job: Row, actor: Actor, **values: Any) -> Job:
    if not (job.approved and job.enabled):
        records.of_job(tx, actor, "resumed" if job.approved else "approved", job)
    due = due_if_switched_on(tx, job)
    on = {"approved": True, "enabled": True, "rejected": None, "last_result": None}
    return change_job(tx, job, actor, next_run_at=due, **on, **values)


def reject_job(tx: Tx, job: Row, actor: Actor, **values: Any) -> Job:
    if job.approved or job.enabled or job.rejected != job.definition:
        records.of_job(tx, actor, "rejected", job)
    return change_job(tx, job, actor, approved=False, enabled=False, rejected=job.definition, **values)


def success_may_approve(job: Row) -> bool:
    """Not if the job is stopped, was rejected as it is, or people were asked and have not decided."""
    is_rejected = job.rejected and Definition.model_validate(job.rejected) == queries.definition_of(job)
    return bool(job.enabled and not job.proposal_digest and not is_rejected)


def due_if_switched_on(tx: Tx, job: Row) -> datetime | None:
    schedule = queries.schedule_of(job)
    if queries.open_run(tx, job):
        return None
    if schedule.at:
        return None if has_had_its_run(job, schedule) else schedule.at
    if schedule.cron and not (job.enabled and job.approved):
        return schedule.next_after(tx.now)  # A 02:00 deploy must not fire at noon on being switched on.
    due: datetime | None = job.next_run_at
    return due


def publish_job(tx: Tx, job: Row, actor: Actor = SAYSO) -> Row:
    return _publish_job(tx, job, queries.open_run(tx, job), actor)


def _publish_job(tx: Tx, job: Row, open_run: Row | None, actor: Actor = SAYSO) -> Row:
    status = _job_status(job, open_run)
    if status != job.status:
        (job,) = tx.update_by(jobs, {"seq": job.seq}, status=status)
        publish(tx, actor, f"job.{status}", queries.job_view(tx, job))
    return job


def _job_status(job: Row, open_run: Row | None) -> JobStatus:
    if open_run:
        return "waiting_approval" if open_run.status == "waiting_approval" else "executing"
    return (job.last_result or "approved") if job.approved else "proposed"


def _guarded_update(tx: Tx, run: Row, status: RunStatus, values: dict[str, Any]) -> Row:
    if status in _NEXT.get(run.status, ()):
        as_read = {"id": run.id, "status": run.status, "epoch": run.epoch}
        values = {"status": status, "due_at": tx.now if status == "queued" else None, **values}
        for moved in tx.update_by(runs, as_read, **values):
            return moved
    raise Conflict(f"run {run.id} is already {queries.run_row(tx, run.id).status}")


def _job_after(tx: Tx, job: Row, run: Row) -> dict[str, Any]:
    schedule = queries.schedule_of(job)
    # If the clock was set back meanwhile, this occurrence must not come round again.
    values: dict[str, Any] = {"next_run_at": schedule.next_after(max(tx.now, run.scheduled_for or tx.now))}
    if is_the_one_run(run, schedule) and (run.attempts or run.trigger == "schedule"):
        values |= {"enabled": False, "spent_at": schedule.at if run.attempts else job.spent_at}
    elif schedule.at and not has_had_its_run(job, schedule):
        values["next_run_at"] = schedule.at
    if run.attempts:
        values["last_run_at"] = tx.now
    if run.status == "verified":
        values |= {"last_result": "verified", "verified_runs": job.verified_runs + 1}
        values["approved"] = job.approved or (run.approves_job and success_may_approve(job))
    if run.status == "failed":
        values |= {"last_result": "failed", "last_error": run.reason, "failed_runs": job.failed_runs + 1}
    return values
