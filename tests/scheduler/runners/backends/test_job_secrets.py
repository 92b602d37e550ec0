"""A job's own secrets, with the real Claude Code and Codex."""

import pytest

from tests.fakes.streaming import use
from tests.support.stored import places_of

pytestmark = pytest.mark.agent_programs

VALUE = "the-key-of-the-deploy"
COMMAND = 'printf %s "$DEPLOY_KEY" | tee got'


@pytest.mark.parametrize(
    ("backend", "call"),
    [("claude-code", use("Bash", command=COMMAND)), ("codex", use("exec_command", cmd=COMMAND))],
    ids=["claude-code", "codex"],
)
async def test_its_commands_get_a_secret_and_the_store_does_not(tree, claude, codex, backend, call):
    (tree.path / "key").write_text(VALUE)
    tree.configure('[secrets]\nDEPLOY_KEY = { file = "key" }')
    (codex if backend == "codex" else claude).will(call, f"Used {VALUE}.")
    permissions = {"bash": "allow", "edit": "allow"}
    tree.add_job(
        backend=backend, prompt="Deploy.", secrets=["DEPLOY_KEY"], tool_permissions=permissions, retries=0
    )
    await tree.start()
    assert (await tree.run_is("verified")).output == "Used [secret]."
    assert tree.lines("got") == [VALUE]
    assert not places_of(VALUE, tree.app.config.data)
