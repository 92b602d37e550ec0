"""The gateway's tables."""

from pathlib import Path

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
)

from gateway.store import TIMER, Instant, Serial, metadata
from gateway.store.schema import CompressedJson

MIGRATIONS = Path(__file__).parent / "migrations"

asks = Table(
    "asks",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("options", JSON, nullable=False),
    Column("allow_other", Boolean, nullable=False),
    Column("policy", Text, nullable=False),
    Column("requester", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("run_id", Text),
    Column("idempotency_key", Text),
    Column("request_digest", Text, nullable=False),
    Column("answer", Text),
    Column("reason", Text),
    Column("requested_by", Text),
    # These four are as of the outcome. Until then they follow from the policy and the decisions.
    Column("quorum", Integer, nullable=False),
    Column("approved_by", JSON, nullable=False),
    Column("on_behalf_of", JSON, nullable=False, default={}),
    Column("missing_groups", JSON, nullable=False, default=[]),
    Column("arguments", JSON(none_as_null=True)),
    Column("editing", JSON(none_as_null=True)),
    Column("original_arguments", JSON(none_as_null=True)),
    Column("edited_by", Text),
    Column("replaces", Text),
    Column("replaced_by", Text),
    Column("offers", JSON, nullable=False),
    Column("granted", Text),
    Column("default_answer", Text),
    Column("timeout", Float),
    Column("extensions", JSON, nullable=False),
    Column("escalations", Integer, nullable=False),
    Column("remind_at", Instant),
    # The earliest of its deadline, its next reminder and its next escalation.
    Column("due_at", Instant, info=TIMER),
    Column("created_at", Instant, nullable=False),
    Column("expires_at", Instant),
    Column("closed_at", Instant),
    Column("collected_at", Instant),
    Column("attachments", JSON, nullable=False, default=[]),
    # It was approved by whoever can write the store, who needs no quorum.
    Column("by_operator", Boolean, nullable=False, default=False),
    Column("comments", JSON, nullable=False, default=[]),
    Column("multiple", Boolean, nullable=False, default=False),
    Column("form", JSON(none_as_null=True)),
    Column("answer_values", JSON(none_as_null=True)),
    Column("owner", Text),
    Column("task", Text),
    Column("agent_reason", Text),
    Column("shown_standings", JSON, nullable=False, default=[]),
    Column("retried_by", Text),
    Column("told_obstacles", JSON, nullable=False, default=[]),
    Column("told_stuck", Boolean, nullable=False, default=False),
    Column("edits", JSON, nullable=False, default=[]),
    UniqueConstraint("requester", "idempotency_key"),
    CheckConstraint("(status = 'pending') = (closed_at IS NULL)", name="closed"),
    Index("ix_asks_status", "status", "seq"),
    Index("ix_asks_requester", "requester", "status"),
    Index("ix_asks_requester_latest", "requester", "seq"),
    Index("ix_asks_request", "requester", "request_digest", "idempotency_key", "seq"),
    Index("ix_asks_due", "due_at"),
    Index("ix_asks_run", "run_id"),
    Index("ix_asks_closed", "requester", "closed_at"),
    Index("ix_asks_closed_at", "closed_at"),
)

decisions = Table(
    "decisions",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("ask_id", Text, ForeignKey("asks.id"), nullable=False),
    Column("person", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("decision", Text, nullable=False),
    Column("comment", Text),
    Column("grant", Text),
    Column("at", Instant, nullable=False),
    Column("system_user", Text),
    Column("on_behalf_of", Text),
    Index("ix_decisions_ask", "ask_id"),
)

# A row holds until its time, and is deleted once the asks have gone back to the person.
absences = Table(
    "absences",
    metadata,
    Column("person", Text, primary_key=True),
    Column("deputy", Text),
    Column("since", Instant, nullable=False),
    Column("until", Instant, nullable=False, info=TIMER),
    Column("set_by", Text, nullable=False),
)

grants = Table(
    "grants",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("scope", Text, nullable=False),
    Column("holder", Text, nullable=False),
    Column("version", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("covers", Text, nullable=False),
    Column("ask_id", Text, ForeignKey("asks.id"), nullable=False),
    Column("by_operator", Boolean, nullable=False),
    Column("uses", Integer, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("expires_at", Instant, nullable=False),
    Column("ended_at", Instant),
    Column("reason", Text),
    Index("ix_grants_holder", "holder", "subject"),
    Index("ix_grants_ask", "ask_id"),
    Index("ix_grants_open", "ended_at", "expires_at"),
)

blobs = Table(
    "blobs",
    metadata,
    Column("sha256", Text, primary_key=True),
    Column("size", BigInteger, nullable=False),
    Column("complete", Boolean, nullable=False),
    # If nothing holds it then, it is dropped.
    Column("check_at", Instant, info=TIMER),
    Index("ix_blobs_check", "check_at"),
)

blob_chunks = Table(
    "blob_chunks",
    metadata,
    Column("sha256", Text, ForeignKey("blobs.sha256"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

blob_holders = Table(
    "blob_holders",
    metadata,
    Column("holder", Text, primary_key=True),
    Column("sha256", Text, ForeignKey("blobs.sha256"), primary_key=True),
    Index("ix_blob_holders_blob", "sha256"),
)

events = Table(
    "events",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("type", Text, nullable=False),
    Column("timestamp", Instant, nullable=False),
    # Each holds a whole ask, run or job, and together they are most of the store.
    Column("data", CompressedJson, nullable=False),
    # Of its data as JSON, with any output.
    Column("size", Integer, nullable=False),
    Column("ask_id", Text),
    sqlite_autoincrement=True,
)

# What readers get in place of an event's own data, until its run is pruned. It is a row apart because SQLite
# frees the room of a row that is deleted, and not of one that shrinks.
events_with_output = Table(
    "events_with_output",
    metadata,
    Column("id", Serial, ForeignKey("events.id"), primary_key=True, autoincrement=False),
    Column("run_id", Text, nullable=False),
    Column("data", CompressedJson, nullable=False),
    Index("ix_events_with_output_run", "run_id"),
)

# It refers to no other table, so that it outlasts them. A trigger refuses every UPDATE.
audit = Table(
    "audit",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("at", Instant, nullable=False),
    Column("action", Text, nullable=False),
    *(Column(name, Text) for name in ("person", "channel", "address", "detail")),
    *(Column(name, Text) for name in ("ask_id", "kind", "source", "run_id", "policy", "title", "body")),
    *(Column(name, Text) for name in ("subject", "on_behalf_of", "system_user")),
    Index("ix_audit_at", "at"),
    sqlite_autoincrement=True,
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("key", Text, nullable=False, unique=True),
    Column("purpose", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("address", Text, nullable=False),
    Column("person", Text),
    Column("ask_id", Text, ForeignKey("asks.id")),
    Column("event_id", Serial, ForeignKey("events.id")),
    Column("text", Text),
    # The secret in the link to this person's page for the ask.
    Column("link", Text, unique=True),
    # The provider's name for the message that this delivery created, or that it updates or replies to.
    Column("message", Text),
    Column("attempts", Integer, nullable=False),
    Column("error", Text),
    Column("due_at", Instant),
    # When `due_at` was set. If that lies in the future, the clock has been set back.
    Column("waiting_since", Instant),
    Column("sent_at", Instant),
    # It kept failing while a later message got through, so it holds up no other.
    Column("set_aside", Boolean, nullable=False, default=False),
    # When it was last refused. It stays set while the message is tried again.
    Column("failed_at", Instant),
    CheckConstraint("(status = 'pending') = (due_at IS NOT NULL)", name="due"),
    Index("ix_deliveries_status", "status", "channel", "address", "due_at"),
    Index("ix_deliveries_ask", "ask_id"),
    Index("ix_deliveries_event", "event_id"),
    Index("ix_deliveries_message", "channel", "message"),
    Index("ix_deliveries_latest", "channel", "id"),
)

# Incoming messages that have been acted on, since providers repeat them.
receipts = Table(
    "receipts",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("at", Instant, nullable=False),
    Index("ix_receipts_at", "at"),
)

channel_health = Table(
    "channel_health",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("problem", Text),
    Column("since", Instant, nullable=False),
)

# How the last message to each address went. It has no row for one that was never tried.
destination_health = Table(
    "destination_health",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("address", Text, primary_key=True),
    Column("problem", Text),
    Column("since", Instant, nullable=False),
    # The problem showed only after the provider had taken the message.
    Column("bounced", Boolean, nullable=False),
    # When the provider first took another message after that bounce.
    Column("taken_at", Instant),
)

channel_state = Table(
    "channel_state",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("value", JSON, nullable=False),
)

allowances = Table(
    "allowances",
    metadata,
    Column("holder", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("since", Instant, nullable=False),
    Column("used", Integer, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("hash", Text, nullable=False, unique=True),
    Column("scope", Text, nullable=False),
    Column("person", Text),
    Column("created_at", Instant, nullable=False),
    # For the scope `trigger`. By name, as its holder knows them, so it outlives a job that is made anew.
    Column("jobs", JSON, nullable=False, default=[]),
)

# Webhooks that have started a run. Kept for good, since GitHub's signatures never expire.
trigger_receipts = Table(
    "trigger_receipts",
    metadata,
    Column("trigger", Text, primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("run_id", Text, nullable=False),
)
