"""Why a command failed: the step that it stopped at, and the line of output that says most.

A shell does not tell which command ended it. That is inferred from the ledger, and from when each piece of
output arrived. In doubt, no step is blamed, and the last one to fail is only mentioned.
"""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from gateway.model.asks import Ask
from gateway.store import Row, Tx
from gateway.util.text import one_line, program_output
from scheduler.replay import interruptions, secret_marks
from scheduler.replay.lease import Lease
from scheduler.runners.context import Context
from scheduler.runners.step_failures import shown, step_failure
from scheduler.state.tables import run_asks, steps

# Any program may exit with 1 or 2, and those above 125 are the shell's. The rest are seldom a coincidence.
_DISTINCTIVE = range(3, 126)
_ERROR = re.compile(r"(?:error|exception|fatal|panic)(?:\[\w+\])?:|^\W*(?:error|fatal)\b", re.IGNORECASE)
_LAST_LINES = 5
_END_OF_A_STEP = 32 * 1024


def of_exit(tx: Tx, context: Context, began: datetime, status: int) -> str:
    """The reason for a script that began then, and exited with this status."""
    lease = context.lease
    this_start = {"run_id": lease.run_id, "epoch": lease.epoch}
    reached = [step for step in tx.find_all(steps, **this_start) if step.finished_at]
    last_ask = tx.find(run_asks, **this_start, latest=True)
    script = _Script(
        context,
        ran=[step for step in reached if step.started_at >= began],
        replayed=[step for step in reached if step.started_at < began],
        asks=list(context.ledger.asked(tx, lease).values()),
        last_asked_in=last_ask.step if last_ask else None,
    )
    if step := script.stopped_at(status):
        return script.failure_of(step)
    reason = _with_line(f"exit status {status}", script.own_last_words())
    earlier = script.last_failed()
    return f"{reason}; earlier, {script.failure_of(earlier)}" if earlier else reason


def step_under_way(tx: Tx, lease: Lease) -> str | None:
    """The innermost. An agent's steps are tool calls, whose names mean nothing to a reader."""
    unfinished = interruptions.unfinished_steps(tx, lease) if lease.plan.definition.command else ()
    return shown(unfinished[-1].name) if unfinished else None


@dataclass(frozen=True)
class _Script:
    context: Context
    ran: Sequence[Row]
    replayed: Sequence[Row]
    asks: Sequence[Ask]
    last_asked_in: str | None
    """Where it asked last, if no step has begun since. Empty outside any step."""

    def stopped_at(self, status: int) -> Row | None:
        failed = (step for step in reversed(self.ran) if step.exit_status == status)
        return next((step for step in failed if not self._got_past(step)), None)

    def last_failed(self) -> Row | None:
        """But for one that succeeded on a later try, or inside a step that succeeded."""
        reached: list[Row] = sorted([*self.replayed, *self.ran], key=lambda step: step.seq)
        succeeded = [step.name for step in reached if step.exit_status == 0]
        for step in reversed(reached):
            if step.exit_status and not any(_is_inside(f"{step.name}/", name) for name in succeeded):
                return step
        return None

    def failure_of(self, step: Row) -> str:
        return _with_line(step_failure(step.name, step.exit_status), self._last_words_of(step))

    def _last_words_of(self, step: Row) -> str | None:
        if raised := self._raised_by(step):
            return raised[0]
        during = self._printed(lambda moment: step.started_at <= moment <= step.finished_at)
        lines = self._news(during, self.replayed)
        # A program that buffers its standard output, as Python does, may print that after its error.
        relayed = set(self._output_of(step))
        overtaking = [line for line in lines if line not in relayed] if relayed else []
        captured = self._output_of(step) if step.output_is_used else []
        return _last_error(lines) or _last_error(overtaking) or _last(lines) or _last_error(captured)

    def _raised_by(self, step: Row) -> list[str]:
        """The exception of a step in Python, as a traceback ends with it."""
        output, _ = secret_marks.take_out(step.output or b"", self.context.config.secrets)
        with suppress(ValueError, RecursionError):
            match json.loads(output):
                case {"classes": [str(kind), *_], "message": str(message)}:
                    name = kind.rpartition(".")[2]
                    return self._lines(f"{name}: {message}" if message else name)
        return []

    def own_last_words(self) -> str | None:
        """What a step printed is about that step, so only what follows the last one counts."""
        end = max((step.finished_at for step in self.ran), default=None)
        since = self._printed(lambda moment: end is None or moment >= end)
        lines = self._news(since, [*self.replayed, *self.ran])
        return _last_error(lines) or _last(lines)

    def _got_past(self, step: Row) -> bool:
        around = [other for other in self.ran if _is_inside(step.name, other.name)]
        others = [other for other in self.ran if not _is_inside(step.name, other.name)]
        if around and around[-1].exit_status != step.exit_status:
            return True
        if self.last_asked_in is not None and not _is_inside(f"{self.last_asked_in}/", step.name):
            return True
        later = (other for other in others if other.seq > step.seq and other.started_at >= step.finished_at)
        if any(not _is_inside(other.name, step.name) for other in later):
            return True
        end = max(other.finished_at for other in others)
        since, raised = self._printed(lambda moment: moment > end), self._raised_by(step)
        if raised and "\n".join(since).endswith("\n".join(raised)):
            return False  # Nothing caught it.
        return step.exit_status not in _DISTINCTIVE and bool(since)

    def _news(self, lines: list[str], earlier: Sequence[Row]) -> list[str]:
        """The lines that follow every answer, and the output of these steps."""
        old = {line for step in earlier for line in self._output_of(step)[-1:]}
        for ask in self.asks:
            old.update(self._lines(ask.answer or ask.status)[-1:])
        if self.asks:
            old.update(("}", "Nobody answered in time, so this is the default."))  # The first ends `--json`.
        start = max((number for number, line in enumerate(lines, 1) if line in old), default=0)
        return lines[start:]

    def _printed(self, when: Callable[[datetime], bool]) -> list[str]:
        return self._lines(self.context.shell.output_when(when))

    def _output_of(self, step: Row) -> list[str]:
        return self._lines((step.output or b"")[-_END_OF_A_STEP:].decode(errors="replace"))

    def _lines(self, text: str) -> list[str]:
        secrets = self.context.config.secrets
        plain = secrets.redact(program_output(secrets.redact(text)))
        return [line.strip() for line in plain.split("\n") if line.strip()]


def _with_line(reason: str, line: str | None) -> str:
    return f"{reason}: {one_line(line, 200)}" if line else reason


def _last_error(lines: Sequence[str]) -> str | None:
    return _last([line for line in lines[-_LAST_LINES:] if _ERROR.search(line)])


def _last(lines: Sequence[str]) -> str | None:
    return lines[-1] if lines else None


def _is_inside(name: str, outer: str) -> bool:
    return name.startswith(f"{outer}/")
