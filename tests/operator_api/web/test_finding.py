"""Finding jobs, runs, closed asks and audit records, with no JavaScript."""

import html
import json
import re
from urllib.parse import urlencode

import pytest

from scheduler.replay.lease import Failed
from scheduler.state import job_search, queries
from scheduler.state.job_search import JobQuery
from tests.scheduler.stepping import DONE, claim, work

MANUAL = {"manual": True}
HOURLY = {"cron": "@hourly"}


def ran(tree, name, outcome=DONE):
    """Before the server starts, which would take the run itself."""
    run = tree.operate("run_now", name)
    work(tree, outcome)
    return run


def asking(tree, name):
    tree.update_job(name, require_approval=True)
    tree.advance(3600)
    work(tree)
    return tree.asks("pending")[-1]


def rows(page, prefix="job-"):
    return re.findall(rf'<li id="{prefix}([^"]+)"', page.source)


def link(page, label):
    (address,) = re.findall(rf'<a [^>]*href="([^"]+)"[^>]*>{label}\b', page.source)
    return html.unescape(address)


async def searched(visitor, path, words):
    page = await visitor.open(path)
    form = page.form_with("Search")
    return await visitor.open(f"{form.action}?{urlencode(form.fields | {'search': words})}")


@pytest.fixture
def mixed(tree):
    tree.add_job("w-asks", HOURLY)
    tree.add_job("b-once")
    work(tree)
    asking(tree, "w-asks")
    for name, retries in {"a-paused": 0, "c-fine": 0, "y-retries": 1, "z-failed": 0}.items():
        tree.add_job(name, MANUAL, retries=retries)
    tree.add_job("x-proposed", HOURLY, "manual", propose=True)
    tree.operate("disable", "a-paused")
    ran(tree, "c-fine")
    ran(tree, "z-failed", Failed("the disk is full"))
    ran(tree, "y-retries", Failed("not yet"))
    return tree


@pytest.mark.thorough
async def test_trouble_comes_first_and_each_filter_has_its_count(mixed, visitor):
    ana = await visitor("ana")
    page = await ana.open("/inbox/jobs")
    assert rows(page) == ["y-retries", "z-failed", "w-asks", "x-proposed", "c-fine", "a-paused", "b-once"]
    assert "All 7 Failing 2 Waiting 2 Paused 1" in page.text
    assert "Last run of z-failed: failed just now" in page.text
    assert f"/inbox/runs/{mixed.run('z-failed').id}" in page.addresses
    found = [rows(await ana.open(link(page, label))) for label in ("Failing", "Waiting", "Paused")]
    assert found == [["y-retries", "z-failed"], ["w-asks", "x-proposed"], ["a-paused"]]
    failing = await searched(ana, link(page, "Failing"), "Z-")
    assert rows(failing) == ["z-failed"] and "All 1 Failing 1 Waiting 0" in failing.text


def test_a_one_time_job_counts_as_paused_only_while_its_run_is_ahead(tree):
    tree.add_job("over")
    work(tree)
    tree.add_job("ahead", {"at": "in 2h"})
    tree.operate("disable", "ahead")
    paused = tree.read(job_search.page, JobQuery(status="paused"), queries.ALL)
    assert [job.name for job in paused.items] == ["ahead"]


@pytest.mark.thorough
async def test_what_is_typed_is_text(tree, visitor):
    tree.add_job("Größe_1", MANUAL, command="df | grep '100%'")
    tree.add_job("grosse-1", MANUAL, command=r'echo "100 a\b/c (ö)"')
    ana = await visitor("ana")
    first, second = ["Größe_1"], ["grosse-1"]
    expected = {"%": first, "e_1": first, "'": first, "  GRÖßE \t DF ": first, "GRÖSSE": [], "ö.": []}
    expected |= {'"': second, "a\\b/": second, "(Ö": second, "df echo": [], "command": [], "<b>": []}
    for words, names in expected.items():
        page = await searched(ana, "/inbox/jobs", words)
        assert rows(page) == names, words
        assert page.form_with("Search").fields == {"search": words.strip()}
    assert len(rows(await searched(ana, "/inbox/jobs", "  "))) == 2


@pytest.mark.parametrize("section", ["jobs", "runs", "history", "audit"])
@pytest.mark.thorough
async def test_a_bad_address_is_explained(tree, visitor, section):
    ana = await visitor("ana")
    for query in ("search=%00", f"search={'x' * 201}", "status=odd&action=odd", "page=0&cursor=-1"):
        await ana.open(f"/inbox/{section}?{query}", expect=422)
    assert "match" in (await searched(ana, f"/inbox/{section}", " ".join(map(chr, range(200, 300))))).text


@pytest.mark.thorough
async def test_filters_and_search_survive_paging(tree, visitor):
    for name in ("db-1", "db-2", "db-3", "db-4", "web"):
        tree.add_job(name, MANUAL, retries=0)
        ran(tree, name, DONE if name == "db-2" else Failed("no"))
        tree.respond(tree.open_ask(name), decision="approve" if name == "db-2" else "reject")
    ana = await visitor("ana")
    for query, onward, last in (
        ("jobs?status=failing", "Next", "db-4"),
        ("runs?status=failed", "Older", "db-1"),
        ("history?status=rejected", "Older", "db-1"),
    ):
        page = await ana.open(link(await ana.open(f"/inbox/{query}&search=db&limit=2"), onward))
        for shown in (page, await ana.open(page.live or page.path)):
            assert set(re.findall(r"db-\d|web", shown.text)) == {last}, query
    assert rows(await ana.open("/inbox/jobs?status=failing&limit=3&page=99")) == ["web"]


@pytest.mark.thorough
async def test_runs_are_found_across_jobs_and_after_their_job_is_removed(mixed, visitor):
    failed, waiting, fine = (mixed.run(name).id for name in ("z-failed", "w-asks", "c-fine"))
    mixed.operate("remove", "c-fine")
    ana = await visitor("ana")
    page = await ana.open("/inbox/runs")
    assert len(rows(page, "run_")) == 5 and "the disk is full" in page.text
    for found, run in (
        (await ana.open(link(page, "Failed")), failed),
        (await ana.open(link(page, "Waiting")), waiting),
        (await searched(ana, "/inbox/runs", "W-a"), waiting),
        (await searched(ana, "/inbox/runs", " C-Fine"), fine),
        (await ana.open(link(await ana.open("/inbox/jobs/z-failed"), "Only the failed")), failed),
    ):
        assert rows(found, "") == [run]


@pytest.mark.thorough
async def test_closed_asks_and_the_audit_are_searched(tree, visitor):
    refund, deploy = tree.open_ask("Refund?", body="Order 5521"), tree.open_ask("Deploy <b>?")
    tree.open_ask("Refund again?")
    tree.respond(refund, "ben", decision="reject", comment="Too late")
    tree.respond(deploy, decision="approve")
    ana = await visitor("ana")
    history = await ana.open("/inbox/history")
    assert rows(history, "") == [deploy.id, refund.id] and "Deploy <b>?" in history.text
    for words in ("refund", "5521", "BEN late", refund.id):
        assert rows(await searched(ana, "/inbox/history", words), "") == [refund.id]
    audit = await searched(ana, link(history, "Audit"), "refund?")
    assert re.search("rejected Refund.*Too late.*ben, cli.*created Refund", audit.text)
    assert len(rows(audit, "record-")) == 2
    assert history.live and not audit.live


@pytest.mark.thorough
async def test_a_hidden_job_is_in_no_list_count_or_search(tree, visitor):
    tree.configure('[policies.bens]\napprovers = ["ben"]')
    tree.add_job("report", MANUAL)
    tree.add_job("payroll", {"after": "report"}, viewers=["ben"], policy="bens", retries=0)
    ran(tree, "payroll", Failed("no"))
    tree.update_job("payroll", schedule=HOURLY)
    tree.respond(asking(tree, "payroll"), "ben", decision="reject")
    tree.update_job("payroll", schedule={"after": "report"})
    ana, ben = await visitor("ana"), await visitor("ben")
    for path in (
        "jobs",
        "jobs?status=failing",
        "jobs/report",
        "runs",
        "runs?search=pay",
        "history?search=pay",
    ):
        assert "payroll" in (await ben.open(f"/inbox/{path}")).source
        assert "payroll" not in (await ana.open(f"/inbox/{path}")).source
    assert "All 1 Failing 0" in (await ana.open("/inbox/jobs")).text
    assert "All 0 Failing 0" in (await ana.open("/inbox/jobs?search=pay")).text
    assert rows(await ana.open("/inbox/runs?job=payroll"), "") == []
    assert "/inbox/audit" not in (await ana.open("/inbox/history")).addresses
    assert "may not read the audit" in (await ana.open("/inbox/audit", expect=403)).text


@pytest.mark.thorough
async def test_a_rejected_run_takes_the_green_badge_away(tree, visitor):
    tree.add_job(schedule=HOURLY)
    ran(tree, "job")
    tree.respond(asking(tree, "job"), decision="reject")
    ana = await visitor("ana")
    for path in ("/inbox/jobs", "/inbox/jobs/job"):
        assert re.findall(r'class="badge (\w+)', (await ana.open(path)).source)[0] == "skipped"


@pytest.mark.thorough
async def test_a_jobs_page_shows_its_permissions(tree, visitor):
    tree.configure(
        '[agent]\nmodel = "m"\napi_key = "key-of-the-model"\nbase_url = "http://127.0.0.1:1"',
        '[secrets]\nDEPLOY_KEY = "never-to-be-shown"',
        '[triggers.release]\njob = "Tidy"\nsender = "standard"\nsecret = "whsec_bmV2ZXItdG8tYmUtc2hvd24h"',
        '[people.cy]\nrole = "viewer"',
        '[sandbox]\nmode = "guard"',
    )
    limits = {"viewers": ["cy"], "operators": ["ana"], "secrets": ["DEPLOY_KEY"], "sandbox": "off"}
    tree.add_job("tidy", MANUAL, prompt="Tidy up", mode="plan", tool_permissions={"web": "allow"}, **limits)
    tree.add_job("tell", {"after": "tidy"})
    tree.token("trigger", name="ci", jobs=["tidy"])
    ana = await visitor("ana")
    page = await ana.open("/inbox/jobs/tidy")
    for fact in (
        "may useask, read, list, web, delegate Its agent must ask formcp Its agent is deniededit, bash",
        "Sandboxoff, which is weaker than the configured guard",
        "SecretsDEPLOY_KEY Who may see itana, cy Who may run itana Triggerswebhook release, token ci",
        "Followed by tell",
    ):
        assert fact in page.text
    assert "never-to-be-shown" not in page.source
    assert "Who may see itana, cy" in (await ana.open("/inbox/jobs/tell")).text


@pytest.mark.thorough
async def test_a_chart_of_durations_has_its_figures_in_words(tree, visitor):
    tree.add_job(schedule=MANUAL)
    for seconds in (4, 90, 10):
        tree.operate("run_now")
        (lease,) = claim(tree)
        tree.advance(seconds)
        tree.write(tree.app.queue.release, lease, DONE, seconds)
    page = await (await visitor("ana")).open("/inbox/jobs/job")
    assert "3 runs worked from 4s to 1m 30s. The median, dashed, is 10s." in page.text
    assert re.findall(r'<rect .* height="([\d.]+)"', page.source) == ["4.4", "100.0", "11.1"]


def test_a_single_time_is_shown_in_its_zone(tree):
    job = tree.add_job(schedule={"at": "2027-07-05 02:00", "timezone": "Europe/Berlin"})
    assert str(job.schedule) == "once at 2027-07-05 02:00:00 CEST"


@pytest.mark.thorough
def test_the_command_line_finds_the_same(mixed, cli):
    def names(*options):
        return re.findall(r"^\s*([a-z]-\w+)", cli("jobs", "list", *options).out, re.M)

    assert names("--status", " Failing") == ["y-retries", "z-failed"]
    assert names("--status", "waiting", "--search", "ASKS") == ["w-asks"]
    assert "No jobs match" in cli("jobs", "list", "--search", "%").out
    assert "'failing', 'waiting' or 'paused'" in cli("jobs", "list", "--status", "odd", expect=2).err
    found = cli("asks", "list", "--search", "switch ON").out
    assert mixed.job("x-proposed").proposal_ask in found and "w-asks" not in found


@pytest.mark.thorough
async def test_the_api_finds_the_same(mixed, visitor):
    ana, headers = await visitor(), {"Authorization": f"Bearer {mixed.token('read')}"}
    for path, field, expected in (
        ("jobs?status=failing&search=Z", "name", "z-failed"),
        ("asks?status=pending&search=switch+ON", "source", "job x-proposed"),
        ("audit?search=a-paused+job.paused", "subject", "job a-paused"),
    ):
        page = json.loads((await ana.open(f"/v1/{path}", headers=headers)).source)
        assert [item[field] for item in page["items"]] == [expected]
