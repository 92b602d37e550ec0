"""Running Codex. It cannot pause at a call, so its sandbox holds it in, and it asks through `sayso mcp`."""

import json
import sys
from dataclasses import dataclass

from gateway.config.agents import Permissions
from gateway.util.errors import SaysoError
from gateway.util.text import one_line
from scheduler.process.processes import TAG_VARIABLE
from scheduler.replay import interruptions, usage
from scheduler.replay.calls import Ending
from scheduler.replay.interruptions import WHOLE_TURN
from scheduler.replay.lease import Finished, Outcome
from scheduler.runners.backends.turn import Event, Turn, events_of

SERVER = "sayso_run"  # The user's own config may have a server named `sayso`, with another token.

_HOW_TO_ASK = (
    f"To ask a person, or to get a yes before something risky, use the tools ask_person and request_approval "
    f"of the MCP server {SERVER}, and then end your turn. You will be resumed with the outcome. "
    "If you cannot do the task, call its tool fail_run."
)
_IF_CUT_OFF = (
    "Codex was at work, and may have been running a command or a tool. `sayso runs logs {}` shows how far it "
    "came. If it runs again, it goes on from there."
)
_NO_MESSAGE = "its model refused, or ended the turn with no message"  # Codex drops a refusal unseen.
_ENDINGS: dict[str, Ending] = {"failed": "failed", "declined": "not_run"}
_UNKNOWN_THREAD = "no rollout found"
_OTHER_PEOPLES_TOOLS = ("apps", "plugins", "browser_use", "computer_use", "image_generation")


async def take_turn(turn: Turn) -> Outcome:
    context, permissions = turn.context, turn.access.permissions
    lease, write = context.lease, context.store.write_with_retry
    arguments, prompt = await _arguments(turn), await turn.prompt(_HOW_TO_ASK)
    if "allow" in (permissions["bash"], permissions["mcp"]):
        # We hear of a command only once it runs, so the whole turn counts as one side effect.
        await write(interruptions.begin_whole_turn, lease, _IF_CUT_OFF.format(lease.run_id))
    process = _Process(turn)
    async with turn.start(arguments) as dialogue:
        dialogue.say(prompt)
        dialogue.say_no_more()
        async for event in events_of(dialogue):
            await process.note(event)
            if process.is_astray:
                break
    if process.ending or process.is_astray or not process.thread_id:
        await write(interruptions.forget_step, lease, WHOLE_TURN)
    if process.is_astray or (not process.thread_id and _UNKNOWN_THREAD in context.shell.output):
        return await turn.session_is_gone()
    return process.ending or turn.died(dialogue.status)


async def _arguments(turn: Turn) -> list[str]:
    permissions, model = turn.access.permissions, turn.context.lease.plan.definition.model
    options = _restrictions(permissions)
    servers: dict[str, object] = {}
    if permissions["mcp"] == "deny":
        servers = {name: {"enabled": False} for name in await _configured_servers(turn, options)}
    if permissions["ask"] != "deny":
        servers[SERVER] = {
            "command": sys.executable,
            "args": ["-EP", "-m", "operator_api", "mcp"],
            "env_vars": ["SAYSO_URL", "SAYSO_TOKEN", "SAYSO_RUN_ID", TAG_VARIABLE],
            "enabled_tools": ["ask_person", "request_approval", "fail_run"],
            "default_tools_approval_mode": "approve",
            "required": True,
            "startup_timeout_sec": 120,
        }
    return [
        *("exec", "--json", "--skip-git-repo-check"),
        "--ignore-rules",  # A rule can let a command out of the sandbox.
        f"--sandbox={'workspace-write' if permissions['edit'] == 'allow' else 'read-only'}",
        *options,
        *_options({"mcp_servers": servers}),
        *([f"--model={model}"] if model else []),
        *(["resume", turn.thread.id] if turn.thread.id else []),
        "-",
    ]


def _restrictions(permissions: Permissions) -> list[str]:
    off: dict[str, dict[str, object]] = {
        "bash": {"features.shell_tool": False},
        "read": {"features.view_image": False},
        "web": {"web_search": "disabled"},
        "mcp": {f"features.{name}": False for name in _OTHER_PEOPLES_TOOLS},
        "delegate": {"agents.enabled": False},
    }
    values: dict[str, object] = {
        "approval_policy": "never",
        "features.goals": False,  # With a goal, it would go on working when it should wait for a person.
        "sandbox_workspace_write.network_access": permissions["web"] == "allow",
    }
    for category, permission in permissions.items():
        values |= off.get(category, {}) if permission == "deny" else {}
    return _options(values)


async def _configured_servers(turn: Turn, options: list[str]) -> list[str]:
    """Codex can switch MCP servers off only by name."""
    async with turn.start([*options, "mcp", "list", "--json"]) as dialogue:
        dialogue.say_no_more()
        lines = [line async for line in dialogue.lines()]
    try:
        return [server["name"] for server in json.loads("\n".join(lines))]
    except (ValueError, KeyError, TypeError):
        complaint = one_line(turn.context.shell.output[-500:], 500)
        raise SaysoError(f"`codex mcp list` failed, so mcp=deny cannot be enforced: {complaint}") from None


def _options(values: dict[str, object]) -> list[str]:
    return [f"--config={key}={_toml(value)}" for key, value in values.items()]


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


@dataclass
class _Process:
    turn: Turn
    thread_id: str = ""
    ending: Outcome | None = None
    _last_message: str = ""

    @property
    def is_astray(self) -> bool:
        """Codex may start a new thread, without a word, where it should have resumed ours."""
        return bool(self.thread_id) and self.turn.thread.id not in (None, self.thread_id)

    async def note(self, event: Event) -> None:
        turn = self.turn
        match event:
            case {"type": "thread.started", "thread_id": str(started)}:
                self.thread_id = started
            case {"type": "item.completed", "item": {"type": "error", "message": warning}}:
                await turn.record("error", warning)  # The turn goes on after these.
            case {"type": "item.started" | "item.completed" as stage, "item": dict(item)}:
                await turn.model_replied(self.thread_id)
                await (self._started(item) if stage == "item.started" else self._completed(item))
            case {"type": "turn.completed"}:
                await turn.model_replied(self.thread_id)
                await self._count(event.get("usage") or {})
                said = self._last_message
                self.ending = Finished(said) if said.strip() else turn.failed(_NO_MESSAGE)
            case {"type": "turn.failed", "error": {"message": str(cause)}}:
                self.ending = turn.failed(cause)

    async def _started(self, item: Event) -> None:
        self._last_message = ""  # What it said before a call is not its result.
        if item.get("type") in ("command_execution", "mcp_tool_call"):
            await self._record_call(item)

    async def _completed(self, item: Event) -> None:
        record = self.turn.record
        match item:
            case {"type": "agent_message", "text": text}:
                self._last_message = text
                await record("text", text)
            case {"type": "reasoning", "text": text}:
                await record("thinking", text)
            case {"type": "command_execution", "exit_code": int(status), "aggregated_output": output}:
                await self._record_result(item, f"Exit status {status}\n{output}".rstrip())
            case {"type": "mcp_tool_call"}:
                await self._record_result(item, item.get("error") or item.get("result"))
            case {"type": _}:
                await self._record_result(item, item.get("aggregated_output") or "")

    async def _record_call(self, item: Event) -> None:
        about = self._about(item)
        given = item.get("command") or item.get("arguments", item)
        await self.turn.record("tool_call", given, key=about["call"], starts=True, **about)

    async def _record_result(self, item: Event, content: object) -> None:
        await self._record_call(item)  # Of some calls we hear only when they end.
        ending = _ENDINGS.get(str(item.get("status")), "failed" if item.get("exit_code") else "done")
        await self.turn.record("tool_result", content, ending=ending, **self._about(item))

    def _about(self, item: Event) -> dict[str, str]:
        """Each process numbers its items from the start."""
        tool = "command" if item["type"] == "command_execution" else item.get("tool") or item["type"]
        return {"tool": tool, "call": f"call-{self.turn.context.lease.epoch}.{item.get('id')}"}

    async def _count(self, total: Event) -> None:
        context, before = self.turn.context, self.turn.thread.tokens
        after = (total.get("input_tokens") or 0, total.get("output_tokens") or 0)
        read, written = (max(now - then, 0) for now, then in zip(after, before, strict=True))
        await context.store.write_with_retry(usage.add, context.lease, read, written)
        await self.turn.save(tokens=after)
