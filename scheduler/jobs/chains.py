"""Jobs that start when another job's run ends."""

from collections.abc import Sequence

from gateway.store import Row, Tx
from gateway.util.errors import Conflict, Invalid
from gateway.util.ids import canonical
from gateway.util.text import listed
from scheduler.state import parameters, queries
from scheduler.state.definition import Definition
from scheduler.state.models import Predecessor
from scheduler.state.tables import jobs
from scheduler.state.visibility import Hidden
from scheduler.timing.schedule import Schedule


def check(tx: Tx, name: str, schedule: Schedule, definition: Definition, hidden: Hidden) -> None:
    """A job that starts by itself must be able to: its parameters need values, and its chain a beginning."""
    missing = parameters.required(definition.params)
    if schedule.after:
        handed_on = {
            parameters.variable(each)
            for job in _before(tx, name, schedule.after, hidden)
            for each in _params(job)
        }
        missing = [each for each in missing if parameters.variable(each) not in handed_on]
    if missing and not schedule.manual:
        source = f"{schedule.after} has no such parameter" if schedule.after else "a schedule gives no values"
        raise Invalid(
            f"{listed(missing)} would have no value, as {source}; give a default, or make the job manual"
        )


def refuse_removal(tx: Tx, job: Row, hidden: Hidden) -> None:
    if after_it := tx.find_all(jobs, follows=job.canonical_name):
        names = [each.name for each in after_it if each.seq not in hidden] or ["another job"]
        raise Conflict(
            f"{job.name} is followed by {listed(names)}; remove that first, or give it another schedule"
        )


def followers(tx: Tx, canonical_name: str) -> Sequence[Row]:
    """Those that are switched on."""
    return tx.find_all(jobs, follows=canonical_name, enabled=True, approved=True)


def due_after(tx: Tx, run: Row) -> Sequence[Row]:
    """The jobs that this run's end starts."""
    if run.status not in ("verified", "failed"):
        return ()
    after_it = followers(tx, run.canonical_job)
    return [job for job in after_it if queries.schedule_of(job).after_status in (run.status, "any")]


def as_predecessor(tx: Tx, run: Row) -> Predecessor:
    ended = queries.run_view(tx, run)
    return Predecessor(run=ended.id, **ended.model_dump(include=set(Predecessor.model_fields)))


def _before(tx: Tx, name: str, first: str, hidden: Hidden) -> list[Row]:
    """The jobs that lead to this one, nearest first."""
    chain: list[Row] = []
    previous: str | None = canonical(first)
    while previous:
        if previous == canonical(name):
            circle = " after ".join([name, *(job.name for job in chain), name])
            raise Invalid(f"that would make a circle ({circle}); give one of them another schedule")
        if (job := tx.find(jobs, canonical_name=previous)) is None or job.seq in hidden:
            raise Invalid(f"there is no job {first!r} to run after; add it first, or correct the name")
        chain.append(job)
        previous = job.follows
    return chain


def _params(job: Row) -> list[str]:
    return list(queries.definition_of(job).params)
