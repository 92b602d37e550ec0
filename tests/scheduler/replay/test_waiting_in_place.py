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


async def test_another_branchs_no_refuses_a_held_step_that_has_no_yes_of_its_own(tree):
    step = "touch heard; sayso step $x -- true; echo $x:$? >> trace"
    branch = f"(sayso ask --approval --wait $x && {{ {step}; }}) &"
    await start(tree, f"for x in a b; do {branch} done; wait", "[scheduler]\nstrict = true")
    await until(lambda: len(tree.asks("pending")) == 2, "both asks")
    asks = {ask.title: ask for ask in tree.asks()}
    tree.respond(asks["b"], decision="approve")
    await until((tree.path / "heard").exists, "the yes to be heard")
    tree.respond(asks["a"], decision="reject")
    await ends_with(tree, ["b:1"])


@pytest.mark.parametrize("decisions", [("approve", "reject"), ("reject", "approve")])
async def test_a_step_with_its_own_yes_runs_whatever_another_branch_hears(tree, decisions):
    branch = 'sayso step $x --approve --wait --title $x -- sh -c "echo $x >> trace" &'
    await start(tree, f"for x in a b; do {branch} done; wait", "[scheduler]\nstrict = true")
    titles = {}
    for decision in decisions:
        await until(lambda: tree.asks("pending"), "an ask")
        (ask,) = tree.asks("pending")
        tree.respond(ask, decision=decision)
        titles[decision] = ask.title
    await ends_with(tree, [titles["approve"]])


async def test_a_step_that_pipes_into_a_waiting_one_can_finish(tree):
    await start(tree, "sayso step dump -- seq 200000 | sayso step load --approve --wait -- cat > trace")
    await tree.run_is("waiting_answer")
    await decide(tree)
    await ends_with(tree, [str(n + 1) for n in range(200000)])


async def test_so_can_one_that_pipes_into_a_step_held_for_another_branch(tree):
    dump = f"sayso step dump -- sh -c 'touch begun; {GATE}; seq 200000'"
    other = "until [ -e begun ]; do sleep 0.02; done; sayso ask --wait Now?"
    await start(tree, f"{dump} | sayso step load -- wc -l > trace & {other}; wait")
    await until(lambda: tree.asks("pending"), "the ask")
    (tree.path / "go").touch()
    await tree.run_is("waiting_answer")
    await answer(tree, "now")
    await ends_with(tree, ["200000"])


async def test_endless_input_is_taken_in_up_to_a_limit_and_none_is_lost(tree):
    endless = "{ seq 100000; touch taken; seq 100001 400000; touch too-much; yes; }"
    script = f"{endless} | sayso step load --approve --wait -- head -n 400001 > trace"
    await start(tree, script, "[limits]\nstep_output_mib = 1")
    await until((tree.path / "taken").exists, "the input to be taken in")
    await tree.pending_ask()
    assert not (tree.path / "too-much").exists()
    await decide(tree)
    await ends_with(tree, [*(str(n + 1) for n in range(400000)), "y"])


async def test_input_that_stays_open_holds_up_neither_the_step_nor_its_writer(tree):
    (tree.path / "log").write_text("ready\n")
    await start(tree, "tail -f log | sayso step load --approve --wait -- head -n 1 > trace")
    await decide(tree)
    await ends_with(tree, ["ready"])


async def test_input_that_finds_no_room_on_disk_stays_in_the_pipe(tree):
    load = "(ulimit -f 100; exec sayso step load --approve --wait -- wc -l)"
    await start(tree, f"seq 200000 | {load} > trace")
    await decide(tree)
    await ends_with(tree, ["200000"])


async def test_the_input_of_a_loop_is_left_to_the_loop(tree):
    step = 'sayso step $x --approve --wait -- sh -c "echo $x >> trace"'
    await start(tree, f"seq 2 | while read x; do {step}; done")
    await decide(tree)
    await decide(tree)
    await ends_with(tree, ["1", "2"])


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
