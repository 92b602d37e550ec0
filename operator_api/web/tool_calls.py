"""Gathering what a run has stored about each tool call, as `scheduler/replay/calls.py` describes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gateway.model.asks import Ask
from scheduler.state.models import Run
from scheduler.state.sessions import Entry

_ENDED = {
    "done": ("verified", "done"),
    "failed": ("failed", "failed"),
    "not_run": ("rejected", "refused, never ran"),
}


@dataclass
class Record:
    """Of a run, or of one of its calls. A sub-agent's work belongs to the call that started it."""

    entries: list[Entry] = field(default_factory=list)
    asks: list[Ask] = field(default_factory=list)
    calls: list["Call"] = field(default_factory=list)

    @property
    def is_waiting(self) -> bool:
        return any(ask.status == "pending" for ask in self.asks) or any(
            each.is_waiting for each in self.calls
        )


@dataclass(kw_only=True)
class Call(Record):
    request: Entry
    result: Entry | None = None
    permissions: list[Entry] = field(default_factory=list)
    is_left_behind: bool = False
    """The model has had a new prompt since, or has made other calls in its place."""

    def add(self, entry: Entry) -> None:
        if entry.kind == "tool_result":
            self.result = entry
        else:
            (self.permissions if entry.kind == "permission" else self.entries).append(entry)

    def standing(self, run: Run) -> tuple[str, str]:
        """A status, which gives it a colour, and the words for it."""
        if self.result:
            status, words = _ENDED.get(self.result.detail.get("ending", ""), ("", "ended"))
            return status, words + (", in an earlier run" if "ran_in" in self.result.detail else "")
        if self.is_waiting:
            return "pending", "waiting for a person"
        is_over = bool(run.finished_at) or self.is_left_behind
        if any(each.detail.get("starts") for each in (self.request, *self.permissions)):
            if run.status == "running" and not is_over:
                return "running", "running"
            return ("failed", "cut off, with no result") if is_over else ("", "not finished")
        if self.asks and all(ask.kind == "question" for ask in self.asks):
            return "", "ended with no result" if is_over else "not finished"
        return ("skipped", "never ran") if is_over else ("", "not started")


def gather(entries: Sequence[Entry], asks: Sequence[Ask], call_of_ask: Mapping[str, str]) -> Record:
    """What names no call stays with the run, as all does that 0.1.0 stored."""
    run = Record()
    made = {
        each.seq: Call(request=each) for each in entries if each.kind == "tool_call" and "call" in each.detail
    }
    # Claude Code's hook can report a call before its stream does.
    named = {call.request.detail["call"]: call for call in reversed(made.values())}
    names = _with_replaced(call_of_ask, asks)
    for entry in entries:
        name, lead = entry.detail.get("call"), named.get(entry.agent, run)
        if call := made.get(entry.seq):
            named[name].is_left_behind = named[name] is not call
            named[name] = call
            lead.calls.append(call)
            lead.entries.append(entry)
        elif name in named:
            named[name].add(entry)
        else:
            lead.entries.append(entry)
            if entry.kind == "user" and "ask" not in entry.detail:
                for earlier in lead.calls:
                    earlier.is_left_behind = True
    for ask in asks:
        named.get(names.get(ask.id), run).asks.append(ask)
    return run


def _with_replaced(call_of_ask: Mapping[str, str], asks: Sequence[Ask]) -> dict[str, str]:
    """An edit can put a new ask in the place of another. The run knows only one of them."""
    names = dict(call_of_ask)
    for ask in (*asks, *reversed(asks)):
        if name := names.get(ask.id):
            names |= dict.fromkeys(filter(None, (ask.replaces, ask.replaced_by)), name)
    return names
