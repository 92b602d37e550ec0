"""Which runs can be retried, and by which yes the retry starts."""

import pytest

from gateway.model.people import OPERATOR
from gateway.util.errors import Conflict, NotFound
from gateway.util.secrets import new_token
from scheduler.dispatch.queue import RunFilter
from scheduler.jobs.step_requests import StepStart
from scheduler.replay import interruptions
from scheduler.replay.lease import Failed, Parked
from scheduler.replay.ledger import StepResult
from scheduler.state import queries
from scheduler.state.models import RunQuery
from scheduler.state.tables import steps
from tests.scheduler.stepping import claim, release, work
from tests.support.worktree import ONLY_ANA, person

BROKEN = Failed("broken", retryable=False)
HOURLY = {"interval": "1h"}


def retry(tree, run, by=OPERATOR, **options):
    return tree.write(tree.app.jobs.retry, run.id, by, **options)


def fail(tree):
    """Start the job by hand, and have it fail after one step."""
    tree.operate("run_now")
    (lease,) = claim(tree)
    tree.write(tree.app.ledger.begin_step, lease, "build", "make")
    tree.write(tree.app.ledger.finish_step, lease, "build", StepResult(0, b"secret"))
    release(tree, lease, BROKEN)
    return tree.run()


def kept_outputs(tree):
    return [step.run_id for step in tree.read(lambda tx: tx.find_all(steps)) if step.output]


@pytest.fixture
def failed(tree):
    tree.add_job(schedule=HOURLY)
    return fail(tree)


def test_the_two_runs_name_each_other_and_who_started_them(tree):
    tree.add_job()
    work(tree, BROKEN)
    new = retry(tree, tree.run(), person("ben"))
    old = tree.runs()[0]
    assert (old.started_by, old.status, old.retried_as) == ("schedule", "failed", new.id)
    assert (new.started_by, new.status, new.retry_of) == ("ben", "queued", old.id)


def test_a_second_press_says_what_became_of_the_first(tree, failed):
    first = retry(tree, failed, person("ana"))
    with pytest.raises(Conflict, match=f"already been retried, by ana, as {first.id}, which is queued$"):
        retry(tree, failed, from_start=True)
    work(tree, BROKEN)
    with pytest.raises(Conflict, match=f"which has failed; to try once more: sayso runs retry {first.id}"):
        retry(tree, failed)
    second = retry(tree, first)
    work(tree)
    with pytest.raises(Conflict, match=f"The latest retry, {second.id}, has succeeded$"):
        retry(tree, failed)
    assert [run.steps[0].ran_in for run in tree.runs()] == [None, failed.id, failed.id]


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ("disable", "is paused"),
        ("reject", "only proposed"),
        ("remove", "removed"),
        ("run_now", "one at a time"),
    ],
)
def test_the_job_must_be_free_to_run(tree, failed, change, told):
    tree.operate(change)
    before = tree.runs()
    with pytest.raises(Conflict, match=told):
        retry(tree, failed)
    assert tree.runs() == before


@pytest.mark.parametrize("from_start", [False, True])
def test_a_run_is_not_retried_once_a_later_one_has_succeeded(tree, failed, from_start):
    later = tree.operate("run_now")
    work(tree)
    latest = fail(tree)
    with pytest.raises(Conflict, match=f"{later.id}, has succeeded.*to start anew: sayso jobs run"):
        retry(tree, failed, from_start=from_start)
    assert retry(tree, latest).status == "queued"


def test_a_refusal_says_in_plain_words_how_the_other_run_stands(tree, failed):
    tree.operate("run_now")
    work(tree, Failed("broken"))
    with pytest.raises(Conflict, match="is waiting to try again; let it end"):
        retry(tree, failed)


def test_a_new_job_of_the_same_name_is_another_job(tree, failed):
    tree.operate("remove")
    tree.add_job(schedule=HOURLY)
    with pytest.raises(Conflict, match="removed"):
        retry(tree, failed)
    assert kept_outputs(tree) == []


def test_only_a_failed_run_is_retried(tree):
    tree.add_job(schedule=HOURLY)
    run = tree.operate("run_now")
    with pytest.raises(Conflict, match="is queued; let it end"):
        retry(tree, run)
    work(tree)
    with pytest.raises(Conflict, match="has succeeded; to start anew"):
        retry(tree, run)
    with pytest.raises(NotFound):
        tree.write(tree.app.jobs.retry, "run_none", OPERATOR)


@pytest.mark.parametrize("by", [OPERATOR, person("ana")], ids=["operator", "approver"])
def test_it_is_no_yes_and_takes_none_that_was_given_ahead(tree, by):
    tree.configure(ONLY_ANA)
    tree.add_job(schedule=HOURLY, require_approval=True)
    old = fail(tree)
    tree.operate("approve")
    new = retry(tree, old, by)
    assert (new.status, new.approved_by, tree.job().armed_by) == ("waiting_approval", None, "operator")
    assert claim(tree) == []


def test_a_retry_that_was_turned_down_can_be_retried_with_nothing_lost(tree):
    tree.configure(ONLY_ANA)
    tree.add_job(schedule=HOURLY, require_approval=True)
    skipped = retry(tree, fail(tree))
    tree.respond(tree.asks("pending")[0], decision="reject")
    assert kept_outputs(tree) == [skipped.id]
    again = retry(tree, skipped)
    assert kept_outputs(tree) == [again.id]


def test_results_are_kept_for_a_jobs_last_five_failures(tree, failed):
    later = [fail(tree).id for _ in range(5)]
    assert kept_outputs(tree) == later
    with pytest.raises(Conflict, match=r"no longer kept.*--from-start"):
        retry(tree, failed)
    assert retry(tree, failed, from_start=True).steps == []


def test_results_are_kept_for_two_weeks(tree, failed):
    for days, kept in ((13, [failed.id]), (1, [])):
        tree.advance(days * 86400)
        work(tree)
        assert kept_outputs(tree) == kept


def test_a_pruned_run_still_names_its_retry(tree):
    tree.configure("[scheduler]\nkeep_runs = 1")
    tree.add_job(schedule=HOURLY)
    old = fail(tree)
    new = retry(tree, old)
    work(tree, BROKEN)
    assert kept_outputs(tree) == [run.id for run in tree.runs()] == [new.id]
    with pytest.raises(Conflict, match=new.id):
        retry(tree, old)


def test_since_finds_a_run_that_was_opened_earlier_and_failed_lately(tree, failed):
    late = tree.operate("run_now")
    tree.advance(86400)
    work(tree, BROKEN)
    since = {typed: tree.read(queries.run_page, RunQuery(since=typed)).items for typed in ("12h", "2d")}
    assert [[run.id for run in found] for found in since.values()] == [[late.id], [late.id, failed.id]]


def test_work_that_starts_anew_is_asked_about_if_a_call_was_cut_off(tree):
    tree.add_job(schedule=HOURLY, prompt="Go.", backend="claude-code")
    tree.operate("run_now")
    (lease,) = claim(tree)
    tree.write(tree.app.ledger.begin_step, lease, "call", "./deploy")
    release(tree, lease, BROKEN)
    retry(tree, tree.run())
    (taken,) = tree.write(tree.app.queue.claim, RunFilter(), 1)
    assert taken.needs_review
    app = tree.app
    assert tree.write(interruptions.review, app.asks, app.ledger, taken.lease, app.config.secrets) == Parked()
    assert [ask.body for ask in tree.asks("pending")] == ["./deploy"]


def fail_after(tree, result, *, used):
    tree.add_job(schedule=HOURLY)
    tree.operate("run_now")
    (lease,) = claim(tree)
    tree.write(tree.app.steps.begin, lease, StepStart(name="login", command="login", output_is_used=used))
    tree.write(tree.app.steps.finish, lease, "login", result)
    release(tree, lease, BROKEN)
    return tree.run()


@pytest.mark.parametrize(
    ("status", "used", "is_kept"), [(0, True, True), (0, False, False), (1, True, False)]
)
def test_a_secret_is_kept_only_if_the_retry_needs_it(tree, status, used, is_kept):
    old = fail_after(tree, StepResult(status, new_token().encode()), used=used)
    assert bool(kept_outputs(tree)) == is_kept
    assert retry(tree, old).status == "queued"


def test_a_retry_that_would_lack_some_output_is_refused_at_once(tree):
    old = fail_after(tree, StepResult(0, b"", truncated=True), used=True)
    with pytest.raises(Conflict, match=r"output of step login, which was not kept.*--from-start"):
        retry(tree, old)
