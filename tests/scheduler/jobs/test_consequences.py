"""What pausing, resuming and starting a job say that they do, beside what then happens."""

from typing import get_args

import pytest

from scheduler.jobs.effects import WORDS, Kind
from scheduler.replay.lease import Failed
from tests.scheduler.stepping import claim, release, work

HOURLY, MANUAL, LATER = {"interval": "1h"}, {"manual": True}, {"at": "in 2h"}
BROKEN = Failed("it broke")


def told(tree, operation, **options):
    return [effect.kind for effect in tree.operate(operation, **options).effects]


def test_every_effect_has_its_words():
    assert set(WORDS) == set(get_args(Kind))


@pytest.mark.parametrize(
    ("operations", "status"),
    [
        ("disable", "failed"),
        ("disable enable", "backoff"),
        ("disable approve", "backoff"),
        ("disable enable disable", "failed"),
        ("reject approve", "failed"),
    ],
)
def test_an_attempt_is_retried_if_its_job_was_resumed_in_time(tree, operations, status):
    tree.add_job()
    (lease,) = claim(tree)
    for operation in operations.split():
        tree.operate(operation)
    release(tree, lease, BROKEN)
    assert tree.run().status == status


@pytest.mark.parametrize(
    ("retries", "paused", "resumed"), [(1, ["stops_retries"], ["restores_retries"]), (0, ["lets_finish"], [])]
)
def test_only_retries_that_exist_are_spoken_of(tree, retries, paused, resumed):
    tree.add_job(retries=retries)
    claim(tree)
    assert (told(tree, "disable"), told(tree, "enable")) == (paused, resumed)


def test_a_run_of_a_paused_job_has_its_retries(tree):
    tree.add_job(schedule=HOURLY)
    assert (told(tree, "disable"), told(tree, "run_now")) == ([], ["stays_paused"])
    work(tree, BROKEN)
    assert tree.run().status == "backoff"


def test_a_pause_names_every_run_that_it_cancels(tree):
    tree.add_job(schedule=MANUAL)
    assert [told(tree, "run_now") for _ in range(3)] == [[], ["repeats_open_run"], ["repeats_open_run"]]
    first, rest = tree.operate("disable").effects
    assert (first.kind, rest.kind) == ("cancels_queued", "cancels_waiting_turn")
    assert first.runs + rest.runs == [run.id for run in tree.runs() if run.status == "cancelled"]
    assert len(rest.runs) == 2 and told(tree, "disable") == []


def test_a_one_time_run_that_only_asked_comes_back(tree):
    tree.add_job(require_approval=True)
    claim(tree)
    assert told(tree, "disable") == ["cancels_asking"] and tree.asks("pending") == []
    assert told(tree, "enable") == ["starts_at_once"]
    claim(tree)
    assert told(tree, "run_now") == ["approves_waiting"] and len(tree.runs()) == 2


def test_a_one_time_run_that_has_started_does_not(tree):
    tree.add_job()
    work(tree, BROKEN)
    assert told(tree, "disable") == ["cancels_retrying", "cancels_only_run"]
    assert (told(tree, "enable"), work(tree)) == (["nothing_to_run"], 0)


@pytest.mark.parametrize(
    ("schedule", "hours", "starts"),
    [(HOURLY, 0, 0), (HOURLY, 3, 1), (LATER, 1, 0), (LATER, 3, 1), ({"cron": "@hourly"}, 3, 0)],
)
def test_resuming_says_whether_a_run_starts_at_once(tree, schedule, hours, starts):
    tree.add_job(schedule=schedule)
    tree.operate("disable")
    tree.advance(hours * 3600)
    assert (told(tree, "enable"), work(tree)) == (["starts_at_once"] * starts, starts)


@pytest.mark.parametrize("is_paused", [False, True])
def test_a_start_uses_up_the_one_run_once(tree, is_paused):
    tree.add_job(schedule=LATER)
    if is_paused:
        tree.operate("disable")
    assert (told(tree, "request_run"), work(tree)) == (["uses_only_run"], 1)
    assert told(tree, "enable") == ["nothing_to_run"]
    tree.advance(3 * 3600)
    assert (work(tree), told(tree, "request_run")) == (0, [])


@pytest.mark.parametrize(
    ("operation", "effects"),
    [("disable", ["withdraws_approval"]), ("run_now", ["uses_approval"]), ("request_run", [])],
)
def test_the_loss_of_an_advance_approval_is_told(tree, operation, effects):
    tree.add_job(schedule=HOURLY, require_approval=True)
    tree.operate("approve")
    assert told(tree, operation) == effects
    assert (tree.job().armed_by is None) == bool(effects)


def test_a_proposal_is_withdrawn_and_not_brought_back(tree):
    tree.add_job(approval="manual", propose=True)
    assert (told(tree, "disable"), told(tree, "enable")) == (["withdraws_proposal"], ["still_proposed"])


def test_only_followers_that_would_start_are_named(tree):
    tree.add_job(schedule=HOURLY)
    for name in ("deploy", "resting"):
        tree.add_job(name, {"after": "job"})
    tree.operate("disable", "resting")
    (started,) = tree.operate("run_now").effects
    work(tree)
    (paused,) = tree.operate("disable").effects
    assert (started.kind, paused.kind) == ("starts_followers", "stops_followers")
    assert started.jobs == paused.jobs == ["deploy"]
    assert (len(tree.runs("deploy")), tree.runs("resting")) == (1, [])
