"""The agent's tools. Their docstrings are what the model reads."""

import asyncio
import importlib
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pydantic_ai import CallDeferred, FunctionToolset, RunContext, Tool
from pydantic_ai.toolsets import AbstractToolset

from gateway.util.text import clip, one_line
from scheduler.plans.profiles import TOOL_CATEGORIES
from scheduler.replay.lease import Parked
from scheduler.replay.tool_approvals import ToolCall
from scheduler.runners.agent import loop
from scheduler.runners.agent.calls import NotRun, call_name
from scheduler.runners.agent.endings import TurnFailed
from scheduler.runners.agent.tools import failing, files, people, shell, web
from scheduler.runners.agent.tools.gate import permit
from scheduler.runners.agent.turn import Turn

_SUB_AGENT = "Another agent has handed you this task. Your final message goes back to it."


async def toolsets_for(turn: Turn) -> list[AbstractToolset[Turn]]:
    """A denied tool is not offered."""
    profile, types = turn.profile, turn.context.lease.plan.delegates
    functions: dict[str, Any] = {
        "ask": people.ask_either if turn.lead else people.ask,
        "run_command": shell.run_command,
        "read_file": files.read_file,
        "list_files": files.list_files,
        "search_files": files.search_files,
        "write_file": files.write_file,
        "edit_file": files.edit_file,
        "fetch_url": web.fetch_url,
        "update_run": people.update_run,
    }
    tools = [_tool(name, function) for name, function in functions.items()]
    if not turn.lead:  # A sub-agent tells its lead, which knows whether the task can do without it.
        tools.append(_tool("fail_run", failing.fail_run))
    if types:
        roles = "; ".join(f"{name} ({one_line(each.type_prompt, 100)})" for name, each in types.items())
        tools.append(_tool("delegate", delegate, f"Hand a task to a sub-agent. Types: {roles}"))
    denied = {category for category, permission in profile.permissions.items() if permission == "deny"}
    offered = [
        each
        for each in tools
        if TOOL_CATEGORIES[each.name] not in denied and each.name not in profile.tools_deny
    ]
    toolsets: list[AbstractToolset[Turn]] = [FunctionToolset(offered)]
    if profile.mcp and "mcp" not in denied:
        mcp = await asyncio.to_thread(importlib.import_module, f"{__name__}.mcp")  # It takes seconds.
        toolsets += [mcp.toolset_for(name, turn) for name in profile.mcp]
    return toolsets


@lru_cache
def _tool(name: str, function: Callable[..., Any], description: str | None = None) -> Tool[Turn]:
    """Working out its schema is slow, and it holds nothing of a run."""
    return Tool(function, name=name, description=description, sequential=True)


async def delegate(run: RunContext[Turn], type: str, task: str) -> str:
    """Hand a task to a sub-agent, and get its result.

    Args:
        type: One of the types named above.
        task: All that it needs to know; it cannot see this conversation.
    """
    lead, types = run.deps, run.deps.context.lease.plan.delegates
    if (profile := types.get(type.strip().lower())) is None:
        raise NotRun(f"There is no type {clip(type, 64)!r}. The types are: {', '.join(types)}")
    await permit(
        run,
        "delegate",
        ToolCall("delegate", f"Hand this task to a {type.strip()} agent?", task, type.strip()),
    )
    instructions = "\n\n".join(filter(None, (profile.type_prompt, _SUB_AGENT, profile.mode_prompt)))
    turn = replace(
        lead, profile=profile, instructions=instructions, prompt=task, name=call_name(run), lead=lead
    )
    try:
        outcome = await loop.take(turn, await toolsets_for(turn))
    except TurnFailed as error:
        raise TurnFailed(replace(error.failure, reason=f"in a sub-agent, {error.failure.reason}")) from None
    if isinstance(outcome, Parked):
        raise CallDeferred
    return outcome.output
