"""What the form of an ask means, for a person who is signed in and for the holder of a link alike."""

from collections.abc import Mapping
from dataclasses import dataclass

from gateway.asks.service import Asks
from gateway.model.asks import Ask
from gateway.model.people import Actor
from gateway.model.replies import Picked, Utterance
from gateway.model.responses import MoreTime, Response
from gateway.store import Tx
from gateway.util.errors import Invalid
from gateway.util.fields import validated
from operator_api.web import drafts, edits, form_fields


@dataclass(frozen=True)
class Done:
    ask: Ask
    """As it now is, or its successor."""
    key: str
    """Of the words for what was done."""
    unsent: Mapping[str, str] | None = None
    """The rest of the form, if it holds drafts that a redirect would lose."""


def carry_out(tx: Tx, asks: Asks, ask_id: str, actor: Actor, form: Mapping[str, str]) -> Done:
    match form.get("aside", "").split(":"):
        case ["extend", by]:
            ask = asks.extend(tx, ask_id, actor, validated(MoreTime, {"by": by}).by)
            return Done(ask, "extended", _unsent(ask, form))
        case ["ask-back"] if not form.get("question", "").strip():
            raise Invalid("nothing was sent, since the comment is empty; type one first")
        case ["ask-back"]:
            ask = asks.comment(tx, ask_id, actor, form["question"])
            return Done(ask, "commented", _unsent(ask, {**form, "question": ""}))
    ask = asks.respond(tx, ask_id, actor, _said(asks.admit(tx, ask_id, actor), form))
    return Done(ask, ask.status)


def sent_from(form: Mapping[str, str]) -> dict[str, str]:
    """The query for the next page. Without JavaScript that page has no buttons, and links back to them."""
    return {} if "stays" in form else {"from": form.get("listed", "ask")}


def _unsent(ask: Ask, form: Mapping[str, str]) -> Mapping[str, str] | None:
    """With JavaScript the page stays, and so do its drafts."""
    return form if "stays" not in form and drafts.of(ask, form) else None


def _said(ask: Ask, form: Mapping[str, str]) -> Utterance:
    comment = {"comment": form.get("comment") or None}
    match form.get("do", "").split(":"):
        case ["approve" | "reject" as decision]:
            drafts.require_only(ask, form, "comment")
            return validated(Response, {"decision": decision, **comment})
        case ["approve", grant]:
            drafts.require_only(ask, form, "comment")
            return validated(Response, {"decision": "approve", "grant": grant, **comment})
        case ["edit"] if "discard" in form:
            raise Invalid(
                "nothing was decided: “Discard my changes” is ticked. Untick it, or choose “Approve”"
            )
        case ["edit"]:
            drafts.require_only(ask, form, "comment", "edit")
            arguments = ask.arguments or {}
            edited = edits.applied(arguments, form) if edits.changed(arguments, form) else None
            return validated(Response, {"decision": "approve", "arguments": edited, **comment})
        case ["answer"]:
            drafts.require_only(ask, form, "answer")
            return _answer(ask, form)
        case ["pick", position] if position in map(str, range(len(ask.options))):
            drafts.require_only(ask, form)
            return Picked(int(position))
    raise Invalid("nothing was decided: that button does not belong to this ask. Use one of those below")


def _answer(ask: Ask, form: Mapping[str, str]) -> Response:
    if ask.form or ask.multiple:
        return validated(Response, {"values": form_fields.values(ask, form)})
    if not form.get("text", "").strip():
        raise Invalid("nothing was sent, since the answer is empty; type one first")
    return validated(Response, {"text": form["text"], "verbatim": True})
