import asyncio
from pathlib import Path

import psycopg
import pytest

from gateway.store import blobs, events
from operator_api.runtime import uncopied_store
from scheduler.plans import memory
from tests.fakes.model import call
from tests.gateway.asks.test_absences import away
from tests.support.audit import records
from tests.support.files import EVERY_BYTE, ask_with, sha256
from tests.support.postgres import store_table
from tests.support.waiting import until
from tests.support.worktree import ANA, ONLY_ANA, ManualClock, Worktree, agent_table, telegram_table

pytestmark = pytest.mark.cluster

SCRIPT = "set -e; sayso step build -- sh -c 'echo built >> builds'; sayso ask --approval Ship?; echo shipped"


@pytest.fixture
async def moving(tmp_path):
    tree = Worktree(tmp_path, ManualClock())
    yield tree
    await tree.finish()


async def test_parked_runs_go_on_in_postgresql_from_the_messages_already_sent(
    moving, postgres, sayso, telegram, model
):
    tables = (telegram_table(telegram), agent_table(model), ONLY_ANA)
    moving.configure(*tables)
    model.will(call("ask", question="Which region?"), "Released.")
    await moving.start()
    moving.add_job("script", command=SCRIPT)
    moving.add_job("agent", prompt="Release.")
    moving.add_job("gated", require_approval=True)
    moving.add_job("retrying", command="[ $SAYSO_ATTEMPT = 2 ]")
    moving.add_job("removed", approval="manual")
    moving.operate("remove", "removed")
    parked = {"script": "waiting_answer", "agent": "waiting_answer", "gated": "waiting_approval"}
    for name, status in (parked | {"retrying": "backoff"}).items():
        await moving.run_is(status, name)
    await until(lambda: all(ask.deliveries[0].sent_at for ask in moving.asks()))
    moving.write(memory.keep, moving.app.config, "agent", "Last time it was eu-west.")
    url = postgres.empty_database()
    assert "stop it first" in (await sayso.run("store", "copy", url)).err
    await moving.stop()
    before = moving.read(events.after, 0), moving.asks(), [moving.run(name) for name in parked]

    audit = records(moving)

    assert "Copied 4 jobs, 4 runs, 3 asks" in await sayso.ok("store", "copy", url)
    assert "has been used" in (await sayso.run("store", "copy", url)).err
    moving.store_table = store_table(url)
    moving.configure(*tables)
    assert (moving.read(events.after, 0), moving.asks(), [moving.run(name) for name in parked]) == before
    assert moving.read(memory.read, moving.app.config, "agent") == "Last time it was eu-west."

    assert records(moving) == audit

    await moving.start()
    moving.add_job("new")
    assert records(moving, cursor=audit[-1].seq)[0].subject in ("job new", "config")
    moving.advance(3600)
    telegram.press(ANA, await telegram.message("Ship?"), "Approve")
    telegram.press(ANA, await telegram.message("Run gated?"), "Approve")
    telegram.say(ANA, "eu-west", reply_to=await telegram.message("Which region?"))
    for name in (*parked, "retrying", "new"):
        await moving.run_is("verified", name)
    assert (moving.lines("builds"), model.results()) == (["built"], ["eu-west"])


async def test_an_absence_and_a_deputys_vote_are_copied(moving, postgres, sayso):
    tables = ("[people.cy]", '[policies.default]\napprovers = ["ana", "ben"]\nquorum = 2')
    moving.configure(*tables)
    absence = away(moving, "ana", "cy")
    ask = moving.respond(moving.open_ask(), "cy", decision="approve")
    await sayso.ok("store", "copy", url := postgres.empty_database())
    moving.store_table = store_table(url)
    moving.configure(*tables)
    assert moving.read(moving.app.absences.current) == [absence]
    assert moving.respond(ask, "ben", decision="approve").on_behalf_of == {"cy": "ana"}


async def test_attachments_are_copied(moving, postgres, sayso):
    content = EVERY_BYTE * 40_000  # More chunks than are copied at once.
    ask = await ask_with(moving, {"plan": content})
    await sayso.ok("store", "copy", url := postgres.empty_database())
    moving.store_table = store_table(url)
    moving.configure()
    assert sha256(await blobs.read(moving.app.store, moving.ask(ask).attachment("plan"))) == sha256(content)


async def test_a_copied_store_is_refused_until_someone_goes_back_on_purpose(moving, postgres, cli):
    async def sayso(*arguments, expect=0):
        return await asyncio.to_thread(cli, *arguments, expect=expect)

    ask = moving.open_ask()
    with psycopg.connect(used := postgres.migrated_database()) as connection:
        connection.execute("INSERT INTO channel_state (channel, name, value) VALUES ('c', 'n', '1')")
    await sayso("store", "copy", used, expect=1)
    assert ask.id in (await sayso("asks", "show", ask.id)).out
    await sayso("store", "copy", postgres.migrated_database())
    assert "copied before" in (await sayso("store", "copy", postgres.migrated_database())).err
    await sayso("store", "copy", used, expect=1)
    for command in (("serve",), ("asks", "approve", ask.id)):
        refusal = (await sayso(*command, expect=2)).err
        assert "was copied to PostgreSQL" in refusal
    Path(refusal.partition("run: rm ")[2].strip()).unlink()
    assert ask.id in (await sayso("asks", "show", ask.id)).out


async def test_a_missing_copy_is_warned_of_while_postgresql_holds_no_work(moving, postgres, sayso):
    moving.open_ask()
    (moving.app.config.data / "sayso.db.copied").touch()  # as a copy that was killed leaves it
    moving.store_table = store_table(postgres.migrated_database())
    moving.configure()
    doctor, server = await asyncio.gather(sayso.run("doctor", "--json"), sayso.serve())
    assert "were not copied" in doctor.out and "were not copied" in server.err
    moving.open_ask()
    assert not list(uncopied_store.examine(moving.app))
