"""Asks as they are requested, answered and shown."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from gateway.fields import ANY_CASE, Duration, Filled, Input, Name, PageQuery, Text, View

MAX_TITLE = 1000
MAX_BODY = 200_000
MAX_ANSWER = 20_000
MAX_OPTIONS = 25

AskKind = Literal["approval", "question"]
AskStatus = Literal["pending", "approved", "rejected", "answered", "expired", "cancelled"]


class AskRequest(Input):
    kind: Annotated[AskKind, ANY_CASE]
    title: Annotated[Filled, Field(max_length=MAX_TITLE)]
    body: Annotated[Text, Field(max_length=MAX_BODY)] | None = None
    options: list[Annotated[Filled, Field(max_length=200)]] | None = Field(None, max_length=MAX_OPTIONS)
    allow_other: bool = Field(False, description="Accept an answer that is none of the options.")
    policy: Name | None = None
    timeout: Duration | None = Field(None, description="Replaces the policy's timeout; 0 waits for ever.")

    @model_validator(mode="after")
    def _usable_options(self) -> Self:
        if self.options and self.kind == "approval":
            raise ValueError("an approval has no options; make it a question, or drop them")
        if self.options and len({option.casefold() for option in self.options}) < len(self.options):
            raise ValueError("two options are the same; make each one different")
        return self

    def digest(self) -> str:
        # Stored with parked runs, so it must not change when a field with a default is added.
        return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()


class Response(Input):
    """`decision` for an approval, `text` for a question."""

    decision: Annotated[Literal["approve", "reject"], ANY_CASE] | None = None
    comment: Annotated[Text, Field(max_length=MAX_ANSWER)] | None = None
    text: Annotated[Filled, Field(max_length=MAX_ANSWER)] | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.decision is None) == (self.text is None):
            raise ValueError("give either `decision` (for an approval) or `text` (for a question)")
        return self


class AskQuery(PageQuery):
    status: Annotated[AskStatus, ANY_CASE] | None = None


@dataclass(frozen=True)
class Requester:
    id: str
    """Owns the ask, and its idempotency key."""
    label: str
    """Tells approvers who is asking."""
    run_id: str | None = None


class Decision(View):
    person: str
    channel: str
    decision: Literal["approve", "reject", "answer"]
    comment: str | None
    at: datetime


class Delivery(View):
    purpose: Literal["ask", "outcome", "reply", "notice"]
    status: Literal["pending", "sent", "failed", "withdrawn"]
    channel: str
    address: str
    person: str | None
    ask_id: str | None
    attempts: int
    error: str | None
    due_at: datetime | None
    sent_at: datetime | None


class Ask(View):
    id: str
    kind: AskKind
    status: AskStatus
    title: str
    body: str
    options: list[str]
    allow_other: bool
    policy: str
    approvers: list[str]
    source: str = Field(description="Who is asking.")
    run_id: str | None
    answer: str | None
    reason: str | None = Field(description="Why it was cancelled.")
    decisions: list[Decision]
    deliveries: list[Delivery]
    undelivered: bool = Field(
        description="No message with it has got through, and none is about to be tried."
    )
    created_at: datetime
    expires_at: datetime | None
    closed_at: datetime | None

    @property
    def outcome(self) -> str:
        """How it stands, in a few words that hold nobody's text."""
        if self.decisions:
            return f"{self.status} by {self.decisions[-1].person} via {self.decisions[-1].channel}"
        if self.status == "expired":
            return "expired before it reached anyone" if self.undelivered else "expired with no answer"
        return self.status

    @property
    def remark(self) -> str | None:
        """The words that came with the outcome."""
        return self.answer or self.reason or (self.decisions[-1].comment if self.decisions else None)

    @property
    def summary(self) -> str:
        return f"{self.outcome}: {self.remark}" if self.remark else self.outcome
