"""Parks a run of each kind and keeps the store, as SQL: `python -m tests.upgrades.keep_store`."""

import asyncio
import os
import sqlite3
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from tests.fakes.model import FakeModel, call
from tests.support.waiting import until
from tests.support.worktree import ManualClock, Worktree
from tests.upgrades.surroundings import STORES, WORKTREE, configure, path_with_stand_ins

_SCRIPT = """set -e
version=$(sayso step build -- sh -c 'echo build >> effects; echo v7')
sayso ask --approval "Deploy $version?"
sayso step deploy -- sh -c "echo deploy-$version >> effects"
"""
_CUT_OFF = """set -e
sayso step migrate -- sh -c 'echo migrate >> effects; sleep 60'
echo after-migrate >> effects
"""


async def park_runs(tree, model):
    async def park(name, status="waiting_answer", **definition):
        tree.add_job(name, **definition)
        await tree.run_is(status, name)

    await tree.start()
    tree.add_job("interrupted", command=_CUT_OFF)
    await until(lambda: tree.lines("effects"))
    await tree.stop()
    await tree.start()
    await tree.run_is("waiting_answer", "interrupted")

    await park("approval", "waiting_approval", command="echo approved >> effects", require_approval=True)
    await park(
        "quorum", "waiting_approval", command="echo agreed >> effects", require_approval=True, policy="both"
    )
    tree.respond(tree.asks("pending")[-1], decision="approve")
    await park("script", command=_SCRIPT)
    await park("backoff", "backoff", command='test "$SAYSO_ATTEMPT" = 2 && echo retried >> effects')
    await park("held", "running", command="sayso runs update --hold --phase rollout")
    await until(lambda: tree.run("held").history[0].worked)

    model.will(call("run_command", command="echo look >> effects"), call("ask", question="Which region?"))
    await park("agent-question", prompt="Look, then ask.", tool_permissions={"bash": "allow"})
    model.will(call("run_command", command="echo clean >> effects"))
    await park("agent-tool", prompt="Clean up.")
    await park("claude-code", prompt="Publish.", backend="claude-code")
    await park("codex", prompt="Upgrade.", backend="codex")


async def keep_store(folder):
    os.environ["PATH"] = path_with_stand_ins(folder / "programs")
    tree = Worktree(folder, ManualClock())
    async with FakeModel() as model:
        configure(tree, model)
        try:
            await park_runs(tree, model)
        finally:
            await tree.finish()
    with closing(sqlite3.connect(folder / ".sayso" / "sayso.db")) as store:
        dump = "".join(f"{statement}\n" for statement in store.iterdump())
    portable = dump.replace(str(folder), WORKTREE).replace(model.url, "http://model.test")
    (STORES / f"{version('sayso')}.sql").write_text(portable)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(keep_store(Path(scratch).resolve()))
