"""The tool that runs commands."""

from functools import partial

from pydantic_ai import RunContext

from gateway.util.errors import Invalid
from gateway.util.fields import validated
from scheduler.replay.tool_approvals import ToolCall
from scheduler.runners.agent.calls import NotRun, Result, call_name
from scheduler.runners.agent.tools.gate import Reason, begin_side_effect, permit, recorded, text_schema
from scheduler.runners.agent.turn import Turn
from scheduler.runners.context import Context
from scheduler.state.definition import MAX_COMMAND, Definition

_EDITS = text_schema("command", pattern=r"\S", maxLength=MAX_COMMAND)


async def run_command(run: RunContext[Turn], command: str, reason: Reason = None) -> str:
    """Run a shell command in the job's folder, and get its exit status and output.

    Args:
        command: The command line, for /bin/sh. A person may have to approve it first.
    """

    async def work() -> Result:
        try:
            checked = validated(Definition, {"command": command}).command or ""
        except Invalid as error:
            raise NotRun(f"Not run. {error}") from None
        call = ToolCall(
            "run_command", "Run this command?", checked, arguments={"command": checked}, schema=_EDITS
        )
        checked = (await permit(run, "bash", call))["command"]
        await begin_side_effect(run, checked)
        return await _run(run.deps.context, call_name(run), checked)

    return await recorded(run, work)


async def _run(context: Context, call: str, command: str) -> Result:
    shell, secrets = context.shell, context.config.secrets
    status = await shell.run(command, call, partial(context.recorder.stream, "output", call=call))
    await context.recorder.flush()
    ending = f"Exit status {status}" if status >= 0 else f"Killed by signal {-status}"
    start = f"{ending}\n{shell.note_on_leftovers}"
    text = f"{start}{secrets.redact_output(shell.output)}".rstrip()
    after_output = secrets.storable(start.rstrip())
    return Result(text, "failed" if status else "done", after_output, exit_status=status)
