"""One-use links, and the sessions that they open. Only the hashes of their secrets are stored."""

import hmac
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from gateway.access import audit
from gateway.model.people import OPERATOR, Actor, Directory
from gateway.store import Tx
from gateway.util.errors import Invalid
from gateway.util.secrets import derived_token, hash_token, new_token
from gateway.util.text import plural
from operator_api.tables import sign_ins

CHANNEL = "web"
LINK_SECONDS = 15 * 60
SESSION_SECONDS = 14 * 86400
_SHORTEST_ONCE = 24  # Anything shorter might be guessed by someone who finds the used link.

Kind = Literal["link", "session"]


@dataclass(frozen=True)
class SignIn:
    secret: str = field(repr=False)
    person: str | None
    """None for the operator of a config that names nobody."""
    expires_at: datetime

    @property
    def actor(self) -> Actor:
        return Actor(self.person or OPERATOR.person, CHANNEL, owner=self.person is None)

    @property
    def form_token(self) -> str:
        """Proves that a form came from a page of this session."""
        return hmac.new(self.secret.encode(), b"form", "sha256").hexdigest()


def person_meant(directory: Directory, name: str | None) -> str | None:
    """The operator is bound by no policy, so a browser gets that role only where there is nobody else."""
    if name is not None:
        return directory.person(name)
    if len(directory.people) > 1:
        raise Invalid(f"say whose inbox: `sayso inbox PERSON`, with one of {', '.join(directory.people)}")
    return next(iter(directory.people), None)


def new_link(tx: Tx, person: str | None) -> SignIn:
    tx.delete(sign_ins, sign_ins.c.expires_at <= tx.now)
    audit.record(tx, OPERATOR, "inbox.sign_in_link", _subject(person))
    return _issue(tx, "link", new_token(), person, LINK_SECONDS)


def find(tx: Tx, directory: Directory, kind: Kind, secret: str) -> SignIn | None:
    row = tx.row(sign_ins.select().where(sign_ins.c.hash == hash_token(secret), sign_ins.c.kind == kind))
    if row and row.expires_at > tx.now and _belongs(directory, row.person):
        return SignIn(secret, row.person, row.expires_at)
    return None


def redeem(
    tx: Tx, directory: Directory, secret: str, origin: str | None = None, once: str = ""
) -> SignIn | None:
    """The session that this link opens, for one browser. `origin` is the address that the request came from.

    `once` is a random value that only that browser has. With it, the browser gets the same session again
    for a while, since a second tap or a bad connection can lose the first reply.
    """
    session_secret = derived_token(secret, once) if len(once) >= _SHORTEST_ONCE else new_token()
    link = find(tx, directory, "link", secret)
    if link and _delete(tx, link):
        audit.record(tx, link.actor, "inbox.signed_in", _subject(link.person), origin and f"from {origin}")
        return _issue(tx, "session", session_secret, link.person, SESSION_SECONDS)
    opened = find(tx, directory, "session", session_secret)
    return opened if opened and opened.expires_at > tx.after(SESSION_SECONDS - LINK_SECONDS) else None


def end(tx: Tx, session: SignIn, why: str | None = None) -> None:
    if _delete(tx, session):
        audit.record(tx, session.actor, "inbox.signed_out", _subject(session.person), why)


def end_all(tx: Tx, person: str | None, actor: Actor = OPERATOR) -> int:
    """Voids the person's unused links too. Gives the number of sessions that were open."""
    ended = tx.delete(sign_ins, sign_ins.c.person == person)
    live = [row.kind for row in ended if row.expires_at > tx.now]
    if live:
        detail = f"{plural(live.count('session'), 'browser')} and {plural(live.count('link'), 'unused link')}"
        audit.record(tx, actor, "inbox.signed_out", _subject(person), detail)
    return live.count("session")


def forget_departed(tx: Tx, directory: Directory) -> None:
    """Or their sessions would come back to life for the next person of that name."""
    for person in {row.person for row in tx.rows(sign_ins.select())}:
        if not _belongs(directory, person):
            end_all(tx, person, audit.SAYSO)


def _issue(tx: Tx, kind: Kind, secret: str, person: str | None, seconds: float) -> SignIn:
    issued = SignIn(secret, person, tx.after(seconds))
    tx.insert(
        sign_ins, hash=hash_token(issued.secret), kind=kind, person=person, expires_at=issued.expires_at
    )
    return issued


def _delete(tx: Tx, sign_in: SignIn) -> bool:
    return bool(tx.delete(sign_ins, sign_ins.c.hash == hash_token(sign_in.secret)))


def _subject(person: str | None) -> str:
    return f"person {person or OPERATOR.person}"


def _belongs(directory: Directory, person: str | None) -> bool:
    return person in directory.people if person else not directory.people
