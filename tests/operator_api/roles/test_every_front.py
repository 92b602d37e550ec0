"""The table, for every role on every front."""

import pytest

from gateway.store import events
from operator_api.http.server import ROUTES
from operator_api.web import serving
from tests.operator_api.mcp.agent import connected
from tests.operator_api.roles.fronts import Api, Chat, CommandLine, Mcp, Pages, arriving, fits, operations
from tests.operator_api.roles.table import NO_ROLE_APPLIES, TABLE
from tests.operator_api.roles.team import NAME, ROLES, Scene, refusals

ON_EVERY_FRONT = pytest.mark.parametrize("front", [Api, CommandLine, Pages, Chat, Mcp])
REACH = {
    "viewer": {"viewer"},
    "approver": {"viewer", "approver"},
    "operator": {"viewer", "approver", "operator"},
    "admin": {"viewer", "approver", "operator", "admin", "only admin"},
    None: {"viewer", "approver", "operator", "admin"},
}


async def test_every_route_page_command_tool_and_operation_has_a_row(tree):
    routes = {*(f"{each.method} {each.path}" for each in (*ROUTES, *serving.ROUTES)), *operations()}
    requests = [each for row in TABLE for each in (row.api, row.page) if each]
    missing = {route for route in routes if not any(fits(route, each) for each in requests)}
    missing |= tree.app.commands.by_name.keys() - {row.chat.split()[0][1:] for row in TABLE if row.chat}
    async with connected("http://127.0.0.1:1", "sayso_unused") as agent:
        missing |= await agent.tools() - {row.mcp[0] for row in TABLE if row.mcp}
    assert missing == NO_ROLE_APPLIES, "say in table.py who may use it"


def about_a_job(row):
    return any(f"{thing}}}" in str(row) for thing in ("job", "run", "ask", "grant"))


async def attempts(tree, front, scene, rows=TABLE):
    """Each row, its reply, and the refusals that it has recorded. What was not done has changed nothing."""
    for row in rows:
        if attempt := front.ready(row, scene):
            latest, before = tree.read(events.latest_id), len(refusals(tree))
            reply = await attempt
            happened = {each.type for each in tree.read(events.after, latest)}
            assert reply.is_done or happened <= {"ask.refused"}, row
            yield row, reply, [each.person for each in refusals(tree)[before:]]


@pytest.mark.thorough
@ON_EVERY_FRONT
@pytest.mark.parametrize("name", ROLES)
async def test_each_role_does_what_it_may_and_no_more(team, front, name):
    async with arriving(front, team, name) as arrived:
        async for row, reply, refused in attempts(team, arrived, await Scene(team).prepare()):
            may = row.least in REACH[ROLES[name]]
            only_looks = front is Pages and row.page.startswith("GET")  # Opening a page writes nothing.
            assert (reply.is_done, refused) == (may, [] if may or only_looks else [name]), (row, reply.text)


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["ada", None])
async def test_a_read_token_only_looks(team, name):
    async with arriving(Api, team, name, scope="read") as arrived:
        async for row, reply, refused in attempts(team, arrived, await Scene(team).prepare()):
            may = row.api.startswith("GET") and "/files" not in row.api
            assert (reply.is_done, len(refused)) == (may, not row.api.startswith("GET")), (row, reply.text)


@pytest.mark.thorough
@ON_EVERY_FRONT
async def test_a_hidden_job_shows_nowhere_and_cannot_be_touched(team, front):
    """To someone with no role, who may otherwise do nearly all."""
    scene = await Scene(team, viewers=["@finance"], policy="finance").prepare()
    "{ask} {grant} {failed_run} {proposed_job}".format_map(scene)
    team.token("trigger", jobs=[scene.job()])
    team.operate("remove", f"{NAME}0")
    rows = [row for row in TABLE if about_a_job(row) or row.least == "viewer"]
    async with arriving(front, team, "noa") as arrived:
        async for row, reply, _ in attempts(team, arrived, scene, rows):
            assert reply.is_done != about_a_job(row), (row, reply.text)
            is_named_in_the_request = "job}" in str(row)
            assert reply.text.count(NAME) <= is_named_in_the_request, (row, reply.text)


@pytest.mark.thorough
@ON_EVERY_FRONT
@pytest.mark.parametrize(("name", "operators"), [("noa", "@finance"), ("oli", "oli")])
async def test_only_its_operators_operate_a_job_that_names_any(team, front, name, operators):
    scene = await Scene(team, operators=[operators]).prepare()
    async with arriving(front, team, name) as arrived:
        async for row, reply, refused in attempts(team, arrived, scene, filter(about_a_job, TABLE)):
            may = row.least in REACH["operator" if name == operators else "approver"]
            assert (reply.is_done, refused) == (may, [] if may else [name]), (row, reply.text)
