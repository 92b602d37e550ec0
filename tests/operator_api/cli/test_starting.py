"""`sayso jobs run`, with parameters and behind other runs."""

import pytest

MANUAL = {"manual": True}


def test_a_run_shows_its_values_and_who_started_it(cli, real_tree):
    real_tree.add_job(schedule=MANUAL, params={"tag": {}, "n": {"type": "integer", "default": 2}})
    run = cli("jobs", "run", "job", "--param", "tag=a b=c", "--as", "ana", "--detach", "--json")
    assert run["params"] == {"tag": "a b=c", "n": 2}
    assert cli("runs", "list").out.rstrip().endswith('ana  tag="a b=c" n=2')
    assert 'Started by ana Parameters tag="a b=c" n=2' in " ".join(cli("runs", "show", run["id"]).out.split())
    assert "waiting its turn" in cli("jobs", "run", "job", "--param", "tag=x", "--detach").out


@pytest.mark.parametrize(
    ("words", "cause"), [("--param tag", "NAME=VALUE"), ("--param tag=a --param tag=b", "twice"), ("", "tag")]
)
def test_bad_values_start_nothing(words, cause, cli, real_tree):
    real_tree.add_job(schedule=MANUAL, params={"tag": {}})
    assert cause in cli("jobs", "run", "job", *words.split(), expect=2).err
    assert real_tree.runs() == []


def test_using_up_a_future_time_is_said(cli, real_tree):
    real_tree.add_job("later", {"at": "2099-01-01"})
    real_tree.add_job("due")
    assert "will not run at its planned time (2099-01-01" in cli("jobs", "run", "later", "--detach").err
    assert "uses up" not in cli("jobs", "run", "due", "--detach").err


def test_a_job_with_no_time_says_how_it_starts(cli, real_tree):
    common = ("--command", "true", "--approval", "auto")
    assert (
        "sayso jobs run a --param tag=" in cli("jobs", "add", "a", "--manual", "--param", "tag", *common).out
    )
    assert "It runs after a succeeds." in cli("jobs", "add", "b", "--after", "a", *common).out


def test_disabling_says_what_it_has_cancelled(cli, real_tree):
    real_tree.add_job(schedule=MANUAL)
    run = real_tree.operate("run_now")
    assert f"The run that was about to start is cancelled ({run.id})." in cli("jobs", "disable", "job").out
