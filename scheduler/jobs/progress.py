"""What a run says about itself. Its end is ours to see, unless it has held itself open."""

import math
from datetime import datetime
from typing import Any

from sqlalchemy import func, select

from gateway.access.actors import publish
from gateway.access.audit import SAYSO
from gateway.model.people import Actor
from gateway.store import Row, Tx
from gateway.util.durations import format_duration
from gateway.util.errors import Conflict, Invalid
from gateway.util.secrets import Secrets
from scheduler.jobs.access import JobAccess
from scheduler.jobs.runs import Runs
from scheduler.replay.lease import Lease
from scheduler.state import queries, records, sessions
from scheduler.state.models import Run, RunUpdate
from scheduler.state.tables import runs
from scheduler.state.wording import standing

_MOST_NOTES = 1000


class Progress:
    def __init__(self, runs: Runs, secrets: Secrets, access: JobAccess) -> None:
        self._access = access
        self._runs = runs
        self._secrets = secrets

    def update(self, tx: Tx, run_id: str, update: RunUpdate, actor: Actor) -> Run:
        """From outside the run."""
        run = self._access.run(tx, actor, "report", run_id)
        records.of_run(tx, actor, "changed", run, ", ".join(update.model_dump(exclude_defaults=True)))
        return self._update(tx, run, update, actor)

    def _update(self, tx: Tx, run: Row, update: RunUpdate, actor: Actor) -> Run:
        update = update.model_copy(update={name: self._storable(value) for name, value in update})
        self._check(tx, run, update)
        if update.note:
            sessions.append(tx, run.session, run.id, "note", update.note, phase=update.phase or run.phase)
        (run,) = tx.update(
            runs,
            runs.c.id == run.id,
            phase=update.phase or run.phase,
            summary=update.summary or run.summary,
            result_data=RunUpdate.fitting(run.result_data | update.data),
            held_open=run.held_open or update.hold,
            reported_end=update.finish or run.reported_end,
        )
        publish(tx, actor, "run.updated", queries.run_view(tx, run))
        # While the run has a process, the worker ends it once that has exited.
        if run.reported_end and run.token_hash is None:
            self._runs.end_as_reported(tx, run, actor)
        return queries.get_run(tx, run.id)

    def report(self, tx: Tx, lease: Lease, update: RunUpdate) -> Run:
        """The run's own update. It may be held open, and so need not have a worker."""
        if not (lease.is_current(tx) or tx.find(runs, id=lease.run_id, epoch=lease.epoch, status="running")):
            raise Conflict(f"run {lease.run_id} has been stopped, so it can report nothing more")
        return self._update(tx, queries.run_row(tx, lease.run_id), update, SAYSO)

    def next_timeout(self, tx: Tx) -> datetime | None:
        due: datetime | None = tx.value(select(func.min(runs.c.held_until)))
        return due

    def time_out_due(self, tx: Tx) -> None:
        for run in tx.rows(runs.select().where(runs.c.held_until <= tx.now)):
            limit = format_duration(run.plan["definition"]["timeout"])
            self._runs.end(tx, run, "failed", f"timed out after {limit}, held open in phase {run.phase!r}")

    def _storable(self, value: Any) -> Any:
        """Value by value, since in JSON text a secret may be escaped, and a number cannot be replaced."""
        match value:
            case str():
                return self._secrets.storable(value)
            case dict():
                return {self._storable(key): self._storable(each) for key, each in value.items()}
            case list():
                return [self._storable(each) for each in value]
            case float() if not math.isfinite(value):
                raise Invalid("the data has a number that JSON cannot hold; give it as text")
            case int() if (hidden := self._secrets.redact(str(value))) != str(value):
                return hidden
        return value

    @staticmethod
    def _check(tx: Tx, run: Row, update: RunUpdate) -> None:
        if run.finished_at:
            raise Conflict(f"run {run.id} is already {run.status}")
        if (update.hold or update.finish) and run.status != "running":
            raise Conflict(
                f"run {run.id} {standing(run.status)}; only a running one can be held open or finished"
            )
        if update.hold and not (update.phase or run.phase):
            raise Invalid("a run is held open under a named phase; give one")
        if update.finish and not (run.held_open or update.hold):
            raise Conflict("a run ends when its work does; only one that is held open reports its own end")
        if update.note and sessions.count_notes(tx, run.id) >= _MOST_NOTES:
            raise Invalid(f"a run keeps at most {_MOST_NOTES} notes; print the rest as output")
