"""Reading the audit."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import Field
from sqlalchemy import ColumnElement, false, func, or_, select

from gateway.access.audit import SAYSO
from gateway.config import Config
from gateway.model.people import OPERATOR
from gateway.store import Row, Tx
from gateway.store.searching import has_words
from gateway.store.tables import audit
from gateway.util.errors import Invalid
from gateway.util.fields import Filled, Page, PageQuery, Search, View, pick, suggestion
from gateway.util.ids import canonical
from operator_api.runtime import audit_actions
from scheduler.state.tables import jobs, runs
from scheduler.timing.moments import parse_moment
from scheduler.timing.since import parse_since

_Filter = Annotated[Filled, Field(max_length=400)] | None
# Scripts that were written for 0.1.0 count on a string in these.
_NEVER_NULL = ("ask_id", "kind", "source", "policy", "title")
# For each filter, the columns that it looks in, and what comes before the name there.
_COLUMNS = {
    "person": {"person": "", "on_behalf_of": "", "subject": "person "},
    "channel": {"channel": ""},
    "job": {"source": "job ", "subject": "job "},
    "run": {"run_id": ""},
    "ask": {"ask_id": ""},
}
_SEARCHED = audit.c[
    "action",
    "person",
    "on_behalf_of",
    "channel",
    "subject",
    "source",
    "title",
    "detail",
    "body",
    "ask_id",
    "run_id",
]
_OWN_CHANNELS = ("web", "api", "agent", "webhook", OPERATOR.channel, SAYSO.channel)


# The fields are also the columns of the CSV, so a new one goes at the end.
class AuditRecord(View):
    at: datetime
    action: str
    person: str | None
    channel: str | None
    address: str | None
    detail: str | None
    ask_id: str = Field(description="Empty if it is about no ask.")
    kind: str
    source: str
    run_id: str | None
    policy: str
    title: str
    body: str | None = Field(description="Given when the ask is made, and when an edit is approved.")
    subject: str | None = Field(description="What it is about, if that is no ask: `job deploy`, `token ci`.")
    on_behalf_of: str | None = Field(description="The approver for whom a deputy has voted.")
    system_user: str | None = Field(description="Who was at the command line of Sayso's own machine.")
    seq: int = Field(description="It only grows. Pass it as `cursor` to get what has come since.")


class AuditPage(Page[AuditRecord]):
    warnings: list[str] = Field(description="One for each filter that names nothing that Sayso knows.")


class AuditQuery(PageQuery):
    since: _Filter = Field(None, description="Such as `30d`, `yesterday` or `2027-01-01`.")
    until: _Filter = Field(None, description="Only what is older than that.")
    action: _Filter = Field(
        None, description="With commas: an action such as `approved`, or a family such as `job` or `ask`."
    )
    person: _Filter = Field(None, description="By them, to them, on their behalf or about them.")
    channel: _Filter = None
    job: _Filter = None
    run: _Filter = None
    ask: _Filter = None
    search: Search = Field(None, description="Words that are each somewhere in the record.")


def page(tx: Tx, query: AuditQuery, zone: str) -> Page[AuditRecord]:
    """Oldest first."""
    where = [audit.c.seq > (query.cursor or 0), *_filters(tx, query, zone)]
    rows = tx.rows(audit.select().where(*where).order_by(audit.c.seq).limit(query.limit + 1))
    shown = rows[: query.limit]
    return Page(items=list(map(_view, shown)), next=str(shown[-1].seq) if len(rows) > len(shown) else None)


def newest_first(tx: Tx, query: AuditQuery, zone: str) -> Page[AuditRecord]:
    return tx.page(audit, query, _view, *_filters(tx, query, zone))


def page_with_warnings(tx: Tx, query: AuditQuery, config: Config) -> AuditPage:
    """A mistyped filter must not pass for a clean record."""
    found = page(tx, query, config.scheduler.timezone)
    warnings = [] if found.items else list(_warnings(tx, query, config))
    return AuditPage(items=found.items, next=found.next, warnings=warnings)


def _warnings(tx: Tx, query: AuditQuery, config: Config) -> Iterator[str]:
    for name, typed in _named(query).items():
        known = _known(tx, config, name, typed)
        if not (pick(typed, known) or _is_on_record(tx, _names(name, typed))):
            yield f"Sayso knows no {name} {typed!r}{suggestion(typed, known)}, and no record names one"


def _known(tx: Tx, config: Config, name: str, typed: str) -> list[str]:
    match name:
        case "person":
            return [*config.directory.people, OPERATOR.person, SAYSO.person]
        case "channel":
            return [*config.channels, *_OWN_CHANNELS]
        case "job":
            return [row.name for row in tx.rows(select(jobs.c.name))]
        case "run" if tx.has(runs, id=canonical(typed)):  # One from before the audit had records of runs.
            return [typed]
    return []


def _filters(tx: Tx, query: AuditQuery, zone: str) -> list[ColumnElement[bool]]:
    found = [_names(name, typed) for name, typed in _named(query).items()]
    found.append(has_words(query.search, *_SEARCHED))
    if query.since:
        found.append(audit.c.at >= _moment("since", query.since, ZoneInfo(zone), tx.now))
    if query.until:
        found.append(audit.c.at < _moment("until", query.until, ZoneInfo(zone), tx.now))
    if actions := re.findall(r"[^,\s]+", query.action or ""):
        found.append(or_(*(_action(tx, canonical(each)) for each in actions)))
    return found


def _named(query: AuditQuery) -> dict[str, str]:
    return query.model_dump(include=set(_COLUMNS), exclude_none=True)


def _names(name: str, typed: str) -> ColumnElement[bool]:
    columns = _COLUMNS[name].items()
    return or_(*(func.lower(audit.c[column]) == prefix + canonical(typed) for column, prefix in columns))


def _action(tx: Tx, name: str) -> ColumnElement[bool]:
    """The actions of asks have no prefix. `refused` finds `job.refused` too."""
    name, action = name.removesuffix(".*"), audit.c.action
    found = action.in_((name, name.removeprefix("ask."))) | action.startswith(f"{name}.", autoescape=True)
    if name not in audit_actions.NAMES and not _is_on_record(tx, found):  # Another version may have it.
        raise Invalid(
            f"no action {name!r}{suggestion(name, audit_actions.NAMES)}; give one such as approved or "
            f"job.changed, or a family: {', '.join(audit_actions.FAMILIES)}"
        )
    more = {"ask": ~action.contains("."), "refused": action.endswith(".refused")}
    return found | more.get(name, false())


def _is_on_record(tx: Tx, where: ColumnElement[bool]) -> bool:
    return bool(tx.value(select(audit.c.seq).where(where).limit(1)))


def _moment(option: str, typed: str, zone: ZoneInfo, now: datetime) -> datetime:
    try:
        return parse_since(typed, zone, now)
    except Invalid as error:
        try:
            return parse_moment(typed, zone, now)  # The end of this month, say.
        except Invalid:
            raise Invalid(str(error).replace("since", option, 1)) from None


def _view(row: Row) -> AuditRecord:
    return AuditRecord(**row._asdict() | {name: getattr(row, name) or "" for name in _NEVER_NULL})
