"""A form is carried out once, however often it arrives: by a second tap, a reload, or after a lost reply.

Each form carries a random value, `once`. A form that has the same value, address and fields as an earlier one
is led to where that one led. A form that was turned down is not remembered, so it can be sent again.
"""

import json

from aiohttp import web
from yarl import URL

from gateway.store import Row, Tx
from gateway.util.secrets import hash_token
from operator_api.limits import double_taps
from operator_api.tables import sent_forms
from operator_api.web.routing import Handler, Visit, redirect
from operator_api.web.sign_ins import SESSION_SECONDS

_SECRET = "{secret}"  # Takes the place of a personal link's secret, which must not be stored.


def carry_out_once(action: Handler, tx: Tx, visit: Visit) -> web.Response:
    if not visit.form.get("once"):
        return action(tx, visit)
    fingerprint, secret = _fingerprint(visit), visit.request.match_info.get("secret", _SECRET)
    if first := tx.find(sent_forms, hash=fingerprint):
        return _lead_again(tx, first, secret)
    response = action(tx, visit)
    # A redirect alone would not give a cookie again. Signing in sees to its own repeats.
    if response.status == 303 and not response.cookies:
        led_to = response.headers["Location"].replace(secret, _SECRET)
        tx.delete(sent_forms, sent_forms.c.sent_at < tx.after(-SESSION_SECONDS))
        tx.insert(sent_forms, hash=fingerprint, led_to=led_to, sent_at=tx.now)
    return response


def _fingerprint(visit: Visit) -> str:
    """Leaves out the session's token, since the person may have signed in again before they try again."""
    fields = {name: value for name, value in visit.form.items() if name != "token"}
    sender = visit.session and visit.session.person
    return hash_token(json.dumps([sender, visit.request.path_qs, fields], sort_keys=True))


def _lead_again(tx: Tx, first: Row, secret: str) -> web.Response:
    address = first.led_to.replace(_SECRET, secret)
    if tx.now - first.sent_at < double_taps.WINDOW:
        return redirect(address)
    # By now "Paused." may no longer be true.
    return redirect(str(URL(address, encoded=True).update_query(done="repeated")))
