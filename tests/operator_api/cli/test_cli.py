"""Operator commands, with no daemon."""

import re
from pathlib import Path

import pytest
import typer
from rich.text import Text

from operator_api.cli.tree import cli as root
from operator_api.cli.tree import load
from tests.support.worktree import ONLY_ANA


@pytest.mark.thorough
def test_a_jobs_life_with_no_config_at_all(cli):
    assert (
        "sayso jobs approve backup"
        in cli("jobs", "add", "backup", "--interval", "1h", "--command", "true").out
    )
    assert "No daemon is running" in cli("jobs", "approve", "backup").err
    assert [
        cli("jobs", verb, "backup", "--json")["enabled"] for verb in ("stop", "enable", "disable", "reject")
    ] == [
        False,
        True,
        False,
        False,
    ]
    assert (
        cli("jobs", "list", "--json")
        == cli("jobs", "status", "--json")
        == [cli("jobs", "show", "backup", "--json")]
    )
    assert cli("jobs", "list").out.splitlines()[1].split() == ["backup", "proposed", "no", "every", "1h", "-"]
    run = cli("jobs", "run", "backup", "--detach", "--json")
    assert run["id"] in cli("jobs", "show", "backup").out
    assert cli("runs", "cancel", run["id"].upper(), "--json")["status"] == "cancelled"
    assert "cancelled by operator" in cli("runs", "show", run["id"]).out
    cli("jobs", "remove", "backup")
    assert (cli("jobs", "list", "--json"), len(cli("runs", "list", "--job", "backup", "--json"))) == ([], 1)
    assert cli("events", "--json")[-1]["type"] == "job.removed"


def test_only_a_past_time_gives_a_warning(cli):
    assert "in the past" in cli("jobs", "add", "a", "--at", "2020-01-01T00:00Z", "--command", "true").err
    assert cli("jobs", "add", "b", "--at", "now", "--command", "true").err == ""


def test_a_doubtful_schedule_is_said_as_it_was_understood(cli, real_tree):
    assert "M is minutes" in cli("jobs", "add", "a", "--interval", "1M", "--command", "true").err
    assert "classic cron" in cli("jobs", "update", "a", "--cron", "0 9 1,15 * mon").err
    assert cli("jobs", "update", "a", "--retries", "1").err == ""


def test_status_says_whether_the_next_run_is_approved_or_waiting(cli, real_tree):
    real_tree.add_job("armed", {"interval": 60}, require_approval=True)
    real_tree.add_job("waiting", require_approval=True)
    real_tree.write(real_tree.app.jobs.fire_due)
    cli("jobs", "approve", "armed", "--as", "Ana")
    shown = cli("jobs", "status").out
    assert "next run approved by ana" in shown
    assert "WAITING for approval: sayso jobs approve waiting" in shown


def test_next_prints_utc_instants(cli):
    arguments = (
        "jobs",
        "next",
        "--cron",
        "0 9 * * *",
        "--timezone",
        "europe/berlin",
        "--after",
        "2027-03-27",
        "--count",
        "2",
    )
    assert cli(*arguments, "--json") == ["2027-03-27T08:00:00Z", "2027-03-28T07:00:00Z"]
    assert "Sun 2027-03-28 09:00 CEST" in cli(*arguments).out
    assert not Path(".sayso").exists()


def test_asks_are_decided_as_the_operator_or_as_an_approver(cli, real_tree):
    real_tree.configure(ONLY_ANA)
    approval, question = real_tree.open_ask(), real_tree.open_ask(kind="question")
    assert "not an approver" in cli("asks", "approve", approval.id, "--as", "ben", expect=1).err
    assert "no person 'zed'" in cli("asks", "approve", approval.id, "--as", "zed", expect=2).err
    assert (
        "rejected by ana via cli: no"
        in cli("asks", "reject", approval.id, "--as", "ana", "--comment", "no").out
    )
    assert "already rejected by ana" in cli("asks", "approve", approval.id, expect=1).err
    assert [ask["id"] for ask in cli("asks", "list", "--status", "pending", "--json")] == [question.id]
    assert cli("asks", "answer", question.id, "blue", "--json")["decisions"][0]["person"] == "operator"


def test_a_deadline_that_has_passed_shows_with_no_daemon(cli, real_tree):
    ask = real_tree.open_ask(timeout=0.001)
    assert cli("asks", "show", ask.id, "--json")["status"] == "expired"


def test_text_is_neither_markup_nor_control_codes(cli, real_tree):
    ask = real_tree.open_ask("[bold]x[/red] :smile: \x1b[2J\u202e", body="\x1b]0;title\x07")
    for command in (("asks", "list"), ("asks", "show", ask.id), ("events",)):
        shown = cli(*command).out
        assert "[bold]x[/red] :smile: ⟨U+001B⟩[2J⟨U+202E⟩" in shown
        assert "\x1b" not in shown


def test_tokens(cli):
    assert cli("tokens", "create", "ci", "--scope", "ask").out.strip().startswith("sayso_")
    assert "exists" in cli("tokens", "create", "CI", "--scope", "ask", expect=1).err
    assert [set(token) & {"hash", "token"} for token in cli("tokens", "list", "--json")] == [set()]
    cli("tokens", "revoke", "ci")
    assert cli("tokens", "list", "--json") == []


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("jobs show nope", 1, "no job 'nope'"),
        ("runs cancel nope", 1, "no run 'nope'"),
        ("jobs add a --command true", 2, "exactly one of cron, interval, at"),
        ("jobs add a --interval 5 --command true", 2, "shortest interval is 60"),
        ("jobs add a --at now --prompt p --tool-permission bash", 2, "CATEGORY=allow|ask|deny"),
        ("jobs add a --at now --command \udcff", 2, "not UTF-8"),
        ("jobs next --cron @daily --timezone Mars", 2, "unknown time zone"),
        ("asks list --status open", 2, "'pending'"),
        ("--config nope.toml jobs list", 2, "not found"),
        ("ask Why", 2, "set SAYSO_URL"),
        ("frobnicate", 2, "No such command"),
    ],
    ids=ascii,
)
def test_errors_have_a_cause_and_the_right_status(cli, command, status, message):
    assert message in cli(*command.split(), expect=status).err


def test_help_lists_every_command(cli):
    shown = cli("--help").out
    assert all(f" {command} " in shown for command in ("serve", "demo", "jobs", "ask", "step", "channels"))


AGENT = '[agent]\nmodel = "m"\nbase_url = "http://127.0.0.1:1/v1"'


def test_update_changes_what_is_given_and_an_empty_value_clears(cli, real_tree):
    real_tree.configure(AGENT)
    gates = ("--require-approval", "--tool-permission", "bash=deny", "--tools-deny", "fetch_url")
    cli("jobs", "add", "a", "--cron", "@daily", "--prompt", "Go.", "--mode", "plan", *gates)
    job = cli(
        "jobs",
        "update",
        "a",
        "--mode",
        "",
        "--timezone",
        "Asia/Tokyo",
        "--tool-permission",
        "web=allow",
        "--json",
    )
    assert (job["mode"], job["require_approval"], job["tools_deny"]) == (None, True, ["fetch_url"])
    assert job["tool_permissions"] == {"bash": "deny", "web": "allow"}
    assert job["schedule"] == {"cron": "@daily", "timezone": "Asia/Tokyo"}
    assert cli("jobs", "update", "a", "--no-require-approval", "--retries", "0", "--json")["retries"] == 0
    assert "give what to change" in cli("jobs", "update", "a", expect=2).err


def test_edit_opens_the_task_file_and_gives_a_job_one_if_it_has_none(cli, real_tree, monkeypatch):
    real_tree.configure(AGENT)
    real_tree.add_job(prompt="Go.")
    monkeypatch.setenv("EDITOR", "echo Edited >>")
    cli("jobs", "edit", "job")
    assert real_tree.job().file == ".sayso/jobs/job.md"
    assert real_tree.lines(".sayso/jobs/job.md")[-1] == "Edited"
    (real_tree.path / ".sayso/jobs/job.memory.md").write_text("It rained.")
    assert all(
        words in cli("jobs", "show", "job").out for words in ("jobs/job.md", "job.memory.md", "It rained.")
    )


def test_history_pages_back(cli, real_tree):
    real_tree.add_job(approval="manual")
    for _ in range(3):
        real_tree.operate("run_now")
        real_tree.cancel()
    oldest, middle, _ = (run.id for run in real_tree.runs())
    assert f"--before {middle}" in cli("runs", "list", "--limit", "2").err
    assert [run["id"] for run in cli("runs", "list", "--before", middle, "--json")] == [oldest]


def test_a_session_exports_as_markdown_in_which_text_stays_text_and_as_json(cli, real_tree):
    real_tree.add_job(approval="manual")
    run = real_tree.operate("run_now")
    cli("runs", "update", run.id, "--note", "```\n# <img src=x>")
    assert "### note\n\n````\n```\n# <img src=x>\n````" in cli("sessions", "export", run.session).out
    assert cli("sessions", "export", run.session, "--json")["entries"] == cli(
        "runs", "logs", run.id, "--json"
    )
    assert [each["name"] for each in cli("sessions", "list", "--json")] == [run.session]
    assert "not JSON" in cli("runs", "update", run.id, "--data", "{", expect=2).err


def test_schedule(cli, real_tree):
    real_tree.configure('[scheduler]\nowner = "ben"')
    once = cli("schedule", "self", "10m", "Check CI", "--ack", "--json")
    daily = cli("schedule", "cron", "Ana", "@daily", "Review", "--ack", "--json")
    assert (once["person"], daily["person"], daily["schedule"]["cron"]) == ("ben", "ana", "@daily")
    cli("schedule", "cancel", once["id"])
    assert [each["status"] for each in cli("schedule", "list", "--json")] == ["scheduled", "cancelled"]
    assert "already cancelled" in cli("schedule", "cancel", once["id"], expect=1).err


def test_no_help_text_has_brackets_that_rich_would_take_for_markup():
    commands = [load(name) for name in typer.main.get_command(root).commands]
    for command in commands:
        commands += getattr(command, "commands", {}).values()
        for text in (command.help, command.epilog, *(getattr(each, "help", "") for each in command.params)):
            assert Text.from_markup(text or "", emoji=False).plain == (text or "")


def test_the_help_describes_every_command(cli):
    rows = [line.strip("│ ").split() for line in cli("--help").out.splitlines() if re.match(r"│ [a-z]", line)]
    assert {"pair", "channels", "import"} <= {row[0] for row in rows}
    assert [row for row in rows if len(row) == 1] == []
