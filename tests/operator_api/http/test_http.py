import asyncio
import json

import aiohttp
import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

from gateway.access import tokens
from operator_api.http.server import ROUTES
from tests.support.stored import places_of
from tests.support.waiting import until
from tests.support.worktree import ONLY_ANA

APPROVAL = {"kind": "approval", "title": "Deploy?"}
JOB = {"name": "nightly", "schedule": {"cron": "0 2 * * *"}, "command": "echo hi"}


class Api:
    """Checks every response against the OpenAPI document."""

    def __init__(self, session, document, token):
        self.session, self.document, self.token = session, document, token

    def as_(self, token):
        return Api(self.session, self.document, token)

    def open(self, method, path, headers=None, **options):
        signed = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        return self.session.request(method, path, headers=signed | (headers or {}), **options)

    async def __call__(self, method, path, body=None, *, expect=200, **options):
        async with self.open(method, path, json=body, **options) as response:
            answer = json.loads(await response.read())
            assert response.status == expect, answer
            for operation in self._operations(method, response.url.path):
                described = operation["responses"][str(expect) if expect < 300 else "default"]["content"]
                Draft202012Validator(described[response.content_type]["schema"] | self.document).validate(
                    answer
                )
            return answer

    def _operations(self, method, path):
        for template, operations in self.document["paths"].items():
            pairs = list(zip(template.split("/"), path.split("/"), strict=False))
            same_shape = template.count("/") == path.count("/") and all(a == b or "{" in a for a, b in pairs)
            if same_shape and method.lower() in operations:
                yield operations[method.lower()]


@pytest.fixture
async def api(tree):
    tree.configure(ONLY_ANA)
    await tree.start()
    async with aiohttp.ClientSession(tree.url) as session, session.get("/openapi.json") as response:
        yield Api(session, await response.json(), tree.token("admin", "ana"))


async def next_event(stream):
    while (frame := (await stream.content.readuntil(b"\n\n")).decode()).startswith(":"):
        pass
    return dict(line.split(": ", 1) for line in frame.strip().split("\n"))


async def test_the_openapi_document_is_valid_and_holds_the_limits_that_are_enforced(api):
    validate(api.document)
    assert api.document["components"]["schemas"]["AskRequest"]["properties"]["title"]["maxLength"] == 1000
    await api("POST", "/v1/asks", APPROVAL | {"title": "x" * 1001}, expect=422)


async def test_every_route_but_health_needs_a_token_and_its_scope(api, tree):
    assert await api.as_(None)("GET", "/healthz") == {"status": "ok"}
    asker = api.as_(tree.token("ask", "ana"))
    for route in ROUTES:
        path = route.path.format(id="x", name="x", sha256="x")
        tree.advance(60)  # or these would be too many failed sign-ins
        await api.as_(None)(route.method, path, expect=401)
        await api.as_("sayso_wrong")(route.method, path, expect=401)
        if not path.startswith(("/v1/asks", "/v1/files", "/v1/wrapped-calls")) or path.endswith("/answer"):
            await asker(route.method, path, expect=403)


async def test_a_token_is_stored_hashed_and_can_be_revoked(api, tree):
    assert not places_of(api.token, tree.app.config.data)
    tree.write(tokens.revoke, "admin-ana")
    await api("GET", "/v1/asks", expect=401)


async def test_an_ask_is_decided_once_by_the_tokens_person(api, tree):
    path = "/v1/asks/" + (await api("POST", "/v1/asks", APPROVAL, expect=201))["id"]
    for outsider in (tree.token("admin"), tree.token("admin", "ben")):
        await api.as_(outsider)("POST", f"{path}/answer", {"decision": "approve"}, expect=403)
    await api("GET", f"{path}/answer", expect=405)
    decided = await api("POST", f"{path}/answer", {"decision": "reject", "comment": "not now"})
    assert decided["decisions"] == [
        {
            "person": "ana",
            "channel": "api",
            "decision": "reject",
            "comment": "not now",
            "grant": None,
            "at": "2027-01-04T12:00:00Z",
            "on_behalf_of": None,
            "system_user": None,
        }
    ]
    assert (
        "rejected by ana"
        in (await api("POST", f"{path}/answer", {"decision": "approve"}, expect=409))["detail"]
    )
    await api("POST", f"{path}/cancel", expect=409)


async def test_wait_returns_when_the_ask_closes_or_the_time_is_up(api, tree):
    ask = tree.open_ask(kind="question")
    waiting = asyncio.create_task(api("GET", f"/v1/asks/{ask.id}?wait=300"))
    assert ((await api("GET", f"/v1/asks/{ask.id}?wait=0.1"))["status"], waiting.done()) == ("pending", False)
    await api("POST", f"/v1/asks/{ask.id}/answer", {"text": "blue"})
    assert (await waiting)["answer"] == "blue"


async def test_an_idempotency_key_asks_once_for_each_token(api, tree):
    keyed = {"headers": {"Idempotency-Key": "deploy-1"}}
    repeats = await asyncio.gather(
        *(api("POST", "/v1/asks", APPROVAL, expect=201, **keyed) for _ in range(5))
    )
    other = await api.as_(tree.token("ask"))("POST", "/v1/asks", APPROVAL, expect=201, **keyed)
    assert len({ask["id"] for ask in repeats} - {other["id"]}) == 1
    await api("POST", "/v1/asks", APPROVAL | {"title": "Something else?"}, expect=409, **keyed)
    assert len(tree.asks()) == 2


async def test_an_ask_token_sees_and_cancels_only_its_own(api, tree):
    asker = api.as_(tree.token("ask"))
    own, other = await asker("POST", "/v1/asks", APPROVAL, expect=201), tree.open_ask()
    assert [ask["id"] for ask in (await asker("GET", "/v1/asks"))["items"]] == [own["id"]]
    await asker("GET", f"/v1/asks/{other.id}", expect=404)
    await asker("POST", f"/v1/asks/{other.id}/cancel", expect=404)
    assert (await asker("POST", f"/v1/asks/{own['id']}/cancel"))["status"] == "cancelled"


async def test_lists_are_filtered_and_paged(api, tree):
    asks = [tree.open_ask(str(number)) for number in range(5)]
    tree.respond(asks[2], decision="approve")
    first = await api("GET", "/v1/asks?status=Pending&limit=2")
    second = await api("GET", f"/v1/asks?status=pending&limit=2&cursor={first['next']}")
    assert ([ask["title"] for ask in first["items"] + second["items"]], second["next"]) == (
        list("4310"),
        None,
    )


@pytest.mark.parametrize(
    ("path", "data", "status", "detail"),
    [
        ("/v1/asks", b"{", 400, "not valid JSON"),
        ("/v1/asks", b"\xff", 400, "not valid JSON"),
        ("/v1/asks", b"[" * 100_000, 422, "nested more than 32 deep"),
        ("/v1/asks", b'{"kind": "approval", "title": "\\ud800"}', 400, "not valid JSON"),
        ("/v1/asks", b"[]", 422, "keys and values"),
        ("/v1/asks", b'{"kind": "approval"}', 422, "title is required"),
        ("/v1/asks", b'{"kind": "approval", "title": "a", "titel": "b"}', 422, "unknown key 'titel'"),
        ("/v1/asks", b'{"kind": "approval", "title": "a", "timeout": 1e99}', 422, "duration"),
        ("/v1/asks", b" " * 5 * 2**20, 413, "over 4 MiB"),
        ("/v1/asks/x/answer", b'{"decision": "approve", "text": "yes"}', 422, "either"),
        ("/v1/asks/%00%ff/cancel", b"", 404, "no ask"),
        ("/v1/jobs", json.dumps(JOB | {"schedule": {"interval": 5}}).encode(), 422, "shortest interval"),
        ("/v1/nothing", b"", 404, "openapi.json"),
    ],
    ids=lambda value: str(value)[:30],
)
@pytest.mark.filterwarnings("ignore:Sending a large body")
async def test_a_bad_request_gets_a_problem_that_names_the_cause(api, path, data, status, detail):
    async with api.open("POST", path, data=data) as response:
        assert (response.status, response.content_type) == (status, "application/problem+json")
        assert detail in (await response.json())["detail"]


async def test_a_jobs_whole_life(api, tree):
    assert (await api("POST", "/v1/jobs", JOB, expect=201))["schedule"] == {
        "cron": "0 2 * * *",
        "timezone": "UTC",
    }
    await api("POST", "/v1/jobs", JOB, expect=409)
    states = [
        await api("POST", f"/v1/jobs/nightly/{each}")
        for each in ("reject", "approve", "stop", "enable", "disable")
    ]
    assert [job["enabled"] for job in states] == [False, True, False, True, False]
    run = await api("POST", "/v1/jobs/nightly/run", expect=202)
    await tree.run_is("verified", "nightly")
    assert (await api("GET", f"/v1/runs/{run['id']}"))["output"] == "hi\n"
    await api("POST", f"/v1/runs/{run['id']}/cancel", expect=409)
    assert (await api("GET", "/v1/jobs"))["items"] == [await api("GET", "/v1/jobs/nightly")]
    assert (await api("PATCH", "/v1/jobs/nightly", {"retries": 0}))["created_by"] == "ana"
    logs = await api("GET", f"/v1/runs/{run['id']}/logs")
    assert (logs["next"], logs["items"]) == (
        None,
        (await api("GET", f"/v1/sessions/{run['session']}"))["entries"],
    )
    note = {"person": "self", "text": "Look", "schedule": {"at": "10m"}, "ack": True}
    reminder = await api("POST", "/v1/schedules", note, expect=201)
    assert (await api("POST", f"/v1/schedules/{reminder['id']}/cancel"))["person"] == "ana"
    await api("DELETE", "/v1/jobs/nightly")
    await api("GET", "/v1/jobs/nightly", expect=404)
    assert len((await api("GET", "/v1/runs?job=nightly"))["items"]) == 1
    assert (await api("GET", "/v1/cron/next?cron=@daily&count=1"))["items"] == ["2027-01-05T00:00:00Z"]
    assert (await api("GET", "/v1/channels"))["items"] == []


async def test_a_runs_token_asks_about_that_run_only_while_it_runs_and_never_answers(api, tree):
    tree.add_job(command='echo "$SAYSO_TOKEN" >> token; until [ -e go ]; do sleep 0.02; done')
    (token,) = await until(lambda: tree.lines("token"))
    run = api.as_(token)
    ask = await run("POST", "/v1/asks", APPROVAL, expect=201)
    assert ask["run_id"] == tree.run().id
    await run("POST", f"/v1/asks/{ask['id']}/answer", {"decision": "approve"}, expect=403)
    await run("GET", f"/v1/asks/{tree.open_ask().id}", expect=404)
    await run("POST", "/v1/runs/run_other/steps/begin", {"name": "a", "command": "b"}, expect=403)
    await api("POST", f"/v1/asks/{ask['id']}/answer", {"decision": "approve"})
    assert (await run("GET", f"/v1/asks/{ask['id']}"))["status"] == "approved"
    (tree.path / "go").touch()
    await tree.run_is("verified")
    await run("POST", "/v1/asks", APPROVAL, expect=401)
    assert len(tree.lines("token")) == 1  # It saw the answer itself, so it was not started again.


@pytest.mark.parametrize(
    ("body", "answer"), [({"text": " 2\n"}, "none"), ({"text": " 2\n", "verbatim": True}, " 2\n")]
)
async def test_an_answer_is_read_loosely_unless_it_is_verbatim(api, tree, body, answer):
    ask = tree.open_ask("Workers?", "question", options=["auto", "none"], allow_other=True)
    assert (await api("POST", f"/v1/asks/{ask.id}/answer", body))["answer"] == answer


async def test_a_verbatim_answer_to_a_closed_choice_must_spell_an_option(api, tree):
    path = f"/v1/asks/{tree.open_ask('Workers?', 'question', options=['auto', 'none']).id}/answer"
    await api("POST", path, {"text": "2", "verbatim": True}, expect=422)
    assert (await api("POST", path, {"text": "none", "verbatim": True}))["answer"] == "none"


async def test_events_stream_live_and_resume_without_a_gap(api, tree):
    tree.open_ask("Before")
    async with api.open("GET", "/v1/events") as stream:
        ask = tree.open_ask("Line\n\nevent: forged")
        created = await next_event(stream)
    assert (created["event"], json.loads(created["data"])["data"]["title"]) == ("ask.created", ask.title)
    tree.respond(ask, decision="approve")
    async with api.open("GET", "/v1/events", headers={"Last-Event-ID": created["id"]}) as stream:
        missed = await next_event(stream)
        assert (missed["event"], int(missed["id"])) == ("ask.approved", int(created["id"]) + 1)
        tree.write(tokens.revoke, "admin-ana")
        assert await stream.content.read() == b""


async def test_a_failed_run_is_found_and_retried_once(tree, api):
    tree.add_job(command="false", retries=0)
    await tree.run_is("failed")
    (old,) = (await api("GET", "/v1/runs?since=yesterday&status=failed"))["items"]
    assert (await api("GET", "/v1/runs?since=2027-01-04T12:01Z"))["items"] == []
    await api("GET", "/v1/runs?since=soon", expect=422)
    path = f"/v1/runs/{old['id']}/retry"
    await api.as_(tree.token("agent"))("POST", path, expect=403)
    new = await api("POST", path, {"from_start": True}, expect=202)
    assert (new["retry_of"], new["started_by"]) == (old["id"], "ana")
    assert new["id"] in str(await api("POST", path, expect=409))
