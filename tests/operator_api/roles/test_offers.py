"""What is offered to whom, also after the config has changed."""

import json

import pytest

from gateway.util.errors import NotAllowed
from tests.operator_api.roles.fronts import Api, Pages, arriving
from tests.operator_api.roles.team import ACCOUNTS, DAILY, NAME, Scene, refusals, tables
from tests.operator_api.setup.test_reloading import save
from tests.support.worktree import person

DECIDING = {"Approve", "Reject"}
OPERATING = {"Run now", "Run", "Pause", "Resume", "Retry", "Cancel the run", "Revoke"}


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("name", "operators", "expected"),
    [
        ("vic", [], set()),
        ("abe", [], DECIDING),
        ("oli", [], DECIDING | OPERATING),
        ("noa", ["ben"], DECIDING),
    ],
)
async def test_the_inbox_has_no_button_that_would_be_refused(team, name, operators, expected):
    scene = await Scene(team, operators=operators).prepare()
    paths = "/jobs/{paused_job} /asks/{grant} /runs/{failed_run} /asks/{ask} /runs/{run} /jobs/{job}"
    paths = [*paths.format_map(scene).split(), f"/jobs/{scene.job(params={'tag': {'default': 'a'}})}"]
    async with arriving(Pages, team, name) as arrived:
        paths = ["/grants", *(each for each in paths if "grant_" not in each), "/channels", "/jobs"]
        pages = [await arrived.visitor.open(f"/inbox{path}") for path in paths]
        assert {label for page in pages for label in page.buttons} & (DECIDING | OPERATING) == expected
        for form in (form for page in pages for form in page.forms if "Sign out" not in form.buttons):
            for fields in form.buttons.values():
                (await arrived.session.post(team.url + form.action, data=form.fields | fields)).close()
    assert refusals(team) == []


@pytest.mark.thorough
async def test_a_notice_has_a_retry_button_only_for_those_who_may(tree, telegram):
    telegram.chats.update(ACCOUNTS.values())
    tree.configure(*tables(telegram), '[[notify]]\nto = ["vic", "oli", "noa"]')
    Scene(tree, operators=["oli", "vic"]).failed_run()
    await tree.start()
    for name, buttons in {"vic": ["Logs"], "oli": ["Retry", "Logs"], "noa": ["Logs"]}.items():
        assert list((await telegram.message("failed", ACCOUNTS[name])).buttons) == buttons


async def next_page(stream):
    while not (frame := (await stream.content.readuntil(b"\n\n")).decode()).startswith("data: "):
        pass
    return json.loads(frame.removeprefix("data: "))


@pytest.mark.thorough
async def test_a_changed_role_holds_at_once_for_open_pages_and_streams(tree, telegram):
    tree.configure(*tables(telegram))
    tree.add_job(NAME, DAILY, viewers=["ben"])
    tree.add_job("report", DAILY)
    await tree.start()
    async with arriving(Pages, tree, "ada") as inbox, arriving(Api, tree, "ada") as api:
        stale = await inbox.visitor.open("/inbox/jobs/report")
        signed = {"Authorization": f"Bearer {api.token}"}
        async with (
            inbox.visitor.stream("/inbox/jobs") as live,
            api.session.get(f"{tree.url}/v1/events", headers=signed) as stream,
        ):
            assert NAME in await next_page(live)
            await save(tree, tree.config_path.read_text().replace('"admin"', '"approver"'))
            page = await next_page(live)
            assert (NAME in page, "report" in page) == (False, True)
            tree.operate("disable", NAME)
            tree.operate("disable", "report")
            assert NAME.encode() not in await stream.content.readuntil(b'"report"')
        assert "Ada (approver) may not pause" in (await inbox.visitor.press(stale, "Pause", expect=403)).text


@pytest.mark.thorough
async def test_a_changed_group_holds_at_once(tree):
    tree.configure('[groups]\nops = ["ana"]')
    tree.add_job("report", DAILY, operators=["@ops"])
    await tree.start()
    await save(tree, tree.config_path.read_text().replace('ops = ["ana"]', 'ops = ["ben"]'))
    with pytest.raises(NotAllowed, match="so only ben and"):
        tree.operate("disable", "report", person("ana"))


def test_someone_who_has_left_does_not_pass_for_a_person_with_no_role(tree):
    tree.add_job()
    with pytest.raises(NotAllowed):
        tree.operate("disable", by=person("vic"))


def test_a_refusal_at_the_command_line_says_who_may(team, cli):
    team.add_job("report", DAILY, operators=["oli", "vic"])
    assert (
        "vic (viewer) may not run the job report; that takes the role operator and a place among the job's "
        "operators, so only oli, ada and the machine's own command line may"
    ) in cli("jobs", "run", "report", "--as", "vic", expect=1).err
    assert [(row.action, row.subject, row.channel) for row in refusals(team)] == [
        ("job.refused", "job report", "cli")
    ]
