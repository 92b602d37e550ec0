"""Real servers and workers. Each has its name in $NODE, which its runs inherit."""

import asyncio
import signal

import aiohttp
import pytest

from scheduler.replay.interruptions import TREAT_AS_DONE
from tests.support.waiting import is_alive, until
from tests.support.worktree import ANA, ONLY_ANA, telegram_table

pytestmark = pytest.mark.cluster

HANGS = "echo $$ >> pids; until [ -e go ]; do sleep 0.05; done"
TWO_STEPS = (
    f"set -e; sayso step first -- sh -c 'echo $NODE >> first; {HANGS}';"
    "sayso step second -- sh -c 'echo $NODE >> second'"
)


async def first_pid(tree):
    return int((await until(lambda: tree.lines("pids"), "the command to start"))[0])


async def test_a_run_parks_on_one_worker_and_resumes_on_another_of_its_queue(cluster, sayso):
    await sayso.serve(NODE="server")
    script = "set -e; sayso step a -- sh -c 'echo $NODE >> where'; sayso ask Which?; echo $NODE >> where"
    cluster.add_job(command=script, queue="Builds")
    await cluster.run_is("queued")
    assert "sayso worker --queue builds" in (await sayso.run("doctor")).out
    one = await sayso.worker("--queue", "builds", NODE="one")
    ask = await cluster.pending_ask()
    assert (await one.signal(signal.SIGTERM)).status == 0
    await sayso.worker("--queue", " BUILDS", NODE="two")
    cluster.respond(ask, text="this")
    assert (await cluster.run_is("verified")).attempts == 1
    assert cluster.lines("where") == ["one", "two"]


async def test_a_queued_run_follows_its_job_to_another_queue(cluster, sayso):
    await sayso.serve()
    cluster.add_job(queue="nobody")
    await cluster.run_is("queued")
    cluster.update_job(queue=None)
    await cluster.run_is("verified")


async def test_a_task_that_was_lost_on_its_way_to_a_worker_does_not_block_the_job(cluster):
    await cluster.start()
    cluster.add_job("first")
    await cluster.run_is("verified", "first")
    cluster.add_job(queue="nobody", schedule={"cron": "@yearly"})
    cluster.operate("run_now")
    fetch = "UPDATE procrastinate_jobs SET status = 'doing', worker_id = 1 WHERE queue_name = 'nobody'"
    cluster.write(lambda tx: tx.connection.exec_driver_sql(fetch))
    cluster.update_job(queue=None)  # The run gets a new task, which waits for the lost one's lock.
    await cluster.run_is("verified")


async def test_cancel_and_timeout_reach_a_run_on_another_worker(cluster, sayso):
    await asyncio.gather(sayso.serve("--no-runs"), sayso.worker())
    cluster.add_job(command=HANGS)
    pid = await first_pid(cluster)
    await sayso.ok("runs", "cancel", cluster.run().id)
    await until(lambda: not is_alive(pid), "the cancelled command to end")
    cluster.add_job("slow", command=HANGS, timeout=1, retries=0)
    assert "timed out" in (await cluster.run_is("failed", "slow")).reason
    assert not any(is_alive(int(each)) for each in cluster.lines("pids"))


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
async def test_the_run_of_a_killed_or_frozen_worker_goes_on_elsewhere(cluster, sayso, fate):
    _, one = await asyncio.gather(sayso.serve("--no-runs"), sayso.worker(NODE="one"))
    cluster.add_job(command=TWO_STEPS)
    pid = await first_pid(cluster)
    two = await sayso.worker(NODE="two")
    one.process.send_signal(fate)
    ask = await cluster.pending_ask()
    assert "step 'first' was interrupted" in ask.title
    assert not is_alive(pid)
    cluster.respond(ask, text=TREAT_AS_DONE)
    ended = await cluster.run_is("verified")
    await two.signal(signal.SIGTERM)

    if fate == signal.SIGSTOP:
        one.process.send_signal(signal.SIGCONT)
        cluster.add_job("later", command="echo $NODE")
        assert (await cluster.run_is("verified", "later")).output == "one\n"
        assert "Traceback" not in one.err
    assert cluster.run() == ended
    assert (cluster.lines("first"), cluster.lines("second")) == (["one"], ["two"])


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
async def test_one_server_talks_to_telegram_and_another_takes_over(cluster, sayso, telegram, fate):
    cluster.configure(telegram_table(telegram), ONLY_ANA)
    first = await sayso.serve()
    await first.says("telegram: connected")
    second = await sayso.serve()
    for number in range(5):
        cluster.add_job(f"job-{number}", require_approval=True)
    await until(
        lambda: len(cluster.asks()) == 5 and all(each.deliveries[0].sent_at for each in cluster.asks())
    )
    assert "telegram" not in second.err
    first.process.send_signal(fate)
    await second.says("telegram: connected")
    first.process.kill() if fate == signal.SIGSTOP else await first.result()
    for message in list(telegram.messages):
        telegram.press(ANA, message, "Approve")
    for number in range(5):
        await cluster.run_is("verified", f"job-{number}")
        assert len(cluster.runs(f"job-{number}")) == 1
    assert len(telegram.messages) == 5


async def test_waits_and_streams_on_one_server_see_another_s_commits(cluster, sayso):
    headers = {"Authorization": f"Bearer {cluster.token('admin', 'ana')}"}
    one, other = await asyncio.gather(sayso.serve("--tick", "3600"), sayso.serve("--tick", "3600"))
    ask = cluster.open_ask()
    async with aiohttp.ClientSession(headers=headers, timeout=aiohttp.ClientTimeout(total=12)) as http:
        waiting = asyncio.ensure_future(http.get(f"{one.url}/v1/asks/{ask.id}?wait=60"))
        stream = await http.get(f"{one.url}/v1/events")
        await stream.content.readuntil(b": connected")
        await http.post(f"{other.url}/v1/asks/{ask.id}/answer", json={"decision": "approve"})
        assert (await (await waiting).json())["status"] == "approved"
        assert (await stream.content.readuntil(b"ask.approved")).endswith(b"event: ask.approved")


async def test_a_run_that_waits_in_place_frees_its_place_and_outlives_its_worker(cluster, sayso):
    cluster.configure("[scheduler]\nconcurrency = 1")
    _, one = await asyncio.gather(sayso.serve("--no-runs"), sayso.worker(NODE="one"))
    cluster.add_job(command="echo $NODE >> where; sayso ask --wait One?; sayso ask --wait Two?")
    first = await cluster.pending_ask()
    cluster.add_job("other")
    await cluster.run_is("verified", "other")
    cluster.respond(first, text="1")
    second = await cluster.pending_ask()
    one.process.kill()
    await sayso.worker(NODE="two")
    cluster.respond(second, text="2")
    await cluster.run_is("verified")
    assert (cluster.lines("where"), len(cluster.asks())) == (["one", "two"], 2)
