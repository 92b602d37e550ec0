"""What a script says about a step, and the verdicts that it can get."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from gateway.model.argument_types import ArgumentTypes
from gateway.model.ask_requests import AttachedFile
from gateway.model.asks import MAX_ATTACHMENTS, MAX_TITLE, Ask
from gateway.util.fields import Duration, Filled, Input, JsonObject, Name, Text
from scheduler.replay.ledger import Replay
from scheduler.replay.waiters import WaiterId
from scheduler.state.definition import MAX_COMMAND

StepName = Annotated[Filled, Field(max_length=1000)]
ProcessId = Annotated[int, Field(gt=0, lt=2**31)]
Shells = Annotated[
    list[ProcessId],
    Field(
        max_length=2, description="Process ids, one of which its branch of the script asks with as `shell`."
    ),
]


class StepApproval(Input):
    """The ask for a step's own yes. Its body must show what the step will do."""

    title: Annotated[Filled, Field(max_length=MAX_TITLE)]
    body: Filled
    attachments: list[AttachedFile] = Field([], max_length=MAX_ATTACHMENTS)
    policy: Name | None = None
    timeout: Duration | None = None
    arguments: JsonObject | None = Field(None, description="Shown below the body. An approver may edit them.")
    argument_types: ArgumentTypes | None = None


class StepStart(Input):
    name: StepName
    command: Annotated[Text, Field(max_length=MAX_COMMAND)]
    folder: Annotated[Text, Field(max_length=20_000)] | None = None
    approval: StepApproval | None = Field(None, description="Run only on a yes to this, and use the yes up.")
    after_no: bool = Field(False, description="It is meant to run after a no.")
    only_replay: bool = Field(
        False, description="If there is nothing to replay, answer `new` and do nothing."
    )
    output_is_used: bool = Field(False, description="If a replay cannot give the output, fail the run.")
    prints_to_log: bool = Field(False, description="A replay's output will be printed to the run's log.")
    shells: Shells = Field([])
    unless_taken: bool = Field(
        False, description="If it is under way, or has succeeded since the script started, answer `taken`."
    )
    waiter: WaiterId | None = Field(None, description="Any new id, for a caller that can follow `held`.")
    in_place: bool = Field(False, description="If the step needs an ask, answer `held` and not `wait`.")
    woken: bool = Field(False, description="This request was `held`, and is now repeated.")


class Unasked(Input):
    cause: Annotated[Filled, Field(max_length=1000)]
    step: Text = Field("", max_length=1000, description="The step that it was in.")
    shell: ProcessId | None = None


@dataclass(frozen=True)
class Refused:
    ask: Ask
    reason: str


@dataclass(frozen=True)
class Begun:
    approval: Ask | None


Verdict = Begun | Replay | Refused | Literal["held", "wait", "stop", "new", "taken"]
