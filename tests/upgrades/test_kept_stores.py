"""Each release's store still opens, and every run that was parked in it goes on."""

import gzip
import json
import sqlite3
from contextlib import closing

import pytest

from gateway.model.people import OPERATOR
from gateway.store import Tx, events
from gateway.store.tables import events_with_output
from scheduler.state.models import RunUpdate
from tests.fakes.providers import FakeOpenAi
from tests.support.postgres import store_table
from tests.support.waiting import until
from tests.support.worktree import ManualClock, Worktree, agent_table
from tests.upgrades.surroundings import (
    STORES,
    WORKTREE,
    configure,
    load_into_postgres,
    load_into_sqlite,
    path_with_stand_ins,
    write_files,
)

YES = {"decision": "approve"}
RESPONSES = {
    "approval": YES,
    "quorum": YES | {"by": "ben"},
    "script": YES,
    "interrupted": {"text": "Treat it as done"},
    "claude-code": YES,
    "codex": {"text": "the newest LTS"},
}
AGENTS = {
    "agent-question": ({"text": "eu-west"}, ["Exit status 0", "eu-west"]),
    "agent-tool": (YES, ["Exit status 0"]),
}
ADDED_IN_0_2_0 = {
    "gated-step": YES,
    "form": {"values": {"replicas": 4}},
    "choices": {"values": ["lint", "e2e"]},
    "python": YES,
    "edited": YES | {"by": "ben"},
    "deputy": YES,
}
DUMPS = sorted(STORES.iterdir())


def on_both_databases(*dumps):
    cases = [pytest.param((each, "sqlite"), id=each.stem, marks=pytest.mark.thorough) for each in dumps]
    cases += [
        pytest.param((each, "postgresql"), id=f"{each.stem}-postgresql", marks=pytest.mark.cluster)
        for each in dumps
    ]
    return pytest.mark.parametrize("kept", cases, indirect=True)


@pytest.fixture
async def open_tree(tmp_path, model, monkeypatch):
    monkeypatch.setenv("PATH", path_with_stand_ins(tmp_path / "programs"))
    write_files(tmp_path)
    trees = []

    def open_tree(store=""):
        trees.append(tree := Worktree(tmp_path, ManualClock(), store))
        configure(tree, model)
        return tree

    yield open_tree
    for tree in trees:
        await tree.finish()


@pytest.fixture(params=[(each, "sqlite") for each in DUMPS], ids=lambda case: case[0].stem)
def kept(request, tmp_path, open_tree):
    dump, database = request.param
    if database == "sqlite":
        load_into_sqlite(dump, tmp_path)
        return open_tree()
    url = request.getfixturevalue("postgres").empty_database()
    load_into_postgres(dump, tmp_path, url)
    return open_tree(store_table(url))


@on_both_databases(*DUMPS)
async def test_every_parked_run_resumes_months_later_and_repeats_nothing(kept, model):
    await resume_what_every_version_parks(kept, model)


async def resume_what_every_version_parks(kept, model):
    earlier = len(kept.asks())
    kept.advance(90 * 86400)
    await kept.start()
    asked = {ask.run_id: ask for ask in kept.asks("pending")}

    for job, response in RESPONSES.items():
        kept.respond(asked[kept.run(job).id], **response)
    kept.write(kept.app.progress.update, kept.run("held").id, RunUpdate(finish="verified"), OPERATOR)
    for job, (response, results) in AGENTS.items():
        model.will("Done.")
        kept.respond(asked[kept.run(job).id], **response)
        await kept.run_is("verified", job)
        assert model.results() == results
        assert [each.text for each in kept.entries(job, "tool_result")] == results
    for job in (*RESPONSES, "backoff", "held"):
        await kept.run_is("verified", job)

    effects = ["after-migrate", "agreed", "approved", "clean", "deploy-v7", "publish", "retried"]
    assert sorted(kept.lines("effects")) == effects
    assert (kept.run("quorum").approved_by, len(kept.asks())) == ("ana, ben", earlier)
    assert "the newest LTS" in kept.run("codex").output


@on_both_databases(*DUMPS[1:])
async def test_what_only_later_versions_can_park_resumes_too(kept):
    earlier = len(kept.asks())
    await kept.start()
    (kept.path / "mended").touch()
    kept.write(kept.app.jobs.retry, kept.run("failed").id, OPERATOR)
    await kept.run_is("verified", "failed")
    kept.advance(90 * 86400)  # Only now, since a failed run's results are not kept that long.
    asked = {ask.run_id: ask for ask in kept.asks("pending")}

    for job, response in ADDED_IN_0_2_0.items():
        kept.respond(asked[kept.run(job).id], **response)
        await kept.run_is("verified", job)
    assert len(kept.asks()) == earlier
    assert kept.ask(asked[kept.run("deputy").id]).decisions[0].on_behalf_of == "ben"

    first, second = kept.runs("ship")
    kept.respond(asked[first.id], **YES)
    (own,) = await until(lambda: [ask for ask in kept.asks("pending") if ask.run_id == second.id])
    kept.respond(own, **YES)
    await until(lambda: [run.status for run in kept.runs("smoke")] == ["verified"] * 2)
    await kept.run_is("verified", "backoff")

    assert sorted(kept.lines("effects")) == [
        *("apply", "e2e", "lint", "renewed", "retried", "ship-1", "ship-2", "smoke-1", "smoke-2", "unpack"),
        *("upload-app-2.4.tar-1", "upload-app-2.4.tar-3", '{"replicas":4}'),
    ]


@pytest.mark.thorough
@pytest.mark.one_machine
async def test_a_backup_that_0_1_0_made_restores_with_its_files_and_parked_runs(
    tmp_path, open_tree, model, cli
):
    backup = tmp_path / "backup.db"
    backup.write_bytes(gzip.decompress((STORES.parent / "0.1.0-backup.db.gz").read_bytes()))
    with closing(sqlite3.connect(backup)) as store, store:
        for table in ("jobs", "runs", "asks"):
            for (column,) in store.execute("SELECT name FROM pragma_table_info(?)", (table,)).fetchall():
                moved = (
                    f'UPDATE {table} SET "{column}" = replace("{column}", ?1, ?2) WHERE instr("{column}", ?1)'
                )
                store.execute(moved, (WORKTREE, str(tmp_path)))

    assert cli("restore", str(backup), "--json")["files"] == 1

    tree = open_tree()
    assert tree.memory("agent-question") == "Last time it was eu-west."
    assert not list(tmp_path.glob(".sayso/*before-upgrade*"))
    await resume_what_every_version_parks(tree, model)


@pytest.mark.thorough
@pytest.mark.one_machine
async def test_an_agent_that_parked_under_chat_completions_resumes_under_the_responses_api(kept):
    async with FakeOpenAi() as openai:
        kept.configure(agent_table(openai) + 'api = "responses"')
        await kept.start()
        asked = {ask.run_id: ask for ask in kept.asks("pending")}
        for job, (response, results) in AGENTS.items():
            openai.will("Done.")
            kept.respond(asked[kept.run(job).id], **response)
            await kept.run_is("verified", job)
            assert openai.results() == results


@on_both_databases(STORES.parent / "0.1.0-loops.sql")
async def test_a_yes_that_a_parked_loop_has_used_is_neither_asked_for_nor_spent_again(kept):
    (kept.path / "q").mkdir()
    (kept.path / "q" / "b").touch()
    kept.advance(60)
    await kept.start()
    next_file, next_host = kept.asks("pending")

    kept.respond(next_file, decision="reject")
    (own,) = await until(lambda: [ask for ask in kept.asks("pending") if ask.id != next_host.id])
    assert own.title == "Run step rm-b?"
    kept.respond(own, decision="reject")
    await kept.run_is("failed", "shrinking")
    assert (kept.path / "q" / "b").exists()

    kept.respond(next_host, **YES)
    kept.respond(await kept.pending_ask(), **YES)
    await kept.run_is("verified", "hosts")
    assert kept.lines("effects") == ["b", "c"]
    assert [ask.title for ask in kept.asks()].count("Next host?") == 3


@on_both_databases(STORES / "0.1.0.sql")
async def test_the_audit_holds_what_that_version_exported(kept, cli):
    before = (STORES.parent / "0.1.0-export.jsonl").read_text().splitlines()
    after = cli("audit", "export").out.splitlines()
    assert [line.partition(', "subject": ')[0] + "}" for line in after] == before


@on_both_databases(STORES / "0.1.0.sql")
async def test_every_event_reads_as_it_was_written_and_its_output_can_be_pruned(kept):
    with closing(sqlite3.connect(":memory:")) as old:
        old.executescript((STORES / "0.1.0.sql").read_text().replace(WORKTREE, str(kept.path)))
        written = [(id, json.loads(data)) for id, data in old.execute("SELECT id, data FROM events")]
    assert [(each.id, each.data) for each in kept.read(events.after, 0, 10_000)] == written
    with_output = {id for id, data in written if data.get("output")}
    assert with_output and with_output <= {row.id for row in kept.read(Tx.find_all, events_with_output)}
