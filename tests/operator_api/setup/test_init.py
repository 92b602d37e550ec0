"""`sayso init`."""

import io
import shlex
import sys
from pathlib import Path

import pytest
import typer

from operator_api.app import read_config
from tests.fakes.telegram import TOKEN

CONFIG = Path("sayso.toml")


@pytest.mark.thorough
def test_with_no_flags_and_no_terminal_it_writes_a_private_config_whose_first_job_works(cli, monkeypatch):
    monkeypatch.setenv("USER", "ana")
    steps = cli("init", "--json")["next"]
    assert (list(read_config(None).directory.people), CONFIG.stat().st_mode & 0o777) == (["ana"], 0o600)
    assert "sayso inbox" in steps
    for step in steps:
        if step.startswith("sayso jobs"):
            cli(*shlex.split(step)[1:])
    assert cli("jobs", "show", "hello", "--json")["require_approval"]


def test_flags_fill_every_table_and_a_variable_stays_a_reference(cli, monkeypatch):
    monkeypatch.setenv("BOT", TOKEN)
    flags = (
        "--person Zoë.b --timezone europe/berlin --telegram-token ${BOT} --slack-bot-token xoxb-a-secret "
        "--slack-app-token xapp-a-secret --slack-id U01ANA --model m --base-url http://127.0.0.1:1/v1"
    )
    shown = cli("--config", "new/place.toml", "init", *flags.split()).out
    config = read_config(Path("new/place.toml"))
    assert config.directory.people == {"Zoë.b": {"slack": "U01ANA"}}
    assert (set(config.channels), config.agent.model) == ({"telegram", "slack"}, "m")
    assert TOKEN not in config.path.read_text()
    assert "place.toml pair telegram Zoë.b" in shown
    assert "a-secret" not in shown


@pytest.mark.parametrize(("flags", "strict"), [((), True), (("--strict",), True), (("--no-strict",), False)])
def test_a_new_config_is_strict_unless_told_otherwise(cli, flags, strict):
    cli("init", *flags)
    assert f"strict = {str(strict).lower()}" in CONFIG.read_text()
    assert read_config(None).scheduler.strict is strict


def test_without_a_terminal_there_is_a_sandbox_only_by_the_flag(cli, monkeypatch):
    CONFIG.touch()  # as a sandbox leaves it
    cli("init")
    assert "sandbox" not in CONFIG.read_text()
    assert "'guard' or 'confine'" in cli("init", "--force", "--sandbox", "on", expect=2).err
    monkeypatch.setattr("scheduler.sandbox.bubblewrap.BUBBLEWRAP", "not-installed")
    assert "apt-get install bubblewrap" in cli("init", "--force", "--sandbox", "Confine").err
    assert read_config(None).sandbox.mode == "confine"


@pytest.mark.parametrize(
    ("typed", "mode", "kept"),
    [
        ("\n\n", "guard", "runs for 90d, asks for 90d, events for 90d"),
        ("n\nn\n", "off", "everything for good"),
    ],
)
def test_a_terminal_is_offered_the_sandbox_and_retention(cli, monkeypatch, typed, mode, kept):
    monkeypatch.setattr(sys, "stdin", type("Terminal", (io.StringIO,), {"isatty": lambda self: True})(typed))
    cli("init", "--telegram-token", TOKEN, "--person", "ana", "--timezone", "UTC", "--strict")
    assert f'[sandbox]\nmode = "{mode}"' in CONFIG.read_text()
    assert str(read_config(None).retention) == kept


def test_without_a_terminal_there_is_retention_only_by_the_flag(cli):
    cli("init")
    assert "retention" not in CONFIG.read_text()
    assert "months or minutes" in cli("init", "--force", "--retention", "3m", expect=2).err
    cli("init", "--force", "--retention", "2 Weeks")
    assert str(read_config(None).retention) == "runs for 14d, asks for 14d, events for 14d"


def test_the_data_can_be_put_elsewhere_from_the_start(cli):
    cli("init", "--store-dir", "state/sayso")
    cli("jobs", "add", "a", "--manual", "--command", "true")
    assert (Path("state/sayso/sayso.db").exists(), Path(".sayso").exists()) == (True, False)


def test_a_config_is_replaced_only_by_force_and_only_by_one_that_loads(cli):
    CONFIG.write_text("# mine")
    assert "--force" in cli("init", expect=1).err
    assert "unknown time zone" in cli("init", "--force", "--timezone", "Mars", expect=2).err
    assert CONFIG.read_text() == "# mine"
    cli("init", "--force", "--person", "ben")
    assert ("[people.ben]" in CONFIG.read_text(), CONFIG.stat().st_mode & 0o777) == (True, 0o600)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--person", 'a"]\n[x'), "is not a name"),
        (("--telegram-token", "my secret"), "is not a bot token"),
        (("--telegram-token", "${UNSET_TOKEN}"), "needs the environment variable UNSET_TOKEN"),
        (("--model", "m"), "set api_key"),
        (("--store-dir", "."), "a folder of its own"),
    ],
)
def test_a_bad_flag_writes_nothing(cli, flags, message):
    error = cli("init", *flags, expect=2).err
    assert (message in error, "my secret" in error, CONFIG.exists()) == (True, False, False)


def test_in_a_terminal_it_asks_hides_the_token_and_asks_again_after_a_slip(cli, monkeypatch):
    typed, hidden = ["not a token", TOKEN, "Ana Lima", "ana", "Asia/Tokyo"], []

    def prompt(question, default, *, hide_input, show_default):
        hidden.append(hide_input)
        return typed.pop(0)

    monkeypatch.setattr(sys, "stdin", type("Terminal", (io.StringIO,), {"isatty": lambda self: True})())
    monkeypatch.setattr(typer, "prompt", prompt)
    monkeypatch.setattr(typer, "confirm", lambda question, default: not default)
    result = cli("init")
    config = read_config(None)
    assert (config.scheduler.timezone, config.channels["telegram"].token.get_secret_value()) == (
        "Asia/Tokyo",
        TOKEN,
    )
    assert (hidden, config.scheduler.strict) == ([True, True, False, False, False], False)
    assert ("is not a bot token" in result.err, "sayso pair telegram ana" in result.out) == (True, True)


def test_a_folder_given_as_the_config_is_left_alone(cli, tmp_path):
    mode = tmp_path.stat().st_mode
    assert "is a folder" in cli("--config", str(tmp_path), "init", "--force", expect=2).err
    assert tmp_path.stat().st_mode == mode
