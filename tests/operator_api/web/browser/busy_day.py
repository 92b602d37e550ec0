"""A store with something on every page."""

from tests.fakes.model import call
from tests.support.files import PNG, ask_with
from tests.support.waiting import until
from tests.support.worktree import BEN, agent_table, telegram_table

ROLLOUT = """\
--- a/deploy.yaml
+++ b/deploy.yaml
@@ -1,3 +1,3 @@
 service: checkout
-image: checkout:2.13.4
+image: checkout:2.14.0
 replicas: 4
"""
RELEASE = """\
sayso step build -- echo built checkout:2.14.0 || exit
sayso step deploy --approve --title 'Deploy to eu?' -- sh -c 'echo copying; echo no space left >&2; exit 1'
"""
FORM = {
    "properties": {
        "replicas": {"type": "integer"},
        "region": {"enum": ["eu", "us"]},
        "canary": {"type": "boolean"},
    }
}


async def fill(tree, telegram, model):
    """Starts the daemon too."""
    pair = "[policies.production]\nquorum = 2\n"
    tree.configure(
        telegram_table(telegram), agent_table(model), pair, server='public_url = "http://sayso.test"'
    )
    telegram.blocked.add(BEN)
    await tree.start()
    await _failed_release(tree)
    await _agent_with_a_grant(tree, model)
    await _routine_jobs(tree)
    await _open_asks(tree)


async def _failed_release(tree):
    tree.add_job("release", {"manual": True}, command=RELEASE, retries=0)
    tree.operate("run_now", "release")
    tree.respond(await tree.pending_ask(), "ben", decision="approve", comment="Go ahead")
    await tree.run_is("failed", "release")


async def _agent_with_a_grant(tree, model):
    model.will(call("run_command", command="echo 3 stale branches"), "Three branches are stale.")
    tree.add_job("tidy-branches", {"cron": "0 9 * * 1"}, prompt="List the stale branches.")
    tree.operate("run_now", "tidy-branches")
    tree.respond(await tree.pending_ask(), decision="approve", grant="job")
    await tree.run_is("verified", "tidy-branches")


async def _routine_jobs(tree):
    for name, cron in (
        ("nightly-backup", "0 2 * * *"),
        ("renew-certificates", "0 6 * * 1"),
        ("digest", "0 8 * * *"),
    ):
        tree.add_job(name, {"cron": cron}, command="echo done")
        for _ in range(3):
            tree.operate("run_now", name)
            await tree.run_is("verified", name)
    tree.operate("disable", "digest")
    tree.add_job("rotate-keys", require_approval=True)
    await tree.run_is("waiting_approval", "rotate-keys")
    tree.add_job("scale", {"manual": True}, params={"replicas": {"type": "integer", "default": 3}})


async def _open_asks(tree):
    rollout = tree.open_ask("Roll out checkout 2.14?", body=ROLLOUT, policy="production", timeout="45m")
    tree.respond(rollout, "ben", decision="approve")
    refund = tree.open_ask("Refund order 1182?", arguments={"amount": 80}, policy="production")
    tree.respond(refund, "ben", decision="approve", arguments={"amount": 40}, comment="Half was used")
    tree.open_ask("How should it scale?", "question", form=FORM)
    tree.open_ask("Which region first?", "question", options=["eu", "us"])
    last = await ask_with(tree, {"graph.png": PNG, "plan.diff": ROLLOUT.encode()}, "Apply the plan?")
    await until(lambda: all(each.status != "pending" or each.error for each in tree.ask(last).deliveries))
