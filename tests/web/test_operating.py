"""Jobs, runs and channels."""

from gateway.delivery import trials
from tests.support.waiting import until
from tests.support.worktree import telegram_table

NIGHTLY = {"cron": "0 2 * * *"}


async def test_a_job_is_run_paused_and_resumed(tree, visitor):
    tree.add_job("größe", NIGHTLY, command="echo all done")
    ana = await visitor("ana")
    jobs = await ana.open("/inbox/jobs")
    assert "Next run in 14 hours" in jobs.text
    started = await ana.press(jobs, "Run now")
    run = await tree.run_is("verified", "größe")
    assert started.path == f"/inbox/runs/{run.id}"
    assert "all done" in (await ana.open(started.path)).text
    paused = await ana.press(jobs, "Pause")
    assert started.path in paused.addresses and not tree.job("größe").enabled
    await ana.press(paused, "Resume")
    assert tree.job("größe").enabled


async def test_run_now_never_approves(tree, visitor):
    tree.add_job(schedule=NIGHTLY, require_approval=True)
    tree.add_job("idea", NIGHTLY, approval="manual")
    ana = await visitor("ana")
    jobs = await ana.open("/inbox/jobs")
    run = await ana.press(jobs, "Run now")
    assert "one at a time" in (await ana.press(jobs, "Run now", expect=409)).text
    assert tree.run().status == "waiting_approval"
    await ana.request("POST", "/inbox/jobs/idea/run", 409, data=jobs.form_with("Run now").fields)
    await ana.press(run, "Cancel the run")
    assert tree.run().status == "cancelled"


async def test_a_timeline_tells_who_decided_and_how_long_it_took(tree, visitor):
    tree.add_job(command="echo oops; exit 3", require_approval=True, retries=1, backoff=60)
    ana = await visitor("ana")
    ask = await tree.pending_ask()
    tree.advance(5400)
    tree.respond(ask, "ben", decision="approve", comment="go on")
    await tree.run_is("backoff")
    tree.advance(3600)
    run = await tree.run_is("failed")
    text = (await ana.open(f"/inbox/runs/{run.id}")).text
    assert "Waited for people1h 30m" in text
    story = (
        "Asked:",
        "ben approved via cli, after 1h 30m",
        "Attempt 1 began",
        "Attempt 1 failed",
        "Attempt 2",
    )
    assert [text.index(part) for part in story] == sorted(text.index(part) for part in story)


async def test_a_test_message_goes_to_whoever_asked_for_it(tree, visitor, telegram):
    tree.configure(telegram_table(telegram))
    ana = await visitor("ana")
    page = await ana.press(await ana.open("/inbox/channels"), "Send me a test")
    await until(lambda: tree.read(trials.results, int(page.path.partition("=")[2]))[0].status == "sent")
    text = (await ana.open(page.path)).text
    assert "Test sent to ana on telegram" in text and "to ben" not in text
