"""Templates. Every value that they print is escaped, and its hidden characters are spelled out."""

import re
import secrets
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

from aiohttp import web
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from gateway.model.asks import GRANT_WORDS
from gateway.model.forms import as_text
from gateway.model.headlines import headline
from gateway.model.wording import background, start_and_end
from gateway.store import Tx
from gateway.util.durations import format_duration
from gateway.util.text import in_bytes, one_line, plural, sentence, visible
from operator_api.events.wording import assignments
from operator_api.web import assets, diffs, edits, forecasts, form_fields, listings, live, wording
from operator_api.web.routing import Visit
from scheduler.jobs import consequences
from scheduler.state import visibility


def _printable(value: object) -> object:
    if value is None:
        return ""
    return value if isinstance(value, Markup) else visible(str(value))


def _with_code(message: str) -> Markup:
    """Our errors put commands in backticks. `re` is given plain text, since Markup would escape the tags."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(visible(message)))))


_templates = Environment(
    loader=PackageLoader("operator_api.web"),
    autoescape=True,
    finalize=_printable,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters.update(
    as_text=as_text,
    assignments=assignments,
    duration=format_duration,
    headline=headline,
    in_bytes=in_bytes,
    one_line=one_line,
    passages=diffs.passages,
    plural=plural,
    sentence=sentence,
    status_name=wording.status_name,
    with_code=_with_code,
)
_templates.globals.update(
    argument_fields=edits.fields,
    background=background,
    changed_arguments=edits.changed,
    done_words=wording.DONE,
    decided=wording.DECIDED,
    field_prefix=form_fields.PREFIX,
    grant_words=GRANT_WORDS,
    initial=form_fields.initial,
    start_and_end=start_and_end,
)


def render(tx: Tx, visit: Visit, template: str, **context: object) -> web.Response:
    if visit.session is None:
        return _page(visit, tx.now, template, {"waiting": 0, **context})
    hidden = visit.reader(tx).hidden
    personal = {
        "waiting": listings.count_awaiting(tx, visit.app, visit.actor),
        "may": partial(visit.app.jobs.access.offers, tx, visit.actor),
        "forecast": partial(forecasts.of, tx, visit),
        "action_address": partial(forecasts.address, visit),
        "switching_matters": partial(consequences.switching_matters, tx),
        "sees_its_job": lambda ask: (
            not visibility.hides(tx, hidden, ask.source.removeprefix("job "), ask.created_at)
        ),
    }
    return _page(visit, tx.now, template, personal | context)


def render_error(visit: Visit, status: int, message: str) -> web.Response:
    """Reads nothing, since the store may be what has failed."""
    context = {"status": status, "heading": wording.heading_for(status), "message": message}
    response = _page(visit, visit.app.store.clock(), "error.html", {"waiting": 0, **context})
    response.set_status(status)
    return response


def _page(visit: Visit, now: datetime, template: str, context: dict[str, object]) -> web.Response:
    zone = ZoneInfo(visit.app.config.scheduler.timezone)
    html = _templates.get_template(template).render(
        context,
        visit=visit,
        url=visit.url,
        static=partial(visit.url, "static", assets.version()),
        # See `repeats`. In a stream it would make every page differ, and there the script makes its own.
        once="" if live.is_wanted(visit.request) else secrets.token_hex(16),
        now=now,
        local=lambda instant: instant.astimezone(zone),
        relative=partial(wording.relative, now=now),
        unsent=[text for name, text in visit.form.items() if edits.is_typed(name) and text.strip()],
        done=wording.done(visit.request.query.get("done", "")),
    )
    return web.Response(body=html.encode(errors="replace"), content_type="text/html", charset="utf-8")
