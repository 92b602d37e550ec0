"""Asks as they are shown, and their limits."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from gateway.model.counts import Count
from gateway.model.forms import Form, as_text
from gateway.model.votes import Vote, votes_of
from gateway.store.blobs import Blob
from gateway.util.errors import NotFound
from gateway.util.fields import ANY_CASE, PageQuery, Search, View
from gateway.util.text import clip, listed

MAX_TITLE = 1000
MAX_BODY = 200_000
MAX_ANSWER = 20_000
MAX_OPTIONS = 25
MAX_ATTACHMENTS = 10
MAX_COMMENT = 2000
MAX_COMMENTS = 50

THE_AGENT = "the agent"
TO_CONFIRM = "The policy has changed, and the votes given are now enough. To confirm, approve once more"

AskKind = Literal["approval", "question"]
AskStatus = Literal["pending", "approved", "rejected", "answered", "expired", "cancelled"]
GrantScope = Literal["run", "job"]
CommentRole = Literal["approver", "requester", "agent"]

GRANT_WORDS: dict[GrantScope, str] = {"run": "for the rest of this run", "job": "always, for this job"}


class Attachment(Blob):
    name: str


class AskQuery(PageQuery):
    status: Annotated[AskStatus, ANY_CASE] | None = None
    search: Search = Field(
        None, description="Words that are each in its title, body, source, answer, id or decisions."
    )


@dataclass(frozen=True)
class Requester:
    id: str
    """Owns the ask, and its idempotency key."""
    label: str
    """Tells approvers who is asking."""
    run_id: str | None = None
    person: str | None = None
    quota: Literal["token", "agent", "run"] | None = None
    """Which of the limits on asks hold. None for what Sayso asks itself."""
    owner: str | None = None
    """The person who looks after what is asking, such as a job's owner."""
    retried_by: str | None = None
    """Who retried the run, or one that it follows. If a person, they are a requester too."""


class Decision(View):
    person: str
    channel: str
    decision: Literal["approve", "reject", "answer"]
    comment: str | None
    grant: GrantScope | None
    at: datetime
    on_behalf_of: str | None = Field(None, description="The approver for whom a deputy gave it.")
    system_user: str | None = Field(None, description="Who gave it at the command line of Sayso's machine.")

    @property
    def via(self) -> str:
        """The command line takes anyone's word for who they are, so it says who was there."""
        who = f" (the machine's command line, as {self.system_user})" if self.system_user else ""
        return self.channel + who

    @property
    def vote(self) -> Vote:
        return Vote(self.person, self.on_behalf_of)


class Comment(View):
    """It decides nothing."""

    person: str = Field(description="Or the program that wrote it, such as `token ci`.")
    channel: str
    role: CommentRole
    text: str
    at: datetime
    passed_to: list[str] = Field(description=f"Who was asked to reply: people, or `{THE_AGENT}`.")


class Extension(View):
    person: str
    channel: str
    at: datetime
    previous: datetime = Field(description="The deadline until then.")


class PastEdit(View):
    person: str
    channel: str
    at: datetime
    ask_id: str = Field(description="The ask that was edited.")
    changes: dict[str, str] = Field(description="For each changed argument, the hunks of a unified diff.")
    decisions: list[Decision] = Field(description="Those on the version before it. They no longer count.")
    comments: int = Field(description="How many of the ask's comments were written before it.")


class Approval(View):
    """A yes that was given without an ask."""

    person: str
    channel: str
    source: str
    run_id: str | None
    policy: str
    title: str
    body: str


class Delivery(View):
    purpose: Literal[
        "ask", "file", "link", "progress", "deadline", "reminder", "outcome", "reply", "comment", "notice"
    ]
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
    approvers: list[str] = Field(description="Who may decide it now, deputies included.")
    quorum: int
    approved_by: list[str] = Field(description="The people whose yes counts.")
    source: str = Field(description="Who is asking.")
    requested_by: str | None = Field(description="The person behind that, if known.")
    run_id: str | None
    answer: str | None
    default: str | None
    defaulted: bool = Field(description="The answer is the default, and came from no person.")
    reason: str | None = Field(description="Why it was cancelled.")
    arguments: dict[str, JsonValue] | None = Field(description="Once it is approved, act on these.")
    original_arguments: dict[str, JsonValue] | None = Field(description="Null unless they were edited.")
    edited_by: str | None
    replaces: str | None
    replaced_by: str | None = Field(description="After an edit that needs more votes: the ask to wait for.")
    grants: dict[GrantScope, str] = Field(description="The standing grants on offer, and what each covers.")
    granted: GrantScope | None
    extensions: list[Extension]
    decisions: list[Decision]
    deliveries: list[Delivery]
    undelivered: bool = Field(
        description="No message with it has got through, and none is about to be tried."
    )
    created_at: datetime
    expires_at: datetime | None
    closed_at: datetime | None
    attachments: list[Attachment] = Field(default_factory=list)
    comments: list[Comment] = Field(default_factory=list)
    owner: str | None = Field(None, description="Gets its comments, as does `requested_by`.")
    multiple: bool = False
    form: dict[str, JsonValue] | None = None
    values: dict[str, JsonValue] | list[str] | None = Field(
        None, description="Once it is answered: its form's values, or the options chosen from several."
    )
    task: str | None = Field(None, description="What the agent that asks was told to do.")
    agent_reason: str | None = Field(
        None, description="Why, in the agent's own words. Nobody has checked it."
    )
    on_behalf_of: dict[str, str] = Field({}, description="For whom each deputy in `approved_by` said yes.")
    missing_groups: list[list[str]] = Field(
        [], description="For each yes that its policy still needs from a group, the groups that would do."
    )
    away: dict[str, str | None] = Field(
        {}, description="While it is open: its approvers who are away, and who stands in for each."
    )
    retried_by: str | None = Field(None, description="Who retried its run. They count as a requester too.")
    stuck: str | None = Field(None, description="While it is open: why those who are here cannot decide it.")
    can_move: dict[str, str] = Field(
        {}, description="Those whose yes would help more if they repeated it, and for whom it would count."
    )
    needs_confirming: bool = Field(
        False, description="A changed policy makes its votes enough. Any yes, even a repeated one, closes it."
    )
    edits: list[PastEdit] = Field([], description="Oldest first, with those of the asks that it replaces.")
    shown_standings: list[str] = Field([], exclude=True)
    """Lines about votes and deputies that its messages have had, which a quoted mail may repeat."""

    @property
    def fields(self) -> Form | None:
        return Form.model_validate(self.form) if self.form else None

    @property
    def contacts(self) -> list[str]:
        """The people who can speak for whatever is asking."""
        return list(dict.fromkeys(filter(None, (self.requested_by, self.retried_by, self.owner))))

    def attachment(self, name: str) -> Attachment:
        for each in self.attachments:
            if each.name == name:
                return each
        names = listed([each.name for each in self.attachments]) or "none"
        raise NotFound(f"{self.id} has no attachment {clip(name, 200)!r}; it has {names}")

    @property
    def extended_by(self) -> str | None:
        return self.extensions[-1].person if self.extensions else None

    @property
    def votes(self) -> list[Vote]:
        """Those that count."""
        return votes_of(self.approved_by, self.on_behalf_of)

    @property
    def decisions_since_edit(self) -> list[Decision]:
        """An edit that approves at once stays on the same ask, behind the votes that it makes void."""
        return self.decisions[sum(len(each.decisions) for each in self.edits if each.ask_id == self.id) :]

    @property
    def comments_before_edit(self) -> int:
        return self.edits[-1].comments if self.edits else 0

    def is_void(self, decision: Decision) -> bool:
        """Such as the yes of someone who has been removed."""
        return decision.decision == "approve" and decision.vote not in self.votes

    @property
    def count(self) -> Count:
        return Count(self.votes, self.quorum, self.missing_groups)

    @property
    def progress(self) -> str | None:
        """How far the vote has come, if not just any one yes decides it."""
        if self.missing_groups:
            return f"{self.count}; still needs {self.count.lack}"
        return str(self.count) if self.quorum > 1 or self.needs_confirming else None

    @property
    def obstacles(self) -> list[str]:
        """What keeps it open, beyond votes that have yet to come."""
        if self.needs_confirming:
            return [TO_CONFIRM]
        moves = (
            f"{person} can approve again, to count for {'themselves' if other == person else other} instead"
            for person, other in self.can_move.items()
        )
        return [*filter(None, [self.stuck]), *moves]

    def tally(self, people: list[str]) -> str:
        return str(Count(votes_of(people, self.on_behalf_of), self.quorum, []))

    @property
    def outcome(self) -> str:
        """How it stands, in a few words that hold nobody's text."""
        return self._outcome(lambda decision: decision.via)

    def _outcome(self, via: Callable[[Decision], str]) -> str:
        if self.defaulted:
            return "answered by its default, as nobody answered in time"
        if self.status in ("rejected", "answered"):
            return f"{self.status} by {self.decisions[-1].vote} via {via(self.decisions[-1])}"
        if self.status == "approved":
            where = {each.person: via(each) for each in self.decisions}
            by = listed([f"{vote} via {where[vote.person]}" for vote in self.votes])
            edited = f", with edits by {self.edited_by}" if self.edited_by else ""
            return f"approved by {by}{edited}{self._reach}"
        if self.status == "expired" and self.approved_by:
            return f"expired at {self.count}" + (
                f"; it lacked {self.count.lack}" if self.missing_groups else ""
            )
        if self.status == "expired":
            return "expired before it reached anyone" if self.undelivered else "expired with no answer"
        return "replaced after an edit" if self.replaced_by else self.status

    @property
    def _reach(self) -> str:
        """Whoever wanted a grant must learn whether there is one."""
        if self.granted:
            return f", {GRANT_WORDS[self.granted]}"
        wishes = {each.person: each.grant for each in self.decisions}
        wanted = any(wishes[person] for person in self.approved_by)
        return ", this once, as too few chose the same grant" if wanted else ""

    @property
    def remark(self) -> str | None:
        """The words that came with the outcome."""
        if self.status == "approved":
            counted = (each for each in self.decisions_since_edit if each.person in self.approved_by)
            return "\n".join(each.comment for each in counted if each.comment) or None
        if isinstance(self.values, dict):
            return "\n".join(f"{name}: {as_text(value)}" for name, value in self.values.items()) or None
        return self.decisions[-1].comment if self.status == "rejected" else self.answer or self.reason

    @property
    def summary(self) -> str:
        """For a run's reason and for a model, neither of which needs to know a system user."""
        outcome = self._outcome(lambda decision: decision.channel)
        return f"{outcome}: {self.remark}" if self.remark else outcome
