"""What pausing, resuming, starting or removing a job does besides the obvious, in every front's words."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple, Self

from pydantic import Field

from gateway.util.clock import format_instant
from gateway.util.fields import View
from scheduler.state.models import Job, Run

Kind = Literal[
    "cancels_asking",
    "cancels_retrying",
    "cancels_queued",
    "cancels_under_way",
    "cancels_waiting_turn",
    "cancels_only_run",
    "ends_grants",
    "lets_finish",
    "stops_retries",
    "withdraws_approval",
    "withdraws_proposal",
    "stops_followers",
    "starts_at_once",
    "restores_retries",
    "nothing_to_run",
    "still_proposed",
    "uses_only_run",
    "uses_approval",
    "approves_waiting",
    "waits_its_turn",
    "repeats_open_run",
    "starts_followers",
    "stays_paused",
]


class Words(NamedTuple):
    before: str
    after: str
    is_warning: bool = True
    """Something is lost or set off, so a person should hear of it first."""


# They name nothing, so that a page can say them knowing only the kind.
WORDS: dict[Kind, Words] = {
    "cancels_asking": Words(
        "The run that is waiting for approval will be cancelled, and its ask withdrawn",
        "The run that was waiting for approval is cancelled, and its ask is withdrawn",
    ),
    "cancels_retrying": Words(
        "The run that is waiting to try again will be cancelled",
        "The run that was waiting to try again is cancelled",
    ),
    "cancels_queued": Words(
        "The run that is about to start will be cancelled", "The run that was about to start is cancelled"
    ),
    "cancels_under_way": Words("The run under way will be cancelled", "The run under way is cancelled"),
    "cancels_waiting_turn": Words(
        "Each run that is waiting for its turn will be cancelled",
        "Each run that was waiting for its turn is cancelled",
    ),
    "cancels_only_run": Words(
        "That is the job's one run, and resuming will not bring it back",
        "That was the job's one run, and resuming will not bring it back",
    ),
    "ends_grants": Words("The grants for that run will end", "The grants for that run have ended"),
    "lets_finish": Words("The run under way will go on", "The run under way goes on", is_warning=False),
    "stops_retries": Words(
        "The run under way will go on, but will not be retried if it fails while the job is paused",
        "The run under way goes on, but will not be retried if it fails while the job is paused",
    ),
    "withdraws_approval": Words(
        "The advance approval of the next run will be withdrawn",
        "The advance approval of the next run is withdrawn",
    ),
    "withdraws_proposal": Words(
        "The ask for switching the job on will be withdrawn", "The ask for switching the job on is withdrawn"
    ),
    "stops_followers": Words("The jobs that follow it will wait too", "The jobs that follow it wait too"),
    "starts_at_once": Words(
        "A run is overdue, and will start at once", "A run was overdue, and starts at once"
    ),
    "restores_retries": Words(
        "The run under way will have its retries back",
        "The run under way has its retries back",
        is_warning=False,
    ),
    "nothing_to_run": Words(
        "Nothing will run, since the job has had its one run",
        "Nothing will run, since the job has had its one run",
    ),
    "still_proposed": Words(
        "Nothing will run until the job is approved", "Nothing will run until the job is approved"
    ),
    "uses_only_run": Words(
        "This will use up the job's one run, so it will not run at its planned time",
        "This uses up the job's one run, so it will not run at its planned time",
    ),
    "uses_approval": Words(
        "This will use up the advance approval, so the next run will ask",
        "This uses up the advance approval, so the next run will ask",
    ),
    "approves_waiting": Words(
        "This will be your yes to the run that is waiting, and will start no other",
        "This is your yes to the run that was waiting, and starts no other",
    ),
    "waits_its_turn": Words(
        "Another run is open, so this one will wait for its turn",
        "Another run is open, so this one waits for its turn",
        is_warning=False,
    ),
    "repeats_open_run": Words(
        "Another run is open, and this one will do the same work after it",
        "Another run is open, and this one does the same work after it",
    ),
    "starts_followers": Words(
        "When the run ends, it can start the jobs that follow it",
        "When the run ends, it can start the jobs that follow it",
    ),
    "stays_paused": Words("The job will stay paused", "The job stays paused", is_warning=False),
}


class Effect(View):
    kind: Kind
    text: str = Field(description="What happened, as a sentence for people.")
    runs: list[str] = Field(description="The runs that it concerns.")
    jobs: list[str] = Field(description="The other jobs that it concerns.")
    at: datetime | None = Field(description="When the run that it concerns was planned.")

    @classmethod
    def of(
        cls, kind: Kind, *, runs: Sequence[str] = (), jobs: Sequence[str] = (), at: datetime | None = None
    ) -> Self:
        about = ", ".join([*runs, *jobs, *([format_instant(at)] if at else [])])
        text = f"{WORDS[kind].after} ({about})." if about else f"{WORDS[kind].after}."
        return cls(kind=kind, text=text, runs=list(runs), jobs=list(jobs), at=at)

    @property
    def forecast(self) -> str:
        return WORDS[self.kind].before

    @property
    def is_warning(self) -> bool:
        return WORDS[self.kind].is_warning


class SwitchedJob(Job):
    effects: list[Effect] = Field(default_factory=list, description="What else this has done.")


class StartedRun(Run):
    effects: list[Effect] = Field(default_factory=list, description="What else starting it has done.")
