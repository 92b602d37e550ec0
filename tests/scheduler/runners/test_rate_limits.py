"""A provider that puts a request off."""

from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from tests.fakes.model import Refuses, call
from tests.support.waiting import until
from tests.support.worktree import agent_table

LOOK = call("list_files")


@pytest.fixture(autouse=True)
async def _running(tree, model):
    tree.configure(agent_table(model))
    await tree.start()


async def sit_out_a_wait(tree):
    run = await tree.run_is("backoff")
    seconds = (run.due_at - tree.clock.now).total_seconds()
    tree.advance(seconds)
    await until(lambda: tree.run().due_at != run.due_at)
    return seconds


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "300"}, 300),
        ({"retry-after-ms": "90500"}, 90.5),
        ({"Retry-After": "1"}, 60),
        ({"Retry-After": "9" * 30}, 3600),
        ({"Retry-After": "soon"}, 60),
    ],
)
async def test_the_wait_is_as_long_as_asked_within_the_jobs_bounds(tree, model, headers, seconds):
    model.will(Refuses(429, headers), "Done.")
    tree.add_job(prompt="Go.")
    assert await sit_out_a_wait(tree) == seconds


async def test_the_wait_may_be_given_as_a_date(tree, model):
    then = format_datetime(datetime.now(UTC) + timedelta(minutes=30), usegmt=True)
    model.will(Refuses(503, {"Retry-After": then}), "Done.")
    tree.add_job(prompt="Go.")
    assert await sit_out_a_wait(tree) == pytest.approx(1800, abs=60)


@pytest.mark.thorough
async def test_waits_between_good_requests_use_up_no_retries(tree, model):
    model.will(LOOK, 429, LOOK, 429, LOOK, 529, LOOK, 429, "Done.")
    tree.add_job(prompt="Go.", retries=1)
    assert [await sit_out_a_wait(tree) for _ in range(4)] == [60] * 4
    assert ((await tree.run_is("verified")).attempts, len(model.results())) == (1, 4)
    assert "failed" not in str(model.requests[-1]["messages"])


@pytest.mark.thorough
async def test_a_good_request_counts_even_if_the_run_has_parked_since(tree, model):
    model.will(call("ask", question="Colour?"), 429, "Done.")
    tree.add_job(prompt="Go.")
    tree.respond(await tree.pending_ask(), text="teal")
    await sit_out_a_wait(tree)
    assert ((await tree.run_is("verified")).attempts, model.results()) == (1, ["teal"])


@pytest.mark.thorough
async def test_a_limit_that_does_not_pass_ends_the_run(tree, model):
    model.will(LOOK, 429, 429, 429)
    tree.add_job(prompt="Go.", retries=1)
    for _ in range(2):
        await sit_out_a_wait(tree)
    assert ((await tree.run_is("failed")).attempts, len(model.requests)) == (2, 4)


async def test_a_job_without_retries_does_not_wait(tree, model):
    model.will(LOOK, 429)
    tree.add_job(prompt="Go.", retries=0)
    assert "HTTP 429" in (await tree.run_is("failed")).reason


async def test_a_clock_that_is_set_back_does_not_lengthen_the_wait(tree, model):
    model.will(LOOK, 429, "Done.")
    tree.add_job(prompt="Go.")
    await tree.run_is("backoff")
    tree.advance(-86400)
    assert (await tree.run_is("verified")).attempts == 1


async def test_disabling_the_job_ends_the_wait_and_its_attempt(tree, model):
    model.will(LOOK, 429)
    tree.add_job(prompt="Go.")
    await tree.run_is("backoff")
    tree.operate("disable")
    assert [each.status for each in (await tree.run_is("cancelled")).history] == ["cancelled"]
