"""Each release's store still opens, and every run that was parked in it goes on."""

import sqlite3
from contextlib import closing

import pytest

from gateway.model.people import OPERATOR
from scheduler.state.models import RunUpdate
from tests.fakes.providers import FakeOpenAi
from tests.support.waiting import until
from tests.support.worktree import ManualClock, Worktree, agent_table
from tests.upgrades.surroundings import STORES, WORKTREE, configure, path_with_stand_ins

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


@pytest.fixture(params=sorted(STORES.iterdir()), ids=lambda dump: dump.stem)
async def kept(request, tmp_path, model, monkeypatch):
    (tmp_path / ".sayso").mkdir()
    with closing(sqlite3.connect(tmp_path / ".sayso" / "sayso.db")) as store:
        store.executescript(request.param.read_text().replace(WORKTREE, str(tmp_path)))
        store.execute("PRAGMA journal_mode=WAL")
    monkeypatch.setenv("PATH", path_with_stand_ins(tmp_path / "programs"))
    tree = Worktree(tmp_path, ManualClock())
    configure(tree, model)
    yield tree
    await tree.finish()


@pytest.mark.one_machine
async def test_every_parked_run_resumes_months_later_and_repeats_nothing(kept, model):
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
    assert (kept.run("quorum").approved_by, len(kept.asks())) == ("ana, ben", len(asked))
    assert "the newest LTS" in kept.run("codex").output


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


@pytest.mark.thorough
@pytest.mark.one_machine
@pytest.mark.parametrize("kept", [STORES.parent / "0.1.0-loops.sql"], indirect=True, ids=["0.1.0"])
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


@pytest.mark.one_machine
@pytest.mark.parametrize("kept", [STORES / "0.1.0.sql"], indirect=True, ids=["0.1.0"])
async def test_the_audit_holds_what_that_version_exported(kept, cli):
    before = (STORES.parent / "0.1.0-export.jsonl").read_text().splitlines()
    after = cli("audit", "export").out.splitlines()
    assert [line.partition(', "subject": ')[0] + "}" for line in after] == before
