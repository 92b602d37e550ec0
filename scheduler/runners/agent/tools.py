"""The agent's tools. Each goes through the ledger, so a call that is made again gives its first result.

The docstrings are what the model reads.
"""

from pydantic_ai import CallDeferred, RunContext, Tool, ToolFailed

from gateway.asks.models import Ask, AskRequest
from gateway.errors import Invalid
from gateway.fields import validated
from scheduler.ledger import StepResult
from scheduler.models import Definition
from scheduler.plans import Plan
from scheduler.runners.agent.journal import call_name
from scheduler.runners.context import Context


def tools_for(plan: Plan) -> list[Tool[Context]]:
    """A denied tool is not offered."""
    tools: dict[str, Tool[Context]] = {
        "ask": Tool(ask, sequential=True),
        "bash": Tool(run_command, sequential=True),
    }
    return [tools[category] for category, permission in plan.permissions.items() if permission != "deny"]


async def ask(
    run: RunContext[Context], question: str, context: str = "", options: list[str] | None = None
) -> str:
    """Ask a person and get their answer. It can take days, which costs nothing.

    Args:
        question: One short question.
        context: What they need to know to answer; they cannot see this conversation.
        options: Answers to choose from. They may still write their own.
    """
    asked = await _closed_ask(
        run, kind="question", title=question, body=context, options=options, allow_other=True
    )
    if asked.answer is None:
        raise ToolFailed(f"Nobody answered: the question was {asked.summary}.")
    return asked.answer


async def run_command(run: RunContext[Context], command: str) -> str:
    """Run a shell command in the job's folder, and get its exit status and output.

    Args:
        command: The command line, for /bin/sh. A person may have to approve it first.
    """
    try:
        command = validated(Definition, {"command": command}).command or ""
    except Invalid as error:
        raise ToolFailed(f"Not run. {error}") from None
    if run.deps.stretch.plan.permissions["bash"] != "allow":
        approval = await _closed_ask(run, kind="approval", title="Run this command?", body=command)
        if approval.status != "approved":
            raise ToolFailed(f"Not run: the approval was {approval.summary}")
    result = await _run_once(run.deps, call_name(run), command)
    if result.truncated:
        return "The command was interrupted. A person said to treat it as done; its output is lost."
    return f"Exit status {result.exit_status}\n{result.output.decode()}".rstrip()


async def _closed_ask(run: RunContext[Context], **fields: object) -> Ask:
    """Parks the run while the ask is open."""
    context = run.deps
    try:
        request = validated(AskRequest, fields)
        asked = await context.store.write_eventually(
            context.ledger.ask, context.stretch, call_name(run), request
        )
    except Invalid as error:
        raise ToolFailed(f"Nobody was asked. {error}") from None
    if asked.status == "pending":
        raise CallDeferred
    return asked


async def _run_once(context: Context, name: str, command: str) -> StepResult:
    store, ledger, stretch, redact = (
        context.store,
        context.ledger,
        context.stretch,
        context.config.secrets.redact,
    )
    if earlier := await store.read(ledger.result_of, stretch, name):
        return earlier
    if await store.write_eventually(ledger.begin_step, stretch, name, redact(command)) == "wait":
        raise CallDeferred
    status = await context.shell.run(command, step=name)
    result = StepResult(status, redact(context.shell.output).encode())
    # The command may itself have called `sayso ask`.
    if await store.write_eventually(ledger.finish_step, stretch, name, result) == "wait":
        raise CallDeferred
    return result
