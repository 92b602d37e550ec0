"""`GET /metrics`."""

import sys

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from operator_api.runtime import metrics
from tests.support.waiting import until
from tests.support.worktree import telegram_table


async def scrape(api):
    async with api.get("/metrics") as response:
        assert response.content_type == "text/plain"
        families = text_string_to_metric_families(await response.text())
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


async def test_a_scrape_shows_what_waits_what_fails_and_what_has_happened(tree, telegram):
    tree.configure(telegram_table(telegram))
    await telegram.stop()
    ask = tree.open_ask()
    await tree.start()
    tree.add_job("broken", command="false", retries=0)
    await tree.run_is("failed", "broken")
    await until(lambda: tree.event_types("channel.down"))
    tree.advance(90)
    async with aiohttp.ClientSession(
        tree.url, headers={"Authorization": f"Bearer {tree.token('metrics')}"}
    ) as api:
        before = await scrape(api)
        tree.respond(ask, decision="approve")
        after = await scrape(api)
        others = [(await api.get(path)).status for path in ("/v1/asks", "/v1/jobs", "/v1/events")]
        anonymous = (await api.get("/metrics", headers={"Authorization": ""})).status
        document = await (await api.get("/openapi.json")).json()
    expected = {
        ("sayso_asks_pending",): (1, 0),
        ("sayso_asks_oldest_pending_seconds",): (90, 0),
        ("sayso_deliveries_pending", "telegram"): (2, 0),
        ("sayso_channel_up", "telegram"): (0, 0),
        ("sayso_runs_open", "queued"): (0, 0),
        ("sayso_job_failing", "broken"): (1, 1),
        ("sayso_job_runs_total", "broken", "failed"): (1, 1),
        ("sayso_events_total", "ask.created"): (0, 0),
        ("sayso_events_total", "run.failed"): (1, 1),
        ("sayso_events_total", "ask.approved"): (0, 1),
    }
    assert {name: (before[name], after[name]) for name in expected} == expected
    assert (others, anonymous) == ([403, 403, 403], 401)
    (media_type,) = document["paths"]["/metrics"]["get"]["responses"]["200"]["content"]
    assert media_type.startswith("text/plain")


def of_jobs(tree):
    families = text_string_to_metric_families(tree.read(metrics.render, tree.app))
    return {
        (family.name, family.type): sorted((*each.labels.values(), each.value) for each in family.samples)
        for family in families
        if family.name.startswith("sayso_job_")
    }


def test_each_job_has_its_series(tree):
    runs, failing = ("sayso_job_runs", "counter"), ("sayso_job_failing", "gauge")
    assert of_jobs(tree) == {runs: [], failing: []}
    names = ["Nightly", "größe_1.a-b"]
    for name in names:
        tree.add_job(name, command="true")
    assert of_jobs(tree) == {
        runs: [(name, result, 0) for name in names for result in ("failed", "verified")],
        failing: [(name, 0) for name in names],
    }


def test_python_does_no_more_for_more_jobs(tree):
    def calls_of_a_scrape(tx):
        calls = []
        sys.setprofile(lambda frame, event, arg: calls.append(event))
        try:
            metrics.render(tx, tree.app)
        finally:
            sys.setprofile(None)
        return calls.count("call")

    tree.read(metrics.render, tree.app)
    with_none = tree.read(calls_of_a_scrape)
    for number in range(10):
        tree.add_job(f"job-{number}", command="true")
    assert tree.read(calls_of_a_scrape) < with_none + 100
