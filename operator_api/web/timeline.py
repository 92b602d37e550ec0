"""What happened in a run, in order."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from pydantic_core import from_json

from gateway.model import arguments
from gateway.model.asks import GRANT_WORDS, Ask
from gateway.model.forms import as_text
from gateway.model.headlines import headline
from gateway.util.durations import format_duration
from gateway.util.errors import Invalid
from gateway.util.text import listed, one_line, plural, program_output, sentence
from operator_api.events.wording import assignments
from operator_api.web.wording import DECIDED
from scheduler.state import logs
from scheduler.state.models import Run
from scheduler.state.sessions import Entry

_LONGEST_TEXT = 20_000
_FIRST_STEPS, _LAST_STEPS = 50, 150
_ENTRY_TITLES = {
    "user": "Prompt",
    "text": "The model wrote",
    "tool_call": "Called",
    "tool_result": "Result of",
    "permission": "Permission for",
    "note": "Note",
}
_OPENINGS = {"schedule": "Fell due", "manual": "Started by hand", "import": "Imported"}


@dataclass(frozen=True)
class Moment:
    at: datetime
    title: str
    status: str = ""
    """Gives it a colour."""
    aside: str | None = None
    text: str | None = None
    ask_id: str | None = None
    run_id: str | None = None
    """Another run that it is about."""
    steps: list[str] | None = None
    """For a step or for output: whose output belongs here. Empty for the script's own."""
    output: list[Entry] = field(default_factory=list)
    call: int | None = None
    """For a tool call: the number of its entry."""
    inner: list["Moment"] = field(default_factory=list)


def _opening(run: Run) -> str:
    if run.retry_of:
        return "Started as a retry"
    if run.after:
        return f"Started after {run.after.job}"
    by_a_program = (run.started_by or "").startswith(("token ", "trigger "))
    return f"Started by {run.started_by}" if by_a_program else _OPENINGS[run.trigger]


def moments(
    run: Run,
    entries: Sequence[Entry],
    asks: Sequence[Ask],
    retry: Run | None = None,
    calls: Mapping[int, Moment] = {},
) -> list[Moment]:
    has_tool_calls = any(entry.kind == "tool_call" for entry in entries)
    found = [  # Of two at one instant, the earlier here comes first.
        Moment(run.created_at, _opening(run), run_id=run.retry_of or (run.after.run if run.after else None)),
        *(moment for ask in asks if ask.created_at == run.created_at for moment in of_ask(ask)),
        *_attempts(run),
        *([] if has_tool_calls else _steps(run, logs.gaps(entries))),  # An agent's steps are its tool calls.
        *_notices(entries),
        *of_entries(entries, calls),
        *(moment for ask in asks if ask.created_at != run.created_at for moment in of_ask(ask)),
        *_endings(run),
    ]
    if retry:
        found.append(Moment(retry.created_at, f"Retried by {retry.started_by}", run_id=retry.id))
    return _thinned(in_order(found))


def in_order(found: list[Moment]) -> list[Moment]:
    return _with_output_joined(sorted(found, key=lambda moment: moment.at))


def with_output(found: Sequence[Moment]) -> Iterator[Moment]:
    """Those inside others too."""
    for moment in found:
        if moment.output:
            yield moment
        yield from with_output(moment.inner)


def of_entries(entries: Sequence[Entry], calls: Mapping[int, Moment]) -> list[Moment]:
    """`calls` take the places of the entries with their numbers."""
    return [*_entries(entries, calls), *_of_the_script(entries)]


def _with_output_joined(found: list[Moment]) -> list[Moment]:
    """Only where nothing happened in between, so that no output moves above what came before it."""
    joined: list[Moment] = []
    for moment in found:
        if moment.output and joined and joined[-1].steps == moment.steps:
            joined[-1].output.extend(moment.output)
        else:
            joined.append(moment)
    return joined


def _thinned(found: list[Moment]) -> list[Moment]:
    """Of very many steps, those in the middle are left out, unless they failed."""
    routine = [n for n, each in enumerate(found) if each.steps is not None and each.status != "failed"]
    if left_out := routine[_FIRST_STEPS:-_LAST_STEPS]:
        title = f"Left out from here on: {plural(len(left_out), 'more step')}, or their output"
        found[left_out[0]] = Moment(found[left_out[0]].at, title, aside="see the download")
    hidden = set(left_out[1:])
    return [each for n, each in enumerate(found) if n not in hidden]


def seconds_waited(asks: Sequence[Ask], now: datetime) -> float:
    """Time during which several asks were open counts once."""
    total, counted_until = 0.0, None
    for ask in sorted(asks, key=lambda ask: ask.created_at):
        start = max(ask.created_at, counted_until or ask.created_at)
        counted_until = max(ask.closed_at or now, start)
        total += (counted_until - start).total_seconds()
    return total


def _attempts(run: Run) -> Iterator[Moment]:
    for each in run.history:
        given = f"with {one_line(assignments(run.params), 200)}" if run.params and each.number == 1 else None
        yield Moment(each.started_at, f"Attempt {each.number} began", "running", given)


def _steps(run: Run, gaps: Sequence[logs.Gap]) -> Iterator[Moment]:
    for step in run.steps:
        title = _step_title(step.name)
        if step.finished_at is None:
            status, aside = ("running", "running") if step.running else ("failed", "cut off")
            yield Moment(step.started_at, title, status, aside, step.command, steps=[step.name])
        else:
            ending = f"exit status {step.exit_status}" if step.exit_status else "done"
            aside = f"{ending} in {_between(step.started_at, step.finished_at)}"
            aside += ", after a no" if step.after_no else ""
            aside += ", in an earlier run" if step.ran_in else ""
            if any(gap.covers(step.started_at, step.finished_at) for gap in gaps):
                aside += "; whatever it printed was left out"
            status = "failed" if step.exit_status else "verified"
            yield Moment(
                step.started_at, title, status, aside, step.command, run_id=step.ran_in, steps=[step.name]
            )


def _step_title(name: str) -> str:
    return f"Step {name}" if name else "Command"


def _notices(entries: Sequence[Entry]) -> Iterator[Moment]:
    for entry in entries:
        detail = entry.detail
        if detail.get("notice") == "interruption":
            yield Moment(entry.at, "Interrupted", "failed", "Sayso had stopped while the run was working")
        elif detail.get("notice") == "cut_off":
            at, name = datetime.fromisoformat(detail["started_at"]), detail["step"]
            title, command = _step_title(name), detail["command"]
            yield Moment(at, title, "failed", "cut off", command, run_id=detail["ran_in"], steps=[name])


def _of_the_script(entries: Sequence[Entry]) -> Iterator[Moment]:
    last_output: Entry | None = None
    for entry in entries:
        if entry.detail.get("start") == "resume":
            yield Moment(entry.at, "The script started again", "running", "finished steps are not repeated")
        elif entry.kind == "output" and "left_out" in entry.detail:
            title = f"Left out from here on: {entry.detail['left_out']:,} characters of output"
            yield Moment(
                (last_output or entry).at, title, aside="a long log keeps only its start and its end"
            )
        elif entry.kind == "output" and entry.text:
            last_output = entry
            steps = logs.steps_of(entry)
            title = f"Output of {logs.naming(steps)}" if steps else "Output"
            yield Moment(entry.at, title, steps=steps, output=[entry])


def _entries(entries: Sequence[Entry], calls: Mapping[int, Moment]) -> Iterator[Moment]:
    for entry in entries:
        # An ask has its own record of comments, which says who wrote them.
        if entry.kind not in _ENTRY_TITLES or (entry.kind in ("user", "text") and "ask" in entry.detail):
            continue
        title = f"{_ENTRY_TITLES[entry.kind]} {entry.detail.get('tool') or ''}".strip()
        aside = "sub-agent" if entry.agent else entry.detail.get("phase")
        yield calls.get(entry.seq) or Moment(entry.at, title, aside=aside, text=text_of(entry))


def text_of(entry: Entry) -> str:
    text = program_output(entry.text)
    if entry.kind == "tool_call":
        text = _readable(text)
    if len(text) > _LONGEST_TEXT:
        return f"[… the download has what came before …]\n{text[-_LONGEST_TEXT:]}"
    return text


def _readable(call: str) -> str:
    """A call's arguments as an ask shows them. A model may have written anything, though."""
    with suppress(ValueError, Invalid):
        if isinstance(given := from_json(call), dict):
            return arguments.shown("", given)
    return call


def of_ask(ask: Ask) -> Iterator[Moment]:
    files = f"with {listed([each.name for each in ask.attachments])}" if ask.attachments else None
    yield Moment(ask.created_at, f"Asked: {headline(ask, 200)}", "pending", files, ask_id=ask.id)
    yield from _discussion(ask)
    for vote in ask.decisions:
        status = DECIDED[vote.decision]
        aside = f"via {vote.via}, after {_between(ask.created_at, vote.at)}"
        title = f"{vote.person} {status}" + (f" {GRANT_WORDS[vote.grant]}" if vote.grant else "")
        title += f" on behalf of {vote.on_behalf_of}" if vote.on_behalf_of else ""
        words = ask.answer if vote.decision == "answer" else vote.comment
        yield Moment(vote.at, title, status, aside, words)
    if ask.closed_at and (ask.status in ("expired", "cancelled") or not ask.decisions):
        aside = f"after {_between(ask.created_at, ask.closed_at)}"
        yield Moment(ask.closed_at, sentence(ask.outcome).removesuffix("."), ask.status, aside, ask.remark)


def _discussion(ask: Ask) -> Iterator[Moment]:
    for comment in ask.comments:
        who = "The agent" if comment.role == "agent" else comment.person
        yield Moment(comment.at, f"{who} commented", text=comment.text)
    for extension in ask.extensions:
        yield Moment(extension.at, f"{extension.person} extended the deadline")
    if ask.edited_by:
        before, after = ask.original_arguments or {}, ask.arguments or {}
        changes = (
            f"{name}: {as_text(before.get(name, ''))} → {as_text(after.get(name, ''))}"
            for name in before | after
            if before.get(name) != after.get(name)
        )
        # An edit comes with its editor's yes, or opens a new ask if it needs more votes.
        at = max((each.at for each in ask.decisions if each.person == ask.edited_by), default=ask.created_at)
        yield Moment(
            ask.created_at if ask.replaces else at, f"{ask.edited_by} edited it", text="\n".join(changes)
        )


def _endings(run: Run) -> Iterator[Moment]:
    for each in run.history:
        if each.finished_at and each.finished_at != run.finished_at:
            yield Moment(
                each.finished_at, f"Attempt {each.number} {each.status}", each.status, text=each.reason
            )
    if run.finished_at:
        yield Moment(run.finished_at, run.status.capitalize(), run.status, text=run.reason)


def _between(start: datetime, end: datetime) -> str:
    return format_duration((end - start).total_seconds())
