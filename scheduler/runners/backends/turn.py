"""A backend's work under one lease: starting its program, and keeping the record of what that says."""

import json
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any

from gateway.model.asks import Ask
from gateway.util.text import clip, one_line
from scheduler.plans.backend_permissions import Program
from scheduler.plans.profiles import AgentPermissions
from scheduler.process.shell import Dialogue
from scheduler.replay.lease import Failed
from scheduler.runners.backends import prompts, threads
from scheduler.runners.backends.threads import Thread
from scheduler.runners.context import Context
from scheduler.state import queries
from scheduler.state.sessions import EntryKind

Event = dict[str, Any]

_LONGEST_ENTRY = 50_000
_CANNOT_ASK = "You cannot ask anyone; if you are stuck, say why and stop."


async def events_of(dialogue: Dialogue) -> AsyncIterator[Event]:
    async for line in dialogue.lines():
        try:
            event = json.loads(line)
        except ValueError:  # A wrapper or a version manager may print something of its own.
            continue
        if isinstance(event, dict):
            yield event


@dataclass
class Turn:
    context: Context
    program: Program
    executable: str
    access: AgentPermissions
    thread: Thread
    news: list[Ask]
    """Closed asks that the model has not heard the outcome of."""

    async def prompt(self, how_to_ask: str) -> str:
        """The task or, if the model has that, what has happened since. It is now on record as said."""
        context, lease = self.context, self.context.lease
        if self.thread.has_task:
            run = await context.store.read_with_retry(queries.get_run, lease.run_id)
            text = prompts.continuation(self.news, run.steps, context.last_failure)
        else:
            may_ask = self.access.permissions["ask"] != "deny"
            text = prompts.task(
                lease, how_to_ask if may_ask else _CANNOT_ASK, left_midway=self.thread.left_midway
            )
        await self.record("user", text)
        return context.config.secrets.redact(text)

    def start(
        self, arguments: Sequence[str], environment: Mapping[str, str] = {}
    ) -> AbstractAsyncContextManager[Dialogue]:
        return self.context.shell.converse([self.executable, *arguments], environment)

    async def model_replied(self, thread_id: str) -> None:
        """Only now is it certain that the backend has the session, and our prompt in it."""
        if self.news or not self.thread.has_task:
            told, self.news = [*self.thread.told, *(ask.id for ask in self.news)], []
            await self.save(id=thread_id, has_task=True, told=told)

    async def save(self, **changes: object) -> None:
        self.thread = self.thread.model_copy(update=changes)
        await self.context.store.write_with_retry(threads.save, self.context.lease, self.thread)

    async def record(self, kind: EntryKind, content: object, **detail: str | bool) -> None:
        text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
        storable = self.context.config.secrets.storable
        await self.context.recorder.record(
            kind,
            clip(storable(text), _LONGEST_ENTRY),
            **{name: storable(each) if isinstance(each, str) else each for name, each in detail.items()},
        )

    async def session_is_gone(self) -> Failed:
        gone = self.thread.id
        await self.save(id=None)
        return Failed(
            f"{self.program.name} no longer has the session {gone}: it has deleted it, or it is on another "
            "machine or account. The job's next run starts a new one",
            retryable=False,
        )

    def failed(self, cause: str) -> Failed:
        return Failed(f"{self.program.name} failed: {self._brief(cause)}")

    def died(self, status: int) -> Failed:
        how = (
            f"was killed by signal {-status}" if status < 0 else f"exited with status {status} and no result"
        )
        complaints = self.context.shell.output.strip()
        last_words = self._brief(complaints.rpartition("\n")[2]) if status > 0 else ""
        return Failed(
            f"executor_died: {self.program.name} {how}{last_words and ': '}{last_words}", complaints
        )

    def _brief(self, text: str) -> str:
        return one_line(self.context.config.secrets.storable(text), 500)
