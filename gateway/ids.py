"""Ids that are short enough to type."""

import secrets

_ALPHABET = "23456789abcdefghjkmnpqrstvwxyz"  # nothing that reads as another character


def new_id(prefix: str) -> str:
    return f"{prefix}_" + "".join(secrets.choice(_ALPHABET) for _ in range(12))


def canonical(name: str) -> str:
    """The form in which ids and names are compared."""
    return name.strip().lower()
