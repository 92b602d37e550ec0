"""`--wait`: the script stays alive, and goes on from its line."""

import signal

import psutil
import pytest

from scheduler.state import queries
from tests.sayso_client.deciding import answer, decide
from tests.support.waiting import is_alive, until
from tests.support.worktree import person

pytestmark = pytest.mark.thorough

DEPLOY = "sayso step deploy --approve --wait -- sh -c 'echo deploy >> trace'"
GATE = "until [ -e go ]; do sleep 0.02; done"


async def start(tree, script, *tables, **fields):
    tree.configure(*tables)
    await tree.start()
    add(tree, script, **fields)


def add(tree, script, **fields):
    tree.add_job(command=f"echo $$ >> starts\n{script}", **{"retries": 0} | fields)


async def ends_with(tree, trace, starts=1):
    await tree.run_is("verified")
    assert (tree.lines("trace"), len(tree.lines("starts"))) == (trace, starts)


def is_held(tree):
    return tree.read(queries.run_row, tree.run().id).token_hash is not None


async def test_it_goes_on_from_its_line_with_each_outcome(tree):
    script = f"""sayso ask Colour? --wait >> trace; {DEPLOY}
        sayso ask --approval --wait More?; echo $? >> trace
        sayso step late --approve --wait --timeout 1h -- true; echo $? >> trace"""
    await start(tree, script)
    ask = await tree.pending_ask()
    tree.write(tree.app.asks.comment, ask.id, person("ana"), "Which shade?")
    tree.operate("disable")
    await answer(tree, "teal")
    await decide(tree)
    await decide(tree, "reject")
    await tree.pending_ask()
    tree.advance(3601)
    await ends_with(tree, ["teal", "deploy", "1", "3"])
    assert len(tree.asks()) == 4


async def test_the_same_words_need_a_yes_each(tree):
    await start(tree, "for x in a b; do sayso ask --approval --wait Next? && echo $x >> trace; done; true")
    await decide(tree)
    await decide(tree, "reject")
    await ends_with(tree, ["a"])


async def test_it_takes_no_place_and_wakes_with_none_free(tree):
    await start(tree, f"{DEPLOY}; touch go", "[scheduler]\nconcurrency = 1")
    ask = await tree.pending_ask()
    tree.add_job("second", command=f"touch begun; {GATE}; until [ -e end ]; do sleep 0.02; done")
    await until((tree.path / "begun").exists, "the second run")
    tree.add_job("third")
    tree.respond(ask, decision="approve")
    await ends_with(tree, ["deploy"])
    assert tree.run("third").status == "queued"
    (tree.path / "end").touch()
    await tree.run_is("verified", "third")


async def test_waiting_is_not_work_unless_another_step_is_under_way(tree):
    await start(tree, DEPLOY, timeout=3)
    ask = await tree.pending_ask()
    busy = f"sayso step busy -- sh -c 'touch busy; {GATE}' & until [ -e busy ]; do sleep 0.02; done; {DEPLOY}"
    tree.add_job("busy", command=busy, timeout=4, retries=0)
    assert "timed out after 4s of work, in step busy" in (await tree.run_is("failed", "busy")).reason
    before = tree.run().history[0].worked
    tree.advance(3600)
    assert 0 < tree.run().history[0].worked == before
    tree.respond(ask, decision="approve")
    await ends_with(tree, ["deploy"])
    assert tree.run().history[0].worked < 3


async def test_a_step_of_another_branch_is_held_until_the_no_is_heard(tree):
    later = f"sayso step outer -- sh -c '{GATE}; sayso step inner -- touch ran; echo $? >> trace'"
    script = f"{later} & until [ -e begun ]; do sleep 0.02; done; sayso ask --approval --wait Go?; wait"
    await start(tree, script.replace(GATE, f"touch begun; {GATE}"), "[scheduler]\nstrict = true")
    await until(lambda: tree.asks("pending"), "the ask")
    assert tree.run().status == "running"
    (tree.path / "go").touch()
    await decide(tree, "reject")
    await ends_with(tree, ["1"])
    assert not (tree.path / "ran").exists()


async def test_a_changed_file_needs_a_new_yes(tree):
    (tree.path / "plan").write_text("one")
    await start(tree, "sayso step apply --approve --wait --attach plan -- sh -c 'cat plan >> trace'")
    first = await tree.pending_ask()
    (tree.path / "plan").write_text("two")
    await decide(tree)
    assert (await decide(tree)).attachments[0].sha256 != first.attachments[0].sha256
    await ends_with(tree, ["two"])


async def test_a_change_to_what_the_runs_own_yes_covers_stops_it(tree):
    (tree.path / "act.sh").write_text("echo old >> trace")
    await start(tree, "sayso ask --wait Now?\nsh act.sh", require_approval=True, covers=["act.sh"])
    await decide(tree)
    await tree.pending_ask()
    (tree.path / "act.sh").write_text("echo new >> trace")
    await answer(tree, "now")
    assert ((await tree.pending_ask()).title[:15], tree.lines("trace")) == ("Go on with job?", [])
    await decide(tree)
    await ends_with(tree, ["new"], starts=2)


async def test_cancelling_ends_the_process_and_the_ask(tree):
    await start(tree, f"{DEPLOY} || echo refused >> trace")
    ask = await tree.pending_ask()
    tree.cancel()
    await until(lambda: not is_held(tree), "the worker to let go")
    assert not is_alive(int(tree.lines("starts")[0]))
    assert (tree.ask(ask).status, tree.lines("trace")) == ("cancelled", [])


async def test_a_waiter_that_is_killed_leaves_a_parked_run(tree):
    waits = "sayso ask --approval --wait Go? & echo $! > waiter; wait $!"
    await start(tree, f"{waits}; sayso step a -- sh -c 'echo a >> trace'")
    await tree.pending_ask()
    psutil.Process(int(tree.lines("waiter")[0])).kill()
    await until(lambda: not is_held(tree), "parking")
    assert tree.lines("trace") == []
    await decide(tree)
    await ends_with(tree, ["a"], starts=2)


@pytest.mark.one_machine
@pytest.mark.parametrize("fate", [signal.SIGTERM, signal.SIGKILL])
async def test_after_the_daemon_has_gone_it_is_a_parked_run(real_tree, sayso, fate):
    tree = real_tree
    tree.configure('[scheduler]\nshutdown_grace = "10m"')
    daemon = await sayso.serve()
    (tree.path / "inner.sh").write_text(f"{DEPLOY} || echo refused >> trace")
    add(tree, "sayso step a -- sh -c 'echo a >> trace'; sayso step outer -- sh inner.sh")
    ask = await tree.pending_ask()
    await daemon.signal(fate)
    await until(lambda: not is_alive(int(tree.lines("starts")[0])), "the script to end")
    await sayso.serve()
    assert (tree.run().status, is_held(tree)) == ("waiting_answer", False)
    tree.respond(ask, decision="approve")
    await ends_with(tree, ["a", "deploy"], starts=2)
    assert len(tree.asks()) == 1


async def test_outside_a_run_the_flag_changes_nothing(tree, sayso):
    await tree.start()
    server = {"SAYSO_URL": tree.url, "SAYSO_TOKEN": tree.token("ask")}
    step = await sayso.start("step", "a", "--approve", "--wait", "--", "echo", "ran", **server)
    await decide(tree)
    assert (await step.result()).out == "ran\n"
