"""What our own mail server concluded about who sent a mail (RFC 8601)."""

import re
from email.message import Message

from connectors.email.reading.headers import raw_values

MICROSOFT = "microsoft"

_IDENTITIES = {"dmarc": ("header.from",), "dkim": ("header.d", "header.i"), "spf": ("smtp.mailfrom",)}
_PAIR = re.compile(r"(?:^|\s)([\w./-]+)\s*=\s*(\S+)")


def objection(mail: Message, sender: str, trusted_server: str) -> str | None:
    results = _trusted_results(mail, trusted_server)
    if results is None:
        return f"it has no Authentication-Results from {trusted_server}"
    domain = sender.rpartition("@")[2]
    verdicts = [dict(pairs) for result in results if (pairs := _PAIR.findall(result))]
    dmarc_failed = any(verdict.get("dmarc") == "fail" for verdict in verdicts)
    if dmarc_failed or not any(_vouches(verdict, domain) for verdict in verdicts):
        return f"{trusted_server} found no DMARC, DKIM or SPF pass for {domain}"
    return None


def _trusted_results(mail: Message, trusted_server: str) -> list[str] | None:
    """Only the topmost header of that server counts, since a sender can add any below it."""
    for header in raw_values(mail, "Authentication-Results"):
        first, *rest = _bare(header.lower()).split(";")
        if trusted_server == MICROSOFT:  # It names no server, so it is known only by being on top.
            return [first, *rest] if "=" in first else None
        if first.split()[:1] == [trusted_server]:
            return rest
    return None


def _bare(header: str) -> str:
    """Without comments and quoted strings, which can hold words of the sender's choosing."""
    kept, depth, quoted = [], 0, False
    for piece in re.findall(r"\\.|.", header):
        if piece == '"' and not depth:
            quoted = not quoted
        elif piece in "()" and not quoted:
            depth = max(0, depth + (1 if piece == "(" else -1))
        elif not depth and not quoted:
            kept.append(piece)
    return "".join(kept)


def _vouches(verdict: dict[str, str], domain: str) -> bool:
    method, result = next(iter(verdict.items()))
    vouched = (verdict[name].rpartition("@")[2] for name in _IDENTITIES.get(method, ()) if name in verdict)
    return result == "pass" and any("." in each and f".{domain}".endswith(f".{each}") for each in vouched)
