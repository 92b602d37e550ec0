"""Starting a job with values, and seeing them."""

import pytest

MANUAL = {"manual": True}
PARAMS = {
    "version": {"pattern": r"^\d"},
    "replicas": {"enum": [1, 0, 5], "default": 5},
    "dry": {"type": "boolean", "default": False},
}


async def test_the_form_starts_one_run_for_two_taps_and_approves_nothing(tree, visitor):
    tree.add_job("deploy", MANUAL, params=PARAMS, require_approval=True)
    ana = await visitor("ana")
    assert "Runs only when started" in (await ana.open("/inbox/jobs")).text
    page, typed = await ana.open("/inbox/jobs/deploy"), {"field-version": "2<b>", "field-replicas": "1"}
    first, second = [await ana.press(page, "Run", typed) for _ in "ab"]
    (run,) = tree.runs("deploy")
    assert first.path == second.path == f"/inbox/runs/{run.id}"
    assert (run.status, run.params) == ("waiting_approval", {"version": "2<b>", "replicas": 0, "dry": False})
    assert "version2<b> replicas0 dryno" in first.text and "Started byana" in first.text
    assert "waits for its turn" in (await ana.press(page, "Run", {"field-version": "3"})).text
    assert "needs approval" in (await ana.open("/inbox/jobs")).text
    assert "version=3 replicas=5 dry=false" in (await ana.open("/inbox/jobs/deploy")).text


async def test_a_bad_value_stays_in_the_form(tree, visitor):
    tree.add_job("deploy", MANUAL, params=PARAMS)
    ana = await visitor("ana")
    page = await ana.press(await ana.open("/inbox/jobs/deploy"), "Run", {"field-version": "latest"}, 422)
    assert "version must be" in page.text and page.form_with("Run").fields["field-version"] == "latest"
    assert tree.runs("deploy") == []


@pytest.mark.thorough
async def test_a_run_leads_to_the_one_that_it_follows(tree, visitor):
    tree.add_job("deploy", MANUAL)
    tree.add_job("smoke", {"after": "deploy"})
    ana = await visitor("ana")
    job = await ana.open("/inbox/jobs/deploy")
    first = await ana.press(await ana.press(job, "Run now"), "Run the job")
    page = await ana.open(f"/inbox/runs/{(await tree.run_is('verified', 'smoke')).id}")
    path = first.path.removesuffix("?done=started.starts_followers")
    assert "This follows a run of deploy, which succeeded" in page.text and path in page.addresses
    assert (await ana.press(job, "Run now")).path == path
    assert "Runs after deploy succeeds" in (await ana.open("/inbox/jobs")).text
