"""The scheduler's tables."""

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
)

from gateway.store import TIMER, Instant, Serial, metadata, partial_index

MIGRATIONS = Path(__file__).parent / "migrations"


jobs = Table(
    "jobs",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("name", Text, nullable=False),
    Column("canonical_name", Text, nullable=False, unique=True),
    Column("schedule", JSON, nullable=False),
    Column("definition", JSON, nullable=False),
    Column("approved", Boolean, nullable=False),
    Column("enabled", Boolean, nullable=False),
    # Derived in `transitions.publish_job`; kept so that a change can be noticed.
    Column("status", Text, nullable=False),
    Column("last_result", Text),
    # A yes given ahead of time, for the next run.
    Column("armed_by", Text),
    Column("armed_digest", Text),
    Column("approved_model", Text),
    Column("created_by", Text),
    # The agent that proposed it, and may see and change it.
    Column("author", Text),
    # Who last added or changed it: the requester of its scheduled runs.
    Column("defined_by", Text),
    # The open ask for switching the job on.
    Column("proposal_ask", Text),
    # What they were shown. It stays if that ask lapses undecided.
    Column("proposal_digest", Text),
    # Null while a run is open, so occurrences cannot pile up behind it.
    Column("next_run_at", Instant, info=TIMER),
    # The time of a one-shot schedule that has had its run.
    Column("spent_at", Instant),
    Column("verified_runs", Integer, nullable=False),
    Column("failed_runs", Integer, nullable=False),
    Column("last_run_at", Instant),
    Column("last_error", Text),
    Column("created_at", Instant, nullable=False),
    Column("armed_by_operator", Boolean, nullable=False, default=False),
    Column("armed_files", JSON(none_as_null=True)),
    # The definition that was last rejected, until the job is switched on again.
    Column("rejected", JSON(none_as_null=True)),
    # The canonical name of the job that it runs after. Its schedule has that too, but no index.
    Column("follows", Text),
    # The id or location of the jobs file that made it, and what a jobs file last applied to it.
    Column("source", Text),
    Column("applied", JSON(none_as_null=True)),
    Index("ix_jobs_follows", "follows"),
    Index("ix_jobs_due", "enabled", "approved", "next_run_at"),
    Index("ix_jobs_author", "author", "seq"),
    sqlite_autoincrement=True,
)

# Only of jobs that not everyone may see. No foreign key: it outlives the job, as the job's runs do.
job_viewers = Table(
    "job_viewers",
    metadata,
    Column("job_seq", Serial, primary_key=True, autoincrement=False),
    Column("job", Text, nullable=False),
    # Lists of people and @groups: its own, and those of the jobs that it follows. A viewer is in each.
    Column("lists", JSON, nullable=False),
    Column("removed_at", Instant),
    # Those among `lists` that come from jobs that it no longer follows.
    Column("kept", JSON(none_as_null=True)),
)

sessions = Table(
    "sessions",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("job", Text, nullable=False),
    Column("carried", Text),
    Column("created_at", Instant, nullable=False),
)

session_entries = Table(
    "session_entries",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("session", Text, ForeignKey("sessions.name"), nullable=False),
    # No foreign key: a session outlives its runs.
    Column("run_id", Text),
    Column("agent", Text, nullable=False),
    Column("key", Text),
    Column("kind", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("detail", JSON, nullable=False),
    Column("at", Instant, nullable=False),
    Index("ix_session_entries_session", "session", "seq"),
    Index("ix_session_entries_run", "run_id", "seq"),
    Index("ix_session_entries_kind", "run_id", "kind", "seq"),
    Index("ix_session_entries_key", "run_id", "key", unique=True),
)

runs = Table(
    "runs",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    # No foreign key: a run's record outlives its job.
    Column("job_seq", Serial, nullable=False),
    Column("job", Text, nullable=False),
    Column("canonical_job", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("trigger", Text, nullable=False),
    Column("session", Text, ForeignKey("sessions.name"), nullable=False),
    Column("plan", JSON(none_as_null=True)),
    Column("approval_ask", Text, ForeignKey("asks.id")),
    Column("approved_by", Text),
    # Of the plan that its yes, or its open ask, is for. Cleared when it starts on that yes.
    Column("digest", Text),
    Column("retries", Integer, nullable=False),
    Column("attempts", Integer, nullable=False),
    # Counts the times that a worker has taken the run. A worker's writes name it, so a stale one's fail.
    # `key` is the name in Python, except in `Row._asdict()`. Stored names stay as they were released.
    Column("stretch", Integer, key="epoch", nullable=False),
    # Set from then until the worker's processes are known to be gone.
    Column("token_hash", Text),
    Column("process", JSON(none_as_null=True)),
    Column("due_at", Instant, info=TIMER),
    # In a cluster: the Procrastinate job by which a worker may take, or holds, the run.
    Column("ticket", BigInteger, key="task_id"),
    Column("verbose", Boolean, nullable=False, default=False),
    Column("owner", Text),
    Column("requested_by", Text),
    Column("phase", Text),
    Column("summary", Text),
    Column("result_data", JSON, nullable=False, default={}),
    # A run that is held open stays `running` with no worker, and its last token can report its end.
    Column("held_open", Boolean, nullable=False, default=False),
    Column("held_token_hash", Text),
    Column("held_until", Instant, info=TIMER),
    Column("reported_end", Text),
    Column("requests", Integer, nullable=False, default=0),
    Column("input_tokens", BigInteger, nullable=False, default=0),
    Column("output_tokens", BigInteger, nullable=False, default=0),
    Column("output", Text, nullable=False),
    Column("reason", Text),
    Column("scheduled_for", Instant),
    Column("created_at", Instant, nullable=False),
    Column("started_at", Instant),
    Column("finished_at", Instant),
    # Whether a yes that was given with no ask was the operator's.
    Column("by_operator", Boolean, nullable=False, default=False),
    # It was started by hand while its job was proposed, and the job has not changed since.
    Column("approves_job", Boolean, nullable=False, default=False),
    # The files that its approval covers, while it is open. A yes from 0.1.0 has no such record.
    Column("files", JSON(none_as_null=True)),
    # A person or a token, or else "schedule" or "import".
    Column("started_by", Text),
    # No foreign key: a retry outlives the run that it retries.
    Column("retry_of", Text),
    # Of a run that has ended: until then its steps' output and its folder are kept for a retry.
    Column("kept_until", Instant),
    Column("params", JSON, nullable=False, default={}),
    # The run whose end started it.
    Column("after", JSON(none_as_null=True)),
    Column("idempotency_key", Text),
    Column("request_digest", Text),
    # It does not take the place of its job's one scheduled run.
    Column("leaves_schedule", Boolean, nullable=False, default=False),
    # Its job was paused during an attempt, and has not been resumed.
    Column("retries_paused", Boolean, nullable=False, default=False),
    # How often its script has begun to wait with its process alive.
    Column("waits_in_place", Integer, nullable=False, default=0),
    CheckConstraint("(status IN ('queued', 'backoff')) = (due_at IS NOT NULL)", name="due"),
    CheckConstraint(
        "(status IN ('verified', 'failed', 'skipped', 'cancelled')) = (finished_at IS NOT NULL)",
        name="finished",
    ),
    partial_index("ix_runs_open", "job_seq", "finished_at IS NULL AND status != 'waiting_turn'", unique=True),
    partial_index("ix_runs_key", "idempotency_key"),
    partial_index("ix_runs_held", "token_hash", unique=True),
    partial_index("ix_runs_held_open", "held_token_hash", unique=True),
    partial_index("ix_runs_retry_of", "retry_of", unique=True),
    partial_index("ix_runs_kept_until", "kept_until"),
    Index("ix_runs_held_until", "held_until"),
    Index("ix_runs_due", "due_at"),
    Index("ix_runs_job", "canonical_job", "seq"),
    Index("ix_runs_status", "status", "seq"),
    Index("ix_runs_session", "session"),
    partial_index("ix_runs_approval_ask", "approval_ask"),
)

# Runs that are gone, while copies of their output are still in their logs and events.
pruned_runs = Table(
    "pruned_runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("job_seq", Serial, nullable=False),
    Column("job", Text, nullable=False),
    Column("session", Text, nullable=False),
    Column("due_at", Instant, nullable=False, info=TIMER),
    Index("ix_pruned_runs_due", "due_at"),
    Index("ix_pruned_runs_session", "session"),
)

attempts = Table(
    "attempts",
    metadata,
    Column("run_id", Text, ForeignKey("runs.id"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("status", Text, nullable=False),
    Column("output", Text, nullable=False),
    Column("reason", Text),
    Column("worked", Float, nullable=False),
    Column("started_at", Instant, nullable=False),
    Column("finished_at", Instant),
    # While a worker holds it: the work that is not yet in `worked`, as last reported.
    Column("lease_worked", Float, nullable=False, default=0),
    Column("lease_reported_at", Instant),
)

# The ledger of side effects, a row for each execution. With no exit status, its end is unknown.
steps = Table(
    "steps",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("run_id", Text, ForeignKey("runs.id"), nullable=False),
    Column("name", Text, nullable=False),
    Column("command", Text, nullable=False),
    # Where it ran.
    Column("folder", Text),
    # A success is replayed for good, a failure only in this attempt.
    Column("replay_in_attempt", Integer),
    # The last lease to reach it.
    Column("stretch", Integer, key="epoch", nullable=False),
    Column("exit_status", Integer),
    Column("output", LargeBinary),
    # In place of `output`, if that is large. Both are dropped once nothing can replay them.
    Column("output_sha256", Text),
    Column("truncated", Boolean),
    Column("output_is_used", Boolean, nullable=False, default=False),
    # The ask whose yes it used up.
    Column("approval", Text),
    Column("after_no", Boolean, nullable=False, default=False),
    Column("started_at", Instant, nullable=False),
    Column("finished_at", Instant),
    # If a retry has taken it over: the run that executed it, and the approval that it asked for inside.
    Column("ran_in", Text),
    Column("inner_approval", Text),
    # While it is under way: who is held up inside it. See `replay.waiters`.
    Column("waiter", Text),
    Index("ix_steps_name", "run_id", "name"),
    partial_index("ix_steps_approval", "approval"),
    partial_index("ix_steps_inner_approval", "inner_approval"),
)

# The ledger of asks: which ask stands for which place in the run.
run_asks = Table(
    "run_asks",
    metadata,
    Column("run_id", Text, ForeignKey("runs.id"), primary_key=True),
    Column("key", Text, primary_key=True),
    Column("ask_id", Text, ForeignKey("asks.id"), nullable=False),
    Column("step", Text, nullable=False),
    # The last lease to reach this ask, whether it found it still open, and whether it has gone no further.
    Column("stretch", Integer, key="epoch", nullable=False),
    Column("waiting", Boolean, nullable=False),
    Column("latest", Boolean, nullable=False),
    # For a step's own approval: the step has begun on this yes.
    Column("used", Boolean, nullable=False, default=False),
    # Who waits for it in place. See `replay.waiters`.
    Column("waiter", Text),
    Index("ix_run_asks_ask", "ask_id"),
)

# These two are explained in `replay.script_history`. In each, `epoch` names the last lease to come there.
heard_asks = Table(
    "heard_asks",
    metadata,
    Column("ask_id", Text, ForeignKey("asks.id"), primary_key=True),
    Column("run_id", Text, ForeignKey("runs.id"), nullable=False),
    Column("step", Text, nullable=False),
    Column("gate", Boolean, nullable=False),
    Column("round", Integer, nullable=False),
    Column("stretch", Integer, key="epoch", nullable=False),
    Column("position", Integer, nullable=False),
    # The id of the process that asked; 0 if that was inside a step which has been replayed since.
    Column("shell", Integer),
    Index("ix_heard_asks_run", "run_id", "position"),
)

reached_steps = Table(
    "reached_steps",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("run_id", Text, ForeignKey("runs.id"), nullable=False),
    Column("name", Text, nullable=False),
    Column("command_digest", Text, nullable=False),
    Column("round", Integer),
    Column("stretch", Integer, key="epoch", nullable=False),
    Column("refusal", Text),
    Column("follows", Text),
    Index("ix_reached_steps_name", "run_id", "name"),
)

checkpoints = Table(
    "checkpoints",
    metadata,
    Column("run_id", Text, ForeignKey("runs.id"), primary_key=True),
    Column("agent", Text, primary_key=True),
    Column("state", Text, nullable=False),
    Column("written_by", Text, nullable=False),
    Column("attempt", Integer, nullable=False),
)

# In a cluster. On one machine, a job's memory is a file.
memories = Table(
    "memories",
    metadata,
    Column("job", Text, primary_key=True),
    Column("text", Text, nullable=False),
)

reminders = Table(
    "reminders",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("person", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("ack", Boolean, nullable=False),
    Column("author", Text),
    Column("schedule", JSON, nullable=False),
    Column("status", Text, nullable=False),
    Column("next_at", Instant, info=TIMER),
    Column("ask_id", Text, ForeignKey("asks.id")),
    Column("created_at", Instant, nullable=False),
    Index("ix_reminders_due", "next_at"),
    Index("ix_reminders_ask", "ask_id"),
)
