"""What a button for a job would do, and the addresses that lead through it and back."""

import hashlib
from dataclasses import dataclass

from gateway.access.roles import Action
from gateway.store import Tx
from gateway.util.fields import PageQuery
from operator_api.web.routing import Visit
from scheduler.jobs import consequences
from scheduler.jobs.effects import Effect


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


def address(visit: Visit, name: str, action: Action, changed: bool = False) -> str:
    """It carries the cursor of the page that the button is on."""
    return visit.url("jobs", name, action, cursor=_cursor(visit), changed=1 if changed else None)


def way_back(visit: Visit, name: str, done: str | None = None) -> str:
    return visit.url("jobs", name, cursor=_cursor(visit), done=done)


def _cursor(visit: Visit) -> int | None:
    return visit.query(PageQuery).cursor
