"""Parks a run of each kind and keeps the store, as SQL: `python -m tests.upgrades.keep_store`."""

import asyncio
import os
import sqlite3
import sys
import tempfile
import zlib
from contextlib import closing
from datetime import timedelta
from functools import partial
from importlib.metadata import version
from pathlib import Path

from gateway.model.people import OPERATOR
from tests.fakes.model import FakeModel, call
from tests.support.waiting import until
from tests.support.worktree import ManualClock, Worktree
from tests.upgrades.surroundings import STORES, WORKTREE, configure, path_with_stand_ins, write_files

_SCRIPT = """set -e
version=$(sayso step build -- sh -c 'echo build >> effects; echo v7')
sayso ask --approval "Deploy $version?"
sayso step deploy -- sh -c "echo deploy-$version >> effects"
"""
_CUT_OFF = """set -e
sayso step migrate -- sh -c 'echo migrate >> effects; sleep 60'
echo after-migrate >> effects
"""
# A gated step's yes is for its folder too, so it runs in one that every machine has.
_GATED = """set -e
sayso step plan -- sh -c 'echo plan >> effects'
export HERE="$PWD"; cd /
sayso step apply --approve --attach "$HERE/plan.txt" -- sh -c 'echo apply >> "$HERE/effects"'
"""
_FORM = """set -e
values=$(sayso ask "How many?" --form form.json)
echo "$values" | tr -d ' ' >> effects
"""
_CHOICES = """set -e
sayso ask "Which checks?" --multiple --option lint --option unit --option e2e >> effects
"""
_FAILING = """set -e
sayso step fetch -- sh -c 'echo fetch >> effects'
sayso step unpack -- sh -c 'test -e mended && echo unpack >> effects'
"""


async def park_job(tree, name, status="waiting_answer", **definition):
    tree.add_job(name, **definition)
    await tree.run_is(status, name)


async def park_runs(tree, model):
    park = partial(park_job, tree)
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


async def park_what_0_2_0_added(tree):
    park = partial(park_job, tree)
    await park("gated-step", command=_GATED)
    await park("form", command=_FORM)
    await park("choices", command=_CHOICES)
    await park("python", command="python3 release.py")
    await park("edited", command="python3 release.py", policy="both")
    tree.respond(tree.asks("pending")[-1], decision="approve", arguments={"copies": 3})
    await park("failed", "failed", command=_FAILING, retries=0)

    echo = 'echo "$SAYSO_JOB-$SAYSO_PARAM_VERSION" >> effects'
    ship = f'sayso ask --approval "Ship $SAYSO_PARAM_VERSION?" && {echo}'
    tree.add_job("ship", {"manual": True}, command=ship, params={"version": {"type": "string"}})
    tree.add_job("smoke", {"after": "ship"}, command=echo)
    for each in ("1", "2"):
        tree.operate("run_now", "ship", params={"version": each})
    await until(lambda: [run.status for run in tree.runs("ship")] == ["waiting_answer", "waiting_turn"])

    await park("deputy", command="sayso ask --approval Renew? && echo renewed >> effects", policy="bens")
    tree.write(tree.app.absences.leave, OPERATOR, "ben", tree.clock() + timedelta(days=365), "ana")


async def keep_store(folder):
    write_files(folder)
    os.environ["PATH"] = path_with_stand_ins(folder / "programs")
    tree = Worktree(folder, ManualClock())
    async with FakeModel() as model:
        configure(tree, model)
        try:
            await park_runs(tree, model)
            await park_what_0_2_0_added(tree)
        finally:
            await tree.finish()

    def portable(text):
        text = text.replace(str(folder), WORKTREE).replace(model.url, "http://model.test")
        private = [str(folder), sys.prefix, sys.base_prefix, str(STORES.parents[2])]
        found = [each for each in private if each in text or each.encode().hex().upper() in text]
        assert not found, f"the store holds paths of this machine: {found}"
        return text

    with closing(sqlite3.connect(folder / ".sayso" / "sayso.db")) as store:
        for table in ("events", "events_with_output"):
            for id, data in store.execute(f"SELECT id, data FROM {table}").fetchall():
                changed = zlib.compress(portable(zlib.decompress(data).decode()).encode())
                store.execute(f"UPDATE {table} SET data = ? WHERE id = ?", (changed, id))
        dump = "".join(f"{statement}\n" for statement in store.iterdump())
    (STORES / f"{version('sayso')}.sql").write_text(portable(dump))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(keep_store(Path(scratch).resolve()))
