"""What a button for a job would do, and the addresses that lead through it and back."""

import hashlib
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from gateway.access.roles import Action
from gateway.store import Tx
from operator_api.web.routing import Visit
from scheduler.jobs import consequences
from scheduler.jobs.effects import Effect

_NOT_OF_THE_PAGE = ("done", "listed", "changed")


@dataclass(frozen=True)
class Forecast:
    effects: list[Effect]

    @property
    def warnings(self) -> list[Effect]:
        return [effect for effect in self.effects if effect.is_warning]

    @property
    def digest(self) -> str:
        """A form that shows the effects sends this as `seen`."""
        return hashlib.sha256("\n".join(effect.text for effect in self.warnings).encode()).hexdigest()[:32]

    def is_known_from(self, seen: str | None) -> bool:
        return seen == self.digest if seen else not self.warnings


def of(tx: Tx, visit: Visit, action: Action, name: str) -> Forecast:
    jobs = visit.app.jobs
    job = jobs.access.seen(tx, visit.actor, name)
    if action == "pause":
        return Forecast(jobs.foresee_pause(tx, job, visit.actor))
    if action == "resume":
        return Forecast(list(consequences.of_resuming(tx, job)))
    return Forecast(jobs.foresee_run(tx, job, visit.actor))


def address(visit: Visit, name: str, action: Action, listed: bool = False, changed: bool = False) -> str:
    """It carries the cursor, search and filter of the page that the button is on."""
    marks = {"listed": listed or "listed" in visit.request.query, "changed": changed}
    return visit.url("jobs", name, action) + _query(visit, {mark: "1" for mark in marks if marks[mark]})


def way_back(visit: Visit, name: str, done: str | None = None) -> str:
    """Only the query comes from the request, so this can lead nowhere but to the list or the job."""
    query = _query(visit, {"done": done} if done else {})
    if "listed" in visit.request.query:
        return f"{visit.url('jobs')}{query}#job-{quote(name)}"
    return visit.url("jobs", name) + query


def _query(visit: Visit, more: dict[str, str]) -> str:
    kept = [(name, value) for name, value in visit.request.query.items() if name not in _NOT_OF_THE_PAGE]
    query = urlencode([*kept, *more.items()], errors="replace")
    return query and f"?{query}"
