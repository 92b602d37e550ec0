"""The names of the audit's actions, by which a mistyped one is told from one that has not happened."""

_OF_ASKS = (
    "created escalated extended sent notified reminded not_sent undelivered commented voted refused "
    "approved rejected answered defaulted expired cancelled"
)
_FAMILIES = {
    "ask": _OF_ASKS,
    "audit": "limited refused",
    "channel": "refused",
    "command": "refused",
    "config": "reloaded changed refused",
    "grant": "created used ended refused",
    "inbox": "sign_in_link signed_in signed_out links_ended",
    "job": "added changed approved rejected paused resumed removed refused",
    "message": "refused",
    "pairing": "link_created completed failed withdrawn",
    "person": "away back refused",
    "request": "refused",
    "run": "started retried changed cancelled ended",
    "store": "restored pruned refused",
    "token": "created revoked",
}

FAMILIES = tuple(_FAMILIES)
NAMES = (
    *FAMILIES,
    *_OF_ASKS.split(),
    *(f"{family}.{name}" for family, names in _FAMILIES.items() for name in names.split()),
)
