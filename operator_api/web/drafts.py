"""What a person has typed or chosen on an ask's card, so that no button drops any of it."""

from collections.abc import Mapping
from typing import Literal

from gateway.model.asks import Ask
from gateway.util.errors import Invalid
from operator_api.web import edits, form_fields

Draft = Literal["comment", "edit", "answer", "question"]

_WHAT_TO_DO: dict[Draft, str] = {
    "edit": "you have changed the arguments, but that button is for the original. Use “Approve as edited”, "
    "or tick “Discard my changes”",
    "answer": "you have typed an answer, and that button sends another. Choose “Send answer”, or clear yours",
    "question": "what you typed under “Ask back” has not been sent. Choose “Send comment”, or clear it",
    "comment": "that button would lose your comment. Clear it first",
}


def of(ask: Ask, form: Mapping[str, str]) -> set[Draft]:
    found: dict[Draft, object] = {
        "comment": form.get("comment", "").strip(),
        "edit": "discard" not in form and edits.changed(ask.arguments or {}, form),
        "answer": form.get("text", "").strip() or form_fields.is_begun(ask, form),
        "question": form.get("question", "").strip(),
    }
    return {draft for draft, is_there in found.items() if is_there}


def require_only(ask: Ask, form: Mapping[str, str], *sent: Draft) -> None:
    """For a button that decides, and sends only these."""
    left = of(ask, form).difference(sent)
    for draft, what_to_do in _WHAT_TO_DO.items():
        if draft in left:
            raise Invalid(f"nothing was decided: {what_to_do}")
