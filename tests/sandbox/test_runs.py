"""Scripts, signals and failures work in a sandbox as they do outside."""

import shlex
import signal
import socket
import sys

import pytest

from scheduler.sandbox import bubblewrap
from tests.sandbox.jobs import WAIT_FOR_GO, processes_of, trying
from tests.support.waiting import until

pytestmark = pytest.mark.sandbox

CLEANS_UP = f"trap 'sleep 0.2 && echo cleaned > trace; exit 1' TERM; setsid sleep 600 & {WAIT_FOR_GO}"


async def all_gone(run):
    await until(lambda: not processes_of(run), "the run's processes to end")


@pytest.mark.parametrize("network", [True, False])
async def test_it_steps_asks_parks_and_resumes(jobs, network):
    tree = jobs.tree
    in_python = "import sayso; print(sayso.ask('Colour?'))"
    script = f"""set -e
        sayso step build -- sh -c 'echo build >> trace; seq 300000' > "$SAYSO_RUN_DIR/plan"
        {sys.executable} -c {shlex.quote(in_python)} >> colours
        sayso step deploy --approve --attach "$SAYSO_RUN_DIR/plan" -- sh -c 'echo deploy >> trace'"""
    await jobs.start(script, network=network)
    tree.respond(await tree.pending_ask(), text="teal")
    tree.respond(await tree.pending_ask(), decision="approve")
    await tree.run_is("verified")
    assert (tree.lines("trace"), tree.lines("colours")) == (["build", "deploy"], ["teal", "teal"])


async def test_the_network_can_be_cut(jobs):
    with socket.create_server(("127.0.0.1", 0)) as server:
        call = f'{sys.executable} -c "import socket; socket.create_connection({server.getsockname()})"'
        assert await jobs.output(trying(call), "connected") == [call]
        assert await jobs.output(trying(call), network=False) == []


async def test_a_step_that_is_killed_counts_as_interrupted(guard):
    await guard.start("sayso step deploy -- sh -c 'kill -9 $$'", retries=1, backoff=0.01)
    assert "step 'deploy' was interrupted" in (await guard.tree.pending_ask()).title


async def test_a_command_has_its_exit_status_and_the_usual_signals(guard):
    assert await guard.failure("echo no >&2; exit 7") == "exit status 7: no"
    assert await guard.failure("kill -9 $$", "killed") == "exit status 137"
    script = "trap 'echo heard' TERM; kill 0; yes | head -1; ls /proc/$$/fd"
    assert await guard.output(script, "signals") == ["heard", "y", "0", "1", "2"]


async def test_a_cancelled_run_cleans_up(jobs):
    await jobs.start(f"sh -c {shlex.quote(CLEANS_UP)}; echo went on")
    await jobs.waiting()
    await all_gone(jobs.tree.cancel())
    assert jobs.tree.lines("trace") == ["cleaned"]


async def test_a_timeout_ends_even_what_hides_and_ignores_sigterm(guard):
    stubborn = "setsid env -u SAYSO_MARK sh -c 'trap \"\" TERM; sleep 600'"
    assert "timed out" in await guard.failure(f"{stubborn} & sleep 600", timeout=2)
    await all_gone(guard.tree.run())


async def test_what_it_leaves_running_ends_with_it(guard):
    await guard.output("setsid sleep 600 & until grep -q sleep /proc/$!/comm; do :; done")
    await all_gone(guard.tree.run())
    assert "(sleep)" in "".join(entry.text for entry in guard.tree.entries())
    await guard.output("true", "tidy")
    assert "left running" not in "".join(entry.text for entry in guard.tree.entries("tidy"))


async def test_the_next_daemon_ends_the_orphans(guard, sayso):
    tree, daemon = guard.tree, await sayso.serve()
    tree.add_job(command=f"sayso step deploy -- sh -c {shlex.quote(CLEANS_UP)}")
    await guard.waiting()
    await daemon.signal(signal.SIGKILL)
    assert processes_of(tree.run())
    await sayso.serve()
    assert "step 'deploy' was interrupted" in (await tree.pending_ask()).title
    await all_gone(tree.run())
    assert tree.lines("trace") == ["cleaned"]


async def test_a_jobs_libraries_are_loaded_only_inside(guard):
    output = await guard.output("echo $LD_PRELOAD", env={"LD_PRELOAD": "--"})
    inside = ("env", "waiting shell", "held shell", "shell")
    assert (output[-1], len(output[:-1])) == ("--", len(inside))  # The loader complains once in each.


async def test_without_bubblewrap_nothing_runs(guard, monkeypatch):
    monkeypatch.setattr(bubblewrap, "BUBBLEWRAP", "not-installed")
    assert "apt-get install bubblewrap" in await guard.failure("touch trace", retries=3)
    assert (guard.tree.run().attempts, (guard.path / "trace").exists()) == (1, False)


async def test_without_user_namespaces_nothing_runs(guard, sayso):
    guard.tree.add_job(command="touch trace", schedule={"manual": True})
    restricted = ("--dev-bind", "/", "/", "--unshare-user", "--disable-userns", sys.executable, "-Pm")
    await sayso.run(*restricted, "operator_api", "jobs", "run", "job", program="bwrap")
    reason = (await guard.tree.run_is("failed")).reason
    assert reason.startswith("the sandbox cannot start: bwrap: ") and "make user namespaces" in reason
    assert not (guard.path / "trace").exists()


async def test_folders_that_a_run_made_read_only_go_with_it(confine):
    await confine.output('for d in ~/d "$SAYSO_RUN_DIR/d"; do mkdir "$d"; touch "$d/f"; chmod a-w "$d"; done')
    await until(lambda: not list((confine.tree.app.config.data / "runs").iterdir()), "its folders to go")


async def test_it_waits_in_place_with_no_network(jobs):
    await jobs.start("echo start >> trace; sayso ask --wait Colour? >> trace", network=False)
    jobs.tree.respond(await jobs.tree.pending_ask(), text="teal")
    await jobs.tree.run_is("verified")
    assert jobs.tree.lines("trace") == ["start", "teal"]
