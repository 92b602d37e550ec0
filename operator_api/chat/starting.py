"""`/run` and `/retry`. Neither says yes to anything."""

import re

from pydantic import JsonValue

from gateway.config import Config
from gateway.model.people import Actor
from gateway.store import Row, Tx
from gateway.util.errors import Conflict, Invalid
from gateway.util.fields import validated
from gateway.util.ids import canonical
from gateway.util.text import one_line
from operator_api.chat import lines, targets
from operator_api.events.wording import assignments
from operator_api.limits import double_taps
from scheduler.jobs.service import Jobs
from scheduler.jobs.starts import Start
from scheduler.state import parameters, queries
from scheduler.state.models import Run, RunRequest

_REMEDY_WITH_A_CHAT_COMMAND = re.compile(r"sayso (?:runs|jobs) ((?:retry|run) \S+)$")
_WAITS = {"waiting_approval": " It waits for approval.", "waiting_turn": " It waits for its turn."}


def run(config: Config, jobs: Jobs, tx: Tx, actor: Actor, words: list[str]) -> str:
    sight = targets.Sight.of(tx, jobs.access, actor)
    if not words or "=" in words[0]:
        raise Invalid(f"write /run JOB; {targets.known_jobs(tx, sight)}")
    job = targets.job_named(tx, sight, words[0])
    # First, or they would be told how to mend what they may not do.
    jobs.access.require(tx, actor, "run", job)
    if not job.approved:
        raise Conflict(
            f"the job {job.name} is only proposed, and a chat command approves nothing; "
            f"approve it in the inbox, or with `sayso jobs approve {job.name}`"
        )
    try:
        start = Start.by(actor, job, validated(RunRequest, {"params": _given(words[1:])}), config)
        values = start.values(config)
    except Invalid as error:
        raise Invalid(f"nothing was started: {error}; write {_usage(job)}") from None
    if first := double_taps.first_tap(tx, job, actor, values):
        raise _double_tap(first)
    if not start.may_queue and (under_way := queries.open_run(tx, job)):
        raise Conflict(f"nothing was started, as a job runs one at a time: {lines.state(tx, under_way)}")
    started = jobs.request_run(tx, job.name, actor, start.request)
    # The first line says that it waits for its turn.
    remarks = [effect.text for effect in started.effects if effect.kind != "waits_its_turn"]
    return _started(f"Started {job.name}", started, *remarks)


def retry(jobs: Jobs, tx: Tx, actor: Actor, words: list[str]) -> str:
    failed = targets.run_meant(tx, targets.Sight.of(tx, jobs.access, actor), "retry", words)
    if isinstance(failed, str):
        return failed
    if (
        failed.retry_of
        and failed.id not in canonical(" ".join(words))
        and double_taps.is_just_started(tx, failed, actor)
    ):
        raise _double_tap(failed)
    try:
        return _started(f"Retrying {failed.job}", jobs.retry(tx, failed.id, actor))
    except Conflict as error:
        remedied = _REMEDY_WITH_A_CHAT_COMMAND.sub(r"/\1", str(error))
        raise Conflict(f"nothing was started: {remedied}") from None


def _given(words: list[str]) -> dict[str, JsonValue]:
    given: dict[str, JsonValue] = {}
    rest = words.copy()
    while rest:
        word = rest.pop(0)
        if "=" not in word and rest[:1] == ["="] and rest[1:]:  # Typed with spaces around the sign.
            word += rest.pop(0) + rest.pop(0)
        name, sign, value = word.partition("=")
        if not (name and sign):
            raise Invalid(f"{one_line(word, 40)!r} is not NAME=VALUE, and a value with spaces needs quotes")
        if name in given:
            raise Invalid(f"{one_line(name, 40)} is given twice")
        given[name] = value
    return given


def _usage(job: Row) -> str:
    declared = queries.definition_of(job).params
    required = parameters.required(declared)
    return " ".join(
        ["/run", job.name, *(f"{name}=VALUE" if name in required else f"[{name}=VALUE]" for name in declared)]
    )


def _double_tap(first: Row) -> Conflict:
    return Conflict(
        f"you have just started {first.job} as {first.id}; "
        f"if you mean another run, wait {double_taps.WINDOW.seconds} seconds"
    )


def _started(what: str, run: Run, *remarks: str) -> str:
    if run.status == "failed":
        return f"{run.job} could not start: {run.reason}"
    # For a job's name, /logs would show the run that was started last.
    reply = (
        f"{what} as {run.id}.{_WAITS.get(run.status, '')}",
        one_line(assignments(run.params), 500),
        *remarks,
        f"To see how it goes: /logs {run.id if run.params or run.status == 'waiting_turn' else run.job}",
    )
    return "\n".join(filter(None, reply))
