"""An open approval with any words in it, and no store behind it."""

from gateway.asks.models import Ask


def ask_saying(title, body):
    unset = dict.fromkeys(Ask.model_fields)
    empty = {"options": [], "approved_by": [], "decisions": [], "extensions": [], "grants": {}}
    fixed = {
        "id": "ask_23456789abcd",
        "kind": "approval",
        "status": "pending",
        "source": "job x",
        "quorum": 1,
    }
    return Ask.model_construct(**unset | empty | fixed | {"title": title, "body": body})
