"""Links that tell us a person's id. The code in one is stored hashed, lasts a short while and works once.

An invitation is made, claimed by whoever presses Start, and settled once the config has been written.
"""

import re
from datetime import datetime

from gateway.delivery import state
from gateway.delivery.inbox import Inbox, Incoming
from gateway.fields import View
from gateway.ids import KEY_PATTERN, canonical, new_key
from gateway.secrets import hash_token
from gateway.store import Tx

CHANNEL = "telegram"
NO_LONGER_VALID = "This link has expired or has been used. Ask for a new one."

_PREFIX = "invitation "
_KEPT_AFTER_EXPIRY = 3600


class Invitation(View):
    key: str
    person: str
    expires_at: datetime
    claim: Incoming | None = None
    display_name: str | None = None
    settled: bool = False
    refusal: str | None = None


def invite(tx: Tx, person: str, seconds: float) -> tuple[str, Invitation]:
    """Gives the code too, which is not to be had again. The person's earlier links stop working."""
    for earlier in _invitations(tx):
        long_expired = earlier.expires_at < tx.after(-_KEPT_AFTER_EXPIRY)
        if long_expired or canonical(earlier.person) == canonical(person):
            withdraw(tx, earlier.key)
    code = new_key()
    invitation = Invitation(key=_key_of(code), person=person, expires_at=tx.after(seconds))
    _save(tx, invitation)
    return code, invitation


def link(bot: str, code: str) -> str:
    return f"https://t.me/{bot}?start={code}"


def code_in(start_command: str) -> str | None:
    found = re.fullmatch(rf"\S+\s+({KEY_PATTERN})", start_command.strip())
    return found[1] if found else None


async def claim(inbox: Inbox, code: str, incoming: Incoming, display_name: str) -> bool:
    """False if there is no such invitation, or another message has claimed it."""
    if not (stored := await inbox.recall(_key_of(code))):
        return False
    invitation = Invitation.model_validate(stored)
    if invitation.claim:
        return invitation.claim == incoming  # Telegram repeats a message until we confirm it.
    claimed = invitation.model_copy(update={"claim": incoming, "display_name": display_name})
    await inbox.remember(claimed.key, claimed.model_dump(mode="json"))
    return True


def to_settle(tx: Tx) -> list[tuple[Invitation, Incoming]]:
    return [(each, each.claim) for each in _invitations(tx) if each.claim and not each.settled]


def settle(tx: Tx, invitation: Invitation, refusal: str | None) -> None:
    _save(tx, invitation.model_copy(update={"settled": True, "refusal": refusal}))


def find(tx: Tx, key: str) -> Invitation | None:
    stored = state.recall(tx, CHANNEL, key)
    return Invitation.model_validate(stored) if stored else None


def withdraw(tx: Tx, key: str) -> None:
    state.forget(tx, CHANNEL, key)


def _invitations(tx: Tx) -> list[Invitation]:
    return [Invitation.model_validate(each) for each in state.recall_all(tx, CHANNEL, _PREFIX).values()]


def _save(tx: Tx, invitation: Invitation) -> None:
    state.remember(tx, CHANNEL, invitation.key, invitation.model_dump(mode="json"))


def _key_of(code: str) -> str:
    return _PREFIX + hash_token(code)
