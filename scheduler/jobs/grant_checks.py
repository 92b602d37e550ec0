"""Whether a job's grants still fit it. Its task file and the config change without a word to the store."""

from dataclasses import dataclass, field

from gateway.asks.grants import Grant
from gateway.config import Config
from gateway.store import Row, Tx
from gateway.store.tables import grants
from gateway.util.errors import Invalid
from scheduler.plans.plan import Plan, make_plan
from scheduler.replay.tool_approvals import job_holder
from scheduler.state import queries
from scheduler.state.tables import jobs

_CHANGED = "the job's task file, model or permissions have changed"


@dataclass
class GrantChecks:
    """For one transaction."""

    tx: Tx
    config: Config
    _versions: dict[int, str | None] = field(default_factory=dict)

    def checked(self, grant: Grant) -> Grant:
        if grant.scope != "job" or not grant.active:
            return grant
        (row,) = self.tx.find_all(grants, id=grant.id)
        job = self.tx.find(jobs, canonical_name=row.holder.removeprefix(job_holder("")))
        if job is None or self._version(job) in (None, row.version):
            return grant
        run = queries.open_run(self.tx, job)
        if run and run.plan and Plan.model_validate(run.plan).digest() == row.version:
            return grant.model_copy(
                update={"ends_with_run": run.id}
            )  # A run keeps the plan that it began with.
        return grant.model_copy(update={"active": False, "reason": _CHANGED})

    def _version(self, job: Row) -> str | None:
        """That of its next run. None if this process cannot tell."""
        if job.seq not in self._versions:
            self._versions[job.seq] = self._planned(job)
        return self._versions[job.seq]

    def _planned(self, job: Row) -> str | None:
        definition = queries.definition_of(job)
        if definition.queue and self.config.store.url:
            return None  # Its files are on another machine.
        try:
            return make_plan(self.tx, definition, self.config).digest()
        except Invalid:
            return None if definition.secrets else ""  # The daemon may have secrets that a command lacks.
