"""What goes, and what is spared."""

import re
from pathlib import Path

import pytest

from benchmarks import retention as benchmark
from gateway.model.ask_requests import AskRequest
from gateway.model.asks import Requester
from gateway.model.people import OPERATOR
from gateway.store import blobs, events, metadata
from gateway.store.tables import audit, deliveries, destination_health
from gateway.util.errors import Conflict, NotFound
from gateway.util.fields import PageQuery, validated
from scheduler.jobs.scheduled_messages import ReminderRequest
from scheduler.replay.lease import Failed, Finished
from scheduler.state import pruned_output, sessions
from scheduler.state.models import RunRequest
from scheduler.state.tables import checkpoints, runs
from scheduler.state.tables import sessions as session_rows
from tests.gateway.asks.test_grants import Agent
from tests.operator_api.retention.aging import DAY, MANUAL, after, keeping, rows_left, tables_with
from tests.scheduler.stepping import claim, release
from tests.support.worktree import person

TELEGRAM = '[telegram]\ntoken = "1:token"'
NOTIFY = '[[notify]]\non = "run.verified"\nto = "ana"'
KEEP_ONE = "[scheduler]\nkeep_runs = 1"
EITHER_WAY = pytest.mark.parametrize("setting", [keeping(), KEEP_ONE], ids=["retention", "keep_runs"])
QUESTION = AskRequest(kind="question", title="Which colour?")


def begin(tree, name="job"):
    tree.operate("run_now", name)
    (lease,) = claim(tree)
    return lease


def run(tree, output="done", name="job", outcome=Finished):
    lease = begin(tree, name)
    tree.write(sessions.append, lease.session, lease.run_id, "output", output)
    release(tree, lease, outcome(output))
    return lease.run_id


def send_all(tree):
    sent = {"status": "sent", "due_at": None, "sent_at": tree.clock()}
    tree.write(lambda tx: tx.update(deliveries, deliveries.c.status == "pending", **sent))


async def attached(tree, content):
    async def pieces():
        yield content

    blob = await blobs.put(tree.app.store, pieces())
    return tree.open_ask(attachments=[{"name": "plan", "sha256": blob.sha256}])


def test_the_manual_says_when_the_rows_of_every_table_go():
    section = (Path(__file__).parents[3] / "docs/retention.md").read_text().partition("## Every table")[2]
    first_cells = "".join(re.findall(r"^\|(.*?)\|", section, re.MULTILINE))
    assert set(re.findall(r"`(\w+)`", first_cells)) == set(metadata.tables)


async def test_by_default_everything_stays(tree):
    tree.add_job(schedule=MANUAL)
    run(tree)
    tree.respond(tree.open_ask(), decision="approve")
    before = rows_left(tree)
    await after(tree, 400)
    assert rows_left(tree) == before


@pytest.mark.thorough
async def test_nothing_stays_once_all_retention_has_passed_and_no_id_is_used_again(tree):
    tree.configure(keeping(), TELEGRAM, NOTIFY)
    agent = Agent(tree, require_approval=False)
    agent.given("job")
    agent.end_run()
    run(tree)
    tree.respond(await attached(tree, b"the plan"), decision="approve")
    edited = tree.open_ask(arguments={"n": 1})
    tree.respond(edited, decision="approve", arguments={"n": 2})
    reminder = validated(ReminderRequest, {"person": "ana", "text": "Stretch", "schedule": {"at": "now"}})
    tree.write(tree.app.scheduled_messages.add, reminder, OPERATOR)
    tree.write(tree.app.scheduled_messages.fire_due)
    send_all(tree)
    health = {"channel": "telegram", "since": tree.clock(), "bounced": False}
    tree.write(lambda tx: [tx.insert(destination_health, address=each, **health) for each in ("1001", "9")])
    last_event, last_record = tree.read(events.latest_id), tree.read(lambda tx: tx.find_all(audit))[-1].seq

    assert not (await after(tree, 0.9)).in_words()
    await after(tree, 40)
    assert rows_left(tree) == {"jobs": 1, "channel_state": 1, "destination_health": 1}
    assert tree.read(events.latest_id) == last_event
    run(tree)
    assert tree.read(events.after, 0)[0].id > last_event
    assert tree.read(lambda tx: tx.find_all(audit))[0].seq > last_record


async def test_keep_runs_frees_the_output_wherever_it_is_held_once_its_notice_has_gone(tree):
    tree.configure(KEEP_ONE, TELEGRAM, NOTIFY)
    tree.add_job(schedule=MANUAL)
    first = run(tree, "precious\ndone")
    assert tables_with(tree, "precious") == {"runs", "attempts", "session_entries", "events_with_output"}
    run(tree, "later")
    await after(tree, 1)
    assert tables_with(tree, "precious") == {"events_with_output"}
    send_all(tree)
    await after(tree, 1)
    assert not tables_with(tree, "precious")
    ends = [each.data for each in tree.read(events.after, 0) if each.type == "run.verified"]
    assert [each["output"] for each in ends] == ["[removed when the run was pruned]", "later"]
    assert (ends[0]["id"], ends[0]["summary"]) == (first, "done")
    assert "pruned_runs" not in rows_left(tree)


async def test_the_line_that_says_how_a_pruned_run_ended_stays_where_the_manual_says(tree):
    tree.configure(KEEP_ONE)
    tree.add_job(schedule=MANUAL, retries=0)
    release(tree, begin(tree), Failed("exit 1: disk full", "precious\ndisk full"))
    run(tree)
    await after(tree, 1)
    assert not tables_with(tree, "precious")
    assert tables_with(tree, "disk full") == {"events", "jobs", "session_entries"}
    fields = [field for each in tree.read(events.after, 0) for field in each.data.items()]
    holding = {name for name, value in fields if "disk full" in str(value)}
    assert holding == {"summary", "reason", "history", "last_error"}


async def test_a_long_log_is_freed_a_part_at_a_time(tree):
    tree.configure(KEEP_ONE)
    tree.add_job(schedule=MANUAL)
    lease = begin(tree)
    tree.write(
        lambda tx: [sessions.append(tx, lease.session, lease.run_id, "output", "x") for _ in range(150)]
    )
    release(tree, lease)
    tree.advance(60)
    run(tree)
    tree.write(pruned_output.free_due)
    assert len(tree.read(sessions.entries_of_run, lease.run_id)) == 50
    await after(tree, 0)
    assert tree.read(sessions.entries_of_run, lease.run_id) == []


async def test_an_open_run_keeps_its_answers_and_an_open_ask_its_file(tree):
    tree.configure(keeping())
    tree.add_job(schedule=MANUAL)
    lease = begin(tree)
    answered = tree.write(tree.app.ledger.ask, lease, "colour", QUESTION)
    tree.respond(answered, text="blue")
    closed, still_open = await attached(tree, b"same"), await attached(tree, b"same")
    tree.respond(closed, decision="reject")
    result = await after(tree, 30)
    assert (result.runs, result.asks) == (0, 1)
    assert tree.write(tree.app.ledger.ask, lease, "colour", QUESTION).answer == "blue"
    assert await blobs.read(tree.app.store, tree.ask(still_open).attachment("plan")) == b"same"
    with pytest.raises(NotFound, match="may have been pruned"):
        tree.ask(closed)


async def test_a_retry_keeps_the_answers_of_a_run_that_is_gone(tree):
    tree.configure(keeping())
    tree.add_job(schedule=MANUAL, retries=0)
    lease = begin(tree)
    tree.respond(tree.write(tree.app.ledger.ask, lease, "colour", QUESTION), text="blue")
    release(tree, lease, Failed("no luck"))
    assert (await after(tree, 10)).runs == 0
    tree.write(tree.app.jobs.retry, lease.run_id, OPERATOR)
    result = await after(tree, 10)
    assert (result.runs, result.asks) == (1, 0)
    (retry,) = claim(tree)
    assert tree.write(tree.app.ledger.ask, retry, "colour", QUESTION).answer == "blue"


async def test_pruning_a_success_does_not_open_an_earlier_failure_to_a_retry(tree):
    tree.configure(keeping())
    tree.add_job(schedule=MANUAL, retries=0)
    failed = run(tree, outcome=Failed)
    run(tree), run(tree)
    assert (await after(tree, 3)).runs == 1
    with pytest.raises(Conflict, match="has succeeded"):
        tree.write(tree.app.jobs.retry, failed, OPERATOR)
    assert (await after(tree, 14)).runs == 2


def fail_with_a_key(tree):
    tree.write(tree.app.jobs.trigger, "job", OPERATOR, RunRequest(), "build-7")
    (lease,) = claim(tree)
    release(tree, lease, Failed("no luck"))
    return lease.run_id


def end_a_run_that_bars_nothing(tree):
    """`keep_runs` acts when a run ends."""
    run_id = tree.operate("run_now").id
    tree.write(tree.app.runs.cancel, run_id, OPERATOR)
    return run_id


@EITHER_WAY
async def test_a_line_of_retries_stays_as_long_as_its_start(tree, setting):
    tree.configure(setting)
    tree.add_job(schedule=MANUAL, retries=0)
    first = fail_with_a_key(tree)
    second = tree.write(tree.app.jobs.retry, first, OPERATOR).id
    release(tree, *claim(tree), Failed("no luck"))
    third = tree.write(tree.app.jobs.retry, second, OPERATOR).id
    (lease,) = claim(tree)
    tree.write(tree.app.runs.cancel, third, OPERATOR)
    release(tree, lease)
    end_a_run_that_bars_nothing(tree)
    await after(tree, 3)
    for retried in (first, second):
        with pytest.raises(Conflict, match=f"already been retried.*{third}"):
            tree.write(tree.app.jobs.retry, retried, OPERATOR)
    await after(tree, 5)
    latest = end_a_run_that_bars_nothing(tree)
    assert [each.id for each in tree.runs()] == [latest]


@EITHER_WAY
@pytest.mark.parametrize("spared_by", ["key", "session"])
async def test_a_success_stays_as_long_as_an_earlier_failure(tree, setting, spared_by):
    tree.configure(setting, '[agent]\nmodel = "m"\napi_key = "a-long-key"')
    tree.add_job(schedule=MANUAL, retries=0, backend="codex", prompt="Tidy up.")
    failed = fail_with_a_key(tree)
    if spared_by == "session":
        saved = {"agent": "", "state": "{}", "written_by": "codex", "attempt": 1}
        tree.write(lambda tx: tx.insert(checkpoints, run_id=failed, **saved))
        tree.advance(20 * DAY)
    _, success = run(tree), run(tree)
    end_a_run_that_bars_nothing(tree)
    await after(tree, 3)
    assert [each.id for each in tree.runs() if each.status != "cancelled"] == [failed, success]
    with pytest.raises(Conflict, match="has succeeded"):
        tree.write(tree.app.jobs.retry, failed, OPERATOR)


async def test_a_key_holds_for_a_week(tree):
    tree.configure(keeping())
    tree.add_job(schedule=MANUAL)
    tree.write(tree.app.jobs.trigger, "job", OPERATOR, RunRequest(), "build-7")
    release(tree, *claim(tree))
    tree.respond(tree.write(tree.app.asks.open, QUESTION, Requester("ci", "token ci"), "key"), text="blue")
    early, late = await after(tree, 6), await after(tree, 2)
    assert (early.runs, early.asks, late.runs, late.asks) == (0, 0, 1, 1)


async def test_a_grant_keeps_its_ask(tree):
    tree.configure(keeping())
    agent = Agent(tree)
    agent.given("job")
    agent.end_run()
    result = await after(tree, 20)
    assert (result.runs, result.asks) == (1, 0)
    agent.next_run()
    assert agent.may()


async def test_an_unsent_message_keeps_its_ask_or_event(tree):
    tree.configure(keeping(), TELEGRAM, NOTIFY)
    ask = tree.open_ask()
    send_all(tree)
    tree.respond(ask, decision="approve")
    tree.add_job(schedule=MANUAL)
    run(tree, "for the notice")
    assert (await after(tree, 30)).asks == 0
    assert [each.data["output"] for each in tree.read(events.after, 0)] == ["for the notice"]
    send_all(tree)
    result = await after(tree, 1)
    assert (result.asks, result.events) == (1, 1)


async def test_an_unsent_notice_of_its_decision_keeps_an_ask_and_its_file(tree):
    tree.configure(keeping(), '[[notify]]\non = "ask.approved"\nto = "ana"', TELEGRAM)
    ask, other = await attached(tree, b"the plan"), tree.open_ask("Another")
    tree.respond(ask, decision="approve")
    tree.respond(other, decision="reject")
    assert (await after(tree, 30)).asks == 1
    assert await blobs.read(tree.app.store, tree.ask(ask).attachment("plan")) == b"the plan"
    send_all(tree)
    assert (await after(tree, 1)).asks == 1


async def test_what_the_next_run_continues_is_spared(tree):
    tree.configure(keeping(), '[agent]\nmodel = "m"\napi_key = "a-long-key"')
    tree.add_job(schedule=MANUAL, backend="codex", prompt="Tidy up.")
    for _ in range(2):
        lease = begin(tree)
        tree.write(
            lambda tx, run_id: tx.insert(
                checkpoints, run_id=run_id, agent="", state="{}", written_by="codex", attempt=1
            ),
            lease.run_id,
        )
        release(tree, lease)
    tree.add_job("diarist", MANUAL, session="diary", prompt="Write.")
    carrying = {"job": "diarist", "carried": "[]", "created_at": tree.clock()}
    tree.write(lambda tx: [tx.insert(session_rows, name=each, **carrying) for each in ("diary", "unused")])
    await after(tree, 30)
    assert [each.id for each in tree.runs()] == [lease.run_id]
    assert {each.name for each in tree.read(sessions.page, PageQuery()).items} == {lease.session, "diary"}


async def test_a_hidden_jobs_remains_stay_hidden(tree):
    tree.configure(keeping("asks"), KEEP_ONE)
    tree.add_job(schedule=MANUAL)
    shared = begin(tree)
    release(tree, shared)
    tree.add_job("payroll", MANUAL, viewers=["ana"])
    for _ in range(2):
        lease = begin(tree, "payroll")
        tree.respond(tree.write(tree.app.ledger.ask, lease, "colour", QUESTION), text="salaries")
        release(tree, lease)
        if "session_entries" not in rows_left(tree):  # As if it had had the other job's named session.
            tree.write(lambda tx: tx.update(runs, runs.c.job == "payroll", session=shared.session))
            tree.write(sessions.append, shared.session, lease.run_id, "text", "salaries")
    tree.respond(tree.open_ask("For all"), decision="approve")
    hidden = tree.read(tree.app.jobs.access.reader, person("ben")).hidden
    assert tree.read(sessions.page, PageQuery(), hidden).items == []
    assert (await after(tree, 2)).asks == 3
    assert tree.read(sessions.transcript, shared.session, hidden).entries == []
    seen = str(tree.read(tree.app.audience.seen_by, person("ben"), tree.read(events.after, 0)))
    assert ("For all" in seen, "payroll" in seen) == (True, False)


async def test_rows_from_a_wrong_clock_hold_up_no_others(tree):
    tree.configure(keeping("audit"))

    def note(tx, count):
        for _ in range(count):
            tx.insert(audit, at=tx.now, action="job.added")

    tree.advance(999 * DAY)
    tree.write(note, 210)
    tree.advance(-999 * DAY)
    tree.write(note, 210)
    assert (await after(tree, 2)).audit == 210


@pytest.mark.thorough
async def test_the_pages_of_what_stays_open_without_what_has_gone(tree, visitor):
    tree.configure(keeping("asks"))
    await tree.start()
    tree.add_job(command="sayso step deploy --approve -- true", require_approval=True)
    for _ in range(2):
        tree.respond(ask := await tree.pending_ask(), decision="approve")
    run = await tree.run_is("verified")
    await after(tree, 2)
    assert tree.asks() == []
    ana = await visitor("ana")
    assert "deploy" in (await ana.open(f"/inbox/runs/{run.id}")).text
    for page in ("jobs/job", "history", "runs"):
        await ana.open(f"/inbox/{page}")
    assert "may have been pruned" in (await ana.open(f"/inbox/asks/{ask.id}", expect=404)).text


@pytest.mark.thorough
async def test_a_job_whose_runs_have_gone_is_not_shown_as_new(tree, visitor):
    tree.configure(keeping("runs"))
    tree.add_job(schedule=MANUAL)
    tree.add_job("new", MANUAL)
    run(tree)
    await after(tree, 2)
    await tree.start()
    ana = await visitor("ana")
    for page, counts in (("jobs/job", (1, 0)), ("jobs/new", (0, 1)), ("jobs", (1, 1))):
        text = (await ana.open(f"/inbox/{page}")).text
        assert (text.count("No runs kept"), text.count("No runs yet")) == counts


@pytest.mark.thorough
@pytest.mark.one_machine
async def test_the_store_stays_flat_over_a_year(tmp_path):
    first, *_, last = await benchmark.sizes_over_a_year(tmp_path / "year", steps=5, runs=2)
    assert last <= first * 1.05
