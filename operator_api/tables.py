"""The web inbox's tables."""

from pathlib import Path

from sqlalchemy import Column, Index, Table, Text

from gateway.store import Instant, metadata

MIGRATIONS = Path(__file__).parent / "migrations"

# A row begins as a link. Using the link replaces it with a session, which has a secret of its own.
sign_ins = Table(
    "sign_ins",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("person", Text),
    Column("expires_at", Instant, nullable=False),
)

# The forms that have been carried out, so that one which arrives again is not carried out twice.
sent_forms = Table(
    "sent_forms",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("led_to", Text, nullable=False),
    Column("sent_at", Instant, nullable=False),
    Index("ix_sent_forms_sent_at", "sent_at"),
)
