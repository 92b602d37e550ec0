"""What keeps a loop from flooding a phone."""

import pytest

from gateway.model.ask_requests import AskRequest
from gateway.util.errors import OverLimit
from scheduler.replay.interruptions import review
from scheduler.replay.lease import Interrupted, Parked
from tests.fakes.model import call
from tests.operator_api.http.test_http import APPROVAL, JOB
from tests.operator_api.mcp.agent import connected
from tests.scheduler.stepping import claim, release
from tests.support.worktree import agent_table, telegram_table


@pytest.mark.parametrize(("scope", "holder"), [("ask", "token"), ("admin", "token"), ("agent", "agent")])
async def test_open_asks_are_limited_for_each_token_until_one_closes(limited, tree, scope, holder):
    key = f"open_asks_per_{holder}"
    api = await limited(scope, **{key: 2})
    keyed = {"expect": 201, "headers": {"Idempotency-Key": "once"}}
    first = await api("POST", "/v1/asks", APPROVAL, **keyed)
    await api("POST", "/v1/asks", APPROVAL, expect=201)
    refusal = await api("POST", "/v1/asks", APPROVAL, expect=429)
    assert "has 2 asks open" in refusal["detail"] and f"`{key}` under [limits]" in refusal["detail"]
    assert len(tree.asks()) == 2
    assert (await api("POST", "/v1/asks", APPROVAL, **keyed))["id"] == first["id"]
    await api.as_(tree.token(scope, name="other"))("POST", "/v1/asks", APPROVAL, expect=201)
    await api("POST", f"/v1/asks/{first['id']}/cancel")
    await api("POST", "/v1/asks", APPROVAL, expect=201)


async def test_asking_and_withdrawing_in_a_loop_meets_the_hourly_limit(limited, tree):
    api = await limited("ask", hourly_asks_per_token=2)
    for _ in range(2):
        ask = await api("POST", "/v1/asks", APPROVAL, expect=201)
        tree.advance(600)
        await api("POST", f"/v1/asks/{ask['id']}/cancel")
    async with api.open("POST", "/v1/asks", json=APPROVAL) as response:
        assert (response.status, response.headers["Retry-After"]) == (429, "2400")
        assert "ask again in 40m" in await response.text()
    tree.advance(2400)
    await api("POST", "/v1/asks", APPROVAL, expect=201)
    await api("POST", "/v1/asks", APPROVAL, expect=429)


async def test_an_agent_is_told_of_its_limit_as_a_tool_error(limited, tree):
    api = await limited("agent", open_asks_per_agent=1)
    async with connected(tree.url, api.token) as agent:
        await agent("ask_person", question="One?", wait_seconds=0)
        assert "wait for an answer" in await agent.error("ask_person", question="Two?", wait_seconds=0)


async def test_a_runs_model_is_told_of_its_limit_and_the_gated_call_does_not_run(limited, tree, model):
    await limited("ask", agent_table(model), hourly_asks_per_run=1)
    again = call("ask", id="again", question="Sure?"), call("run_command", command="echo ran >> log")
    model.will(call("ask", question="Colour?"), *again, "I give up.")
    tree.add_job(prompt="Pick.")
    tree.respond(await tree.pending_ask(), text="teal")
    await tree.run_is("verified")
    assert ["hourly_asks_per_run" in each for each in model.results()] == [False, True, True]
    assert (len(tree.asks()), tree.lines("log")) == (1, [])


def test_a_run_at_its_limit_is_still_asked_about_after_a_crash(tree):
    tree.configure("[limits]\nopen_asks_per_run = 1")
    ledger, request = tree.app.ledger, AskRequest(kind="approval", title="Go?")
    tree.add_job()
    (lease,) = claim(tree)
    tree.write(ledger.begin_step, lease, "migrate", "./migrate")
    tree.write(ledger.ask, lease, "first", request)
    with pytest.raises(OverLimit, match="job job has 1 ask open"):
        tree.write(ledger.ask, lease, "second", request)
    release(tree, lease, Interrupted())
    assert tree.write(review, tree.app.asks, ledger, *claim(tree), tree.app.config.secrets) == Parked()
    assert len(tree.asks("pending")) == 2


def test_each_run_has_limits_of_its_own(tree):
    tree.configure("[limits]\nopen_asks_per_run = 1\nopen_asks_per_token = 1")
    for name in "abc":
        tree.add_job(name)
    for lease in claim(tree):
        tree.write(tree.app.ledger.ask, lease, "key", AskRequest(kind="approval", title="Go?"))
    assert len(tree.asks("pending")) == 3


async def test_messages_are_limited_and_scheduled_ones_wait_for_the_next_hour(limited, tree, telegram):
    api = await limited("agent", telegram_table(telegram), hourly_messages_per_token=1)
    await api("POST", "/v1/messages", {"text": "One"}, expect=202)
    refusal = await api("POST", "/v1/messages", {"text": "Two"}, expect=429)
    assert "try again in 1h" in refusal["detail"]
    later = {"person": "ana", "text": "Three", "schedule": {"at": "now"}}
    await api("POST", "/v1/schedules", later, expect=201)
    tree.write(tree.app.scheduled_messages.fire_due)
    assert tree.event_types("reminder") == ["reminder.scheduled"]
    tree.advance(3600)
    await telegram.message("Three")
    await api("POST", "/v1/messages", {"text": "Four"}, expect=429)


async def test_proposing_and_changing_jobs_is_limited_for_agents_alone(limited, tree):
    api = await limited("agent", hourly_proposals_per_agent=2)
    await api("POST", "/v1/jobs", JOB, expect=201)
    await api("POST", "/v1/jobs", JOB, expect=409)
    await api("PATCH", "/v1/jobs/nightly", {"policy": "default"}, expect=403)
    await api("PATCH", "/v1/jobs/nightly", {"command": "echo 2"})
    await api("PATCH", "/v1/jobs/nightly", {"command": "echo 3"}, expect=429)
    later = {"person": "ana", "text": "Hi", "ack": True, "schedule": {"at": "now"}}
    await api("POST", "/v1/schedules", later, expect=429)
    assert (tree.job("nightly").command, len(tree.asks())) == ("echo 2", 2)
    await api.as_(tree.token("admin"))("PATCH", "/v1/jobs/nightly", {"command": "echo 3", "propose": True})
