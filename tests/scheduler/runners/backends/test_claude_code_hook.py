"""Someone's own Claude Code, with Sayso's hook installed."""

import asyncio
import json
import re
from pathlib import Path
from subprocess import DEVNULL, PIPE

import pytest

from tests.fakes.streaming import use
from tests.scheduler.runners.backends.claude_jobs import DEPLOY, question
from tests.support.waiting import until

pytestmark = pytest.mark.agent_programs


async def test_someones_own_claude_code_asks_through_the_installed_hook(tree, sayso, claude):
    await tree.start()
    await sayso.ok("hook", "claude-code", "--install", SAYSO_URL=tree.url, SAYSO_TOKEN=tree.token("ask"))
    claude.will(DEPLOY, DEPLOY, DEPLOY)
    session = await sayso.start("--print", "--permission-mode=manual", stdin=b"Deploy.", program="claude")

    ask = await tree.pending_ask()
    assert ask.body == f"Claude Code in {tree.path}\n\ncommand:\necho once >> deployed"
    tree.respond(ask, decision="approve", arguments={"command": "echo edited >> deployed"})
    tree.respond(await tree.pending_ask(), decision="reject", comment="once is enough")
    await tree.pending_ask()
    session.process.terminate()
    await session.result()
    assert "Rejected by ana: once is enough" in claude.results()[1]
    await until(lambda: not tree.asks("pending"), "the withdrawal")

    await tree.stop()
    claude.will(DEPLOY, "I could not.")
    out = await sayso.ok("--print", "--permission-mode=manual", stdin=b"Deploy.", program="claude")
    assert (out.strip(), tree.lines("deployed")) == ("I could not.", ["edited"])


async def test_an_approved_plan_ends_plan_mode_in_someones_own_claude_code(tree, sayso, claude):
    await tree.start()
    await sayso.ok("hook", "claude-code", "--install", SAYSO_URL=tree.url, SAYSO_TOKEN=tree.token("ask"))
    claude.will(
        use("AskUserQuestion", questions=[question("Which?", "a", "b")]), use("ExitPlanMode"), "Done."
    )
    # The tool is offered only where someone could answer a prompt. Here nobody but the hook does.
    session = await asyncio.create_subprocess_exec(
        *("claude", "--print", "--verbose", "--permission-mode=plan", "--permission-prompt-tool=stdio"),
        *("--input-format=stream-json", "--output-format=stream-json"),
        stdin=PIPE,
        stdout=DEVNULL,
        cwd=tree.path,
    )
    try:
        session.stdin.write(b'{"type": "user", "message": {"role": "user", "content": "Plan it."}}\n')
        ask = await tree.pending_ask()  # By now the model has been told which file the plan goes in.
        plan = Path(re.search(r"/[\w/.-]+/plans/[\w-]+\.md", json.dumps(claude.requests))[0])
        plan.parent.mkdir(exist_ok=True)
        plan.write_text("1. Rename the table")
        tree.respond(ask, text="a")
        ask = await tree.pending_ask()
        assert "1. Rename the table" in ask.body
        tree.respond(ask, decision="approve")
        await until(lambda: claude.results()[1:], "the end of plan mode")
    finally:
        session.kill()
        await session.wait()
    assert "approved" in claude.results()[1] and "edited" not in claude.results()[1]
