"""Starting a job through the API, and what a token with scope `trigger` may do."""

import re

import aiohttp
import pytest

from gateway.access import tokens
from operator_api.http.server import ROUTES
from tests.operator_api.http.test_http import Api
from tests.support.worktree import ONLY_ANA

MANUAL = {"manual": True}
DEPLOY = {"params": {"version": {"pattern": r"^\d+\.\d+$"}}, "command": 'echo "v$SAYSO_PARAM_VERSION"'}
START, V2 = "/v1/jobs/deploy/run", {"params": {"version": "2.0"}}
OPEN_TO_IT = {
    "POST /v1/jobs/{name}/run",
    "GET /v1/runs",
    "GET /v1/runs/{id}",
    "GET /v1/runs/{id}/logs",
    "GET /v1/runs/{id}/logs.txt",
}


@pytest.fixture
async def ci(tree):
    """Its person is the one approver, which must give it no say."""
    tree.configure(ONLY_ANA)
    await tree.start()
    async with aiohttp.ClientSession(tree.url) as session, session.get("/openapi.json") as response:
        yield Api(session, await response.json(), tree.token("trigger", "ana", "ci", ["Deploy"]))


@pytest.mark.thorough
async def test_it_starts_a_job_with_values_and_reads_the_run(tree, ci):
    tree.add_job("deploy", MANUAL, **DEPLOY)
    run = await ci("POST", "/v1/jobs/DEPLOY/run", V2, expect=202)
    assert (run["params"], run["started_by"]) == (V2["params"], "token ci")
    await tree.run_is("verified", "deploy")
    assert (await ci("GET", f"/v1/runs/{run['id']}"))["output"] == "v2.0\n"
    assert (await ci("GET", f"/v1/runs/{run['id']}/logs"))["items"]
    assert [each["id"] for each in (await ci("GET", "/v1/runs"))["items"]] == [run["id"]]


@pytest.mark.thorough
async def test_every_other_route_is_closed_to_it(tree, ci):
    tree.add_job("deploy", MANUAL, require_approval=True, **DEPLOY)
    run = await ci("POST", START, V2, expect=202)
    ask = await tree.pending_ask()
    for route in ROUTES:
        if f"{route.method} {route.path}" not in OPEN_TO_IT:
            path = route.path.replace("{id}", run["id"] if "/runs/" in route.path else ask.id)
            await ci(route.method, re.sub(r"{\w+}", "deploy", path), expect=403)
    assert tree.run("deploy").status == "waiting_approval"


@pytest.mark.thorough
async def test_it_is_never_a_yes(tree, ci):
    tree.add_job("deploy", MANUAL, require_approval=True, **DEPLOY)
    statuses = [(await ci("POST", START, V2 | {"start_only": False}, expect=202))["status"] for _ in "ab"]
    ask = await tree.pending_ask()
    assert (statuses, ask.decisions, ask.requested_by) == (["waiting_approval", "waiting_turn"], [], "ana")


@pytest.mark.thorough
async def test_an_approvers_admin_token_is_a_yes_unless_it_only_starts(tree, ci):
    tree.add_job("deploy", MANUAL, require_approval=True, **DEPLOY)
    ana = ci.as_(tree.token("admin", "ana"))
    assert (await ana("POST", START, V2 | {"start_only": True}, expect=202))["status"] == "waiting_approval"
    assert (await ana("POST", START, V2, expect=202))["approved_by"] == "ana"


@pytest.mark.thorough
async def test_it_starts_no_job_that_is_proposed_or_paused(tree, ci):
    tree.add_job("deploy", MANUAL, approval="manual", **DEPLOY)
    assert "only proposed" in (await ci("POST", START, V2, expect=409))["detail"]
    tree.operate("approve", "deploy")
    tree.operate("disable", "deploy")
    assert "paused" in (await ci("POST", START, V2, expect=409))["detail"]


@pytest.mark.thorough
async def test_other_jobs_and_other_peoples_runs_are_hidden(tree, ci):
    tree.add_job("deploy", MANUAL, **DEPLOY)
    tree.add_job("other", MANUAL)
    refusals = [await ci("POST", f"/v1/jobs/{name}/run", expect=403) for name in ("other", "missing")]
    assert refusals[0] == refusals[1]
    for run in (tree.operate("run_now", "other"), tree.operate("run_now", "deploy", **V2)):
        for path in (
            f"/v1/runs/{run.id}",
            f"/v1/runs/{run.id}/logs",
            f"/v1/runs/{run.id}/logs.txt",
            f"/v1/runs?before={run.id}",
        ):
            await ci("GET", path, expect=404)
        assert (await ci("GET", f"/v1/runs?job={run.job}"))["items"] == []


@pytest.mark.thorough
async def test_it_goes_by_names(tree, ci):
    await ci("POST", START, V2, expect=404)
    started = []
    for _ in range(2):
        tree.add_job("deploy", MANUAL, require_approval=True, **DEPLOY)
        started.append(await ci("POST", START, V2, expect=202))
        tree.operate("remove", "deploy")
    tree.write(tokens.revoke, "ci")
    renewed = ci.as_(tree.token("trigger", name="ci", jobs=["deploy"]))
    assert [(await renewed("GET", f"/v1/runs/{run['id']}"))["status"] for run in started] == ["cancelled"] * 2
    tree.write(tokens.revoke, "ci")
    assert (await ci.as_(tree.token("trigger", name="ci", jobs=["other"]))("GET", "/v1/runs"))["items"] == []


@pytest.mark.parametrize("scope", ["trigger", "admin"])
@pytest.mark.thorough
async def test_a_key_gives_one_run_and_bad_values_none(tree, ci, scope):
    tree.add_job("deploy", MANUAL, **DEPLOY)
    api, key = ci if scope == "trigger" else ci.as_(tree.token("admin")), {"Idempotency-Key": "build-7"}
    for params in ({}, {"version": "latest"}, {"version": "2.0", "force": True}, {"version": ["2.0"]}, "2.0"):
        await api("POST", START, {"params": params}, headers=key, expect=422)
    first, again = [await api("POST", START, V2, headers=key, expect=202) for _ in "ab"]
    await api("POST", START, {"params": {"version": "3.0"}}, headers=key, expect=409)
    assert [run.id for run in tree.runs("deploy")] == [first["id"]] == [again["id"]]


@pytest.mark.thorough
async def test_the_command_line_starts_a_job_with_it_and_stays_until_the_end(tree, ci, sayso):
    tree.add_job("deploy", MANUAL, require_approval=True, **DEPLOY)
    command = ("--server", tree.url, "jobs", "run", "deploy", "--param", "version=2.0", "--key", "7")
    waiting = await sayso.start(*command, SAYSO_TOKEN=ci.token)
    tree.respond(await tree.pending_ask(), decision="approve")
    result = await waiting.result()
    assert (result.status, result.out) == (0, "v2.0\n"), result
    assert await sayso.ok(*command, SAYSO_TOKEN=ci.token) == "v2.0\n"
    assert len(tree.runs("deploy")) == 1


def test_the_command_makes_and_lists_one(tree, cli):
    tree.add_job("deploy", MANUAL)
    made = cli("tokens", "create", "ci", "--scope", "trigger", "--job", " Deploy", "--job", "smoke")
    assert "no job 'smoke' yet" in made.err and "deploy" not in made.err
    assert tree.read(tokens.find, made.out.strip()).jobs == ["deploy", "smoke"]
    assert "trigger: deploy, smoke" in cli("tokens", "list").out
    assert "add --job" in cli("tokens", "create", "a", "--scope", "trigger", expect=2).err
    assert "cannot limit" in cli("tokens", "create", "a", "--scope", "admin", "--job", "deploy", expect=2).err
