import pytest

from operator_api.runtime import leadership
from scheduler.plans import memory
from scheduler.state import sessions
from tests.fakes.model import API_KEY, HANG, Says, call
from tests.support.waiting import until
from tests.support.worktree import agent_table

HOURLY = {"interval": "1h"}


async def start(tree, model, config="", **options):
    tree.configure(agent_table(model, **options) + config, "[scheduler]\nshutdown_grace = 0")
    await tree.start()


async def run_again(tree, status="verified"):
    tree.operate("run_now")
    return await tree.run_is(status)


async def test_a_session_holds_each_thing_once_across_a_wait_and_a_retry_and_outlives_its_job(tree, model):
    await start(tree, model)
    model.will(call("run_command", command="echo hi"), 500, Says("Done.", thinking="Hmm."))
    tree.add_job(prompt="Go.")
    tree.respond(await tree.pending_ask(), decision="approve")
    await tree.run_is("backoff")
    tree.advance(60)
    run = await tree.run_is("verified")
    told = model.requests[-1]["messages"][-1]
    assert (told["role"], "Attempt 1 failed" in told["content"], "500" in told["content"]) == (
        "user",
        True,
        True,
    )
    tree.operate("remove")
    entries = tree.read(sessions.transcript, run.session).entries
    assert [each.kind for each in entries] == [
        *("system", "user", "tool_call", "permission", "tool_result"),
        *("error", "system", "user", "thinking", "text"),
    ]
    assert (entries[3].text, entries[3].detail["tool"]) == ("approved by ana via cli", "run_command")
    assert dict(run.usage) == {"requests": 2, "input_tokens": 20, "output_tokens": 10}


async def test_a_stable_session_goes_on_from_run_to_run(tree, model):
    await start(tree, model)
    echo = call("run_command", command="echo x >> log")
    model.will(echo, "First.", echo, "Second.")
    tree.add_job(schedule=HOURLY, prompt="Go.", session="diary", tool_permissions={"bash": "allow"})
    runs = [await run_again(tree), await run_again(tree)]
    assert [(run.session, run.output, run.usage.requests) for run in runs] == [
        ("diary", "First.", 2),
        ("diary", "Second.", 2),
    ]
    assert [each["content"] for each in model.requests[2]["messages"][-2:]] == ["First.", "Go."]
    texts = [each.text for each in tree.read(sessions.transcript, "diary").entries if each.kind == "text"]
    assert (texts, tree.lines("log")) == (["First.", "Second."], ["x", "x"])


@pytest.mark.parametrize(
    ("limit", "word"), [({"max_requests": 2}, "2 requests"), ({"max_tokens": 30}, "30 tokens")]
)
async def test_limits_span_a_wait_and_end_the_run_for_good(tree, model, limit, word):
    await start(tree, model)
    model.will(call("ask", question="Go?"), call("list_files"), "Never.")
    tree.add_job(prompt="Go.", **limit)
    tree.respond(await tree.pending_ask(), text="go")
    run = await tree.run_is("failed")
    assert (word in run.reason, run.attempts, len(model.requests)) == (True, 1, 2)


@pytest.mark.parametrize(("provider", "path"), [("anthropic", ""), ("ollama", "/v1"), ("other", "/v1")])
@pytest.mark.thorough
async def test_another_provider_parks_and_resumes(tree, model, provider, path):
    await start(
        tree,
        model,
        f'[agent.providers.{provider}]\nbase_url = "{model.url}{path}"\napi_key = "{API_KEY}"',
        key="unused",
    )
    model.will(call("ask", question="Colour?"), "Teal it is.")
    tree.add_job(prompt="Go.", provider=provider, model="theirs", approve_model=True)
    tree.respond(await tree.pending_ask(), text="teal")
    assert (await tree.run_is("verified")).output == "Teal it is."
    assert (model.requests[-1]["model"], "teal" in str(model.requests[-1]["messages"][-1])) == (
        "theirs",
        True,
    )


async def test_memory_rolls_keeps_answers_whatever_the_summary_says_and_takes_hand_edits(tree, model):
    await start(tree, model, memory=True)
    model.will(
        call("ask", question="Which region?"), "Deployed.", "Summary one.", "Again.", "Summary two." * 1000
    )
    tree.add_job(schedule=HOURLY, prompt="Go.")
    tree.operate("run_now")
    tree.respond(await tree.pending_ask(), text="eu-west")
    await tree.run_is("verified")
    answer = "- Which region? → eu-west (ana, 2027-01-04)"
    assert tree.memory() == f"Summary one.\n\n### Answers from people\n\n{answer}"
    tree.set_memory("Edited.\n" + tree.memory())
    await run_again(tree)
    assert model.instructions(3).startswith("## Run memory\n\nEdited.\nSummary one.")
    assert answer in model.instructions(3)
    assert all(words in model.requests[4]["messages"][-1]["content"] for words in ("Edited.", "Again."))
    assert tree.memory().endswith(answer)
    assert len(tree.memory()) < memory.LONGEST_SUMMARY + 100


async def test_when_summarising_fails_a_plain_note_is_kept_once_for_the_run(tree, model):
    await start(tree, model, memory=True)
    model.will("All quiet.", 500, 500, 500, 500)
    tree.add_job(schedule=HOURLY, prompt="Go.", retries=1, backoff=0)
    await run_again(tree)
    await run_again(tree, "failed")
    first, second = tree.memory().split("\n\n")
    assert first == "Run 2027-01-04 12:00:00 UTC: verified\nAll quiet."
    assert second.startswith("Run 2027-01-04 12:00:00 UTC: failed\nthe model failed")


async def test_a_stop_while_summarising_loses_neither_the_result_nor_the_note(tree, model):
    await start(tree, model, memory=True)
    model.will("All quiet.", HANG)
    tree.add_job(prompt="Go.")
    await until(lambda: len(model.requests) == 2)
    await tree.stop()
    assert (tree.run().status, tree.memory().endswith("All quiet.")) == ("verified", True)


@pytest.mark.one_machine
async def test_a_memory_file_that_cannot_be_read_or_written_breaks_no_run(tree, model):
    await start(tree, model, memory=True)
    (tree.path / ".sayso/jobs/job.memory.md").mkdir(parents=True)
    model.will("Done.", "Summary.")
    tree.add_job(prompt="Go.")
    assert (await tree.run_is("verified")).output == "Done."


async def test_verbose_streams_text_as_it_comes_and_tool_activity_apart(real_tree, sayso, model):
    await start(real_tree, model)
    model.will(call("list_files"), "First word, then the rest.")
    model.may_finish.clear()
    real_tree.add_job(schedule=HOURLY, prompt="Go.")
    async with leadership.as_daemon(real_tree.app.config.data):
        watching = await sayso.start("jobs", "run", "job", "--verbose")
        await until(lambda: watching.out == "First ")
        model.may_finish.set()
        result = await watching.result()
    assert (result.status, result.out, "[tool call list_files]" in result.err) == (
        0,
        "First word, then the rest.\n",
        True,
    )


async def test_a_retry_that_takes_another_path_has_its_results_in_the_session(tree, model):
    await start(tree, model)
    model.will(call("no_such_tool"), 500, call("run_command", command="echo hi"), "Done.")
    tree.add_job(prompt="Go.", backoff=0, tool_permissions={"bash": "allow"})
    entries = tree.read(sessions.transcript, (await tree.run_is("verified")).session).entries
    results = [each.detail["tool"] for each in entries if each.kind == "tool_result"]
    assert results == ["no_such_tool", "run_command"]


async def test_a_stable_session_drops_the_turns_that_no_longer_fit(tree, model):
    await start(tree, model)
    model.will("a" * 120_000, "b" * 120_000, "c" * 250_000, "Short.")
    tree.add_job(schedule=HOURLY, prompt="Go.", session="diary")
    for _ in range(4):
        await run_again(tree)
    seen = [
        [each["content"][0] for each in request["messages"] if each["role"] == "assistant"]
        for request in model.requests
    ]
    assert seen == [[], ["a"], ["b"], []]


async def test_the_summary_is_not_requested_past_the_runs_limit(tree, model):
    await start(tree, model, memory=True)
    model.will(call("list_files"), "Never.")
    tree.add_job(prompt="Go.", max_requests=1)
    await tree.run_is("failed")
    assert (len(model.requests), "used its 1 requests" in tree.memory()) == (1, True)


async def test_a_run_that_is_held_open_is_not_remembered_as_verified(tree, model):
    await start(tree, model, memory=True)
    model.will(call("update_run", phase="review", hold=True), "Sent.", 500)
    tree.add_job(prompt="Go.")
    await until(lambda: tree.runs() and tree.run().output)
    assert tree.memory() == "Run 2027-01-04 12:00:00 UTC: held open in phase 'review'\nSent."
    assert "tool_call update_run: {" in model.requests[-1]["messages"][-1]["content"]


ANSWERS = "### Answers from people\n\n- Which region? → eu-west (ana, 2027-01-04)"


def memory_file(tree, content):
    path = memory.path_of(tree.app.config, "job")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


@pytest.mark.one_machine
def test_a_memory_file_that_is_not_text_is_not_overwritten(tree, caplog):
    path = memory_file(tree, b"My notes.\0")
    tree.write(memory.write, tree.app.config, "job", "Summary.", [])
    assert (path.read_bytes(), "not remembered" in caplog.text) == (b"My notes.\0", True)


@pytest.mark.parametrize(
    "edited",
    [
        "Mine. " * 5000 + f"\n{ANSWERS}",
        f"{ANSWERS}\n" + "- Mine.\n" * 30,
        "Mine.\n" + ANSWERS.replace("people", "People"),
        f"\ufeffMine.\n{ANSWERS}".replace("\n", "\r\n"),
    ],
    ids=["long", "appended", "recased", "from windows"],
)
@pytest.mark.one_machine
def test_a_hand_edit_joins_the_summary_and_loses_no_answer(tree, edited):
    memory_file(tree, edited.encode())
    given = tree.read(memory.read, tree.app.config, "job")
    assert ("Mine." in memory.summary_in(given), given.endswith(ANSWERS)) == (True, True)
    tree.write(memory.write, tree.app.config, "job", "Summary.", [])
    assert tree.memory() == f"Summary.\n\n{ANSWERS}"


def test_a_runs_id_stands_for_its_session(tree, cli):
    tree.add_job(approval="manual")
    run = tree.operate("run_now")
    assert cli("sessions", "export", run.id.upper(), "--json")["name"] == run.session


async def test_a_model_servers_error_is_given_in_its_own_words(tree, model):
    await start(tree, model)
    model.will(503)
    tree.add_job(prompt="Go.", retries=0)
    name = tree.app.config.agent.model
    assert (await tree.run_is("failed")).reason == f"the model failed: HTTP 503 for {name}: Scripted failure"


def test_a_removed_jobs_memory_is_set_aside_and_a_new_job_of_its_name_has_none(tree, cli):
    for text in ("First.", "Second."):
        tree.add_job(approval="manual")
        assert tree.memory() == ""
        tree.set_memory(text)
        assert "Its memory is set aside" in cli("jobs", "remove", "JOB").out
    if tree.store_table:
        names = [each["name"] for each in cli("sessions", "list", "--json")]
        kept = [cli("sessions", "export", name).out for name in reversed(names)]
    else:
        kept = [file.read_text() for file in sorted((tree.path / ".sayso/jobs/removed").iterdir())]
    assert [("First." in each, "Second." in each) for each in kept] == [(True, False), (False, True)]
    tree.add_job(approval="manual")
    assert "memory" not in cli("jobs", "remove", "job").out


@pytest.mark.one_machine
def test_a_job_stays_if_its_memory_cannot_be_set_aside(tree, cli):
    tree.add_job()
    tree.set_memory("Mine.")
    (tree.path / ".sayso/jobs/removed").touch()
    assert "move that file away" in cli("jobs", "remove", "job", expect=2).err
    assert (tree.job().name, tree.memory()) == ("job", "Mine.")


async def test_a_run_that_ends_after_its_job_was_removed_leaves_no_memory(tree, model):
    await start(tree, model, memory=True)
    model.will("All quiet.", HANG)
    tree.add_job(prompt="Go.")
    await until(lambda: len(model.requests) == 2)
    tree.operate("remove")
    tree.add_job(approval="manual")
    await tree.stop()
    assert tree.memory() == ""
