"""`[store] dir`."""

import shutil
from pathlib import Path

import pytest

from operator_api.app import read_config
from operator_api.runtime import leadership
from scheduler.plans.protected_paths import is_ours
from tests.fakes.model import call
from tests.support.worktree import agent_table

pytestmark = pytest.mark.one_machine

CONFIG, OLD = Path("sayso.toml"), Path(".sayso")


def set_dir(written):
    CONFIG.write_text(f"[store]\ndir = '{written}'\n")


@pytest.fixture
def elsewhere(tmp_path_factory):
    return tmp_path_factory.mktemp("state") / "sayso"


def move(tree, folder, *tables):
    tree.close()
    OLD.rename(folder)
    tree.store_table = f"[store]\ndir = '{folder}'"
    tree.configure(*tables)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("state", "jobs/state"),
        (" ../state/ ", "state"),
        ("~/state", "home/state"),
        ("${HOME}/state", "home/state"),
    ],
)
def test_it_is_relative_to_the_config_and_not_to_the_current_folder(tmp_path, monkeypatch, written, meant):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    set_dir(written)
    Path("jobs").mkdir()
    assert read_config(CONFIG.rename("jobs/sayso.toml")).data == tmp_path / meant


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (" ", "must not be empty"),
        (".", "a folder of its own"),
        ("..", "a folder of its own"),
        ("$HOME/state", "${NAME}"),
        ("~nobody-at-all/state", "no such user"),
        ("${UNSET}", "needs the environment variable UNSET"),
    ],
)
def test_a_wrong_folder_is_explained(cli, written, message):
    set_dir(written)
    for command in (("jobs", "list"), ("backup", "saved.db")):
        error = cli(*command, expect=2).err
        assert (message in error, "store.dir" in error) == (True, True)


def test_a_store_that_was_left_behind_is_never_passed_over(real_tree, cli, elsewhere):
    real_tree.open_ask()
    real_tree.close()
    cli("backup", "saved.db")
    set_dir(elsewhere / "not" / "yet")
    for command in (("serve",), ("asks", "list"), ("backup", "x.db"), ("store", "copy", "postgresql://x/y")):
        assert f"is still in {OLD.absolute()}" in cli(*command, expect=2).err
    assert "is still in" in cli("doctor", "--json", expect=1).out
    assert not elsewhere.exists()
    with leadership.alone(OLD):
        assert "stop it first" in cli("restore", "saved.db", expect=1).err
    assert f"{OLD.absolute()} already holds data" in cli("restore", "saved.db", expect=1).err
    assert f"left in {OLD.absolute()} is now in" in cli("restore", "--force", "saved.db").err
    assert len(cli("asks", "list", "--json")) == 1


def test_two_stores_are_refused_but_two_names_for_one_are_not(real_tree, cli, elsewhere):
    real_tree.close()
    shutil.copytree(OLD, elsewhere)
    set_dir(elsewhere)
    for command in (("serve",), ("asks", "list"), ("backup", "x.db")):
        error = cli(*command, expect=2).err
        assert all(words in error for words in ("two stores", str(elsewhere), str(OLD.absolute())))
    shutil.rmtree(OLD)
    OLD.symlink_to(elsewhere)
    assert cli("asks", "list", "--json") == []


@pytest.mark.thorough
async def test_parked_runs_task_files_and_memory_move_with_the_folder(real_tree, cli, model, elsewhere):
    real_tree.configure(agent_table(model, memory=True))
    (OLD / "jobs").mkdir()
    (OLD / "jobs/job.md").write_text("Count the sheep.")
    real_tree.add_job(file=".sayso/jobs/job.md", require_approval=True)
    real_tree.set_memory("It rained.")
    await real_tree.start()
    ask = await real_tree.pending_ask()
    await real_tree.stop()

    move(real_tree, elsewhere, agent_table(model, memory=True))
    model.will("Done.", "It was dry.")
    await real_tree.start()
    real_tree.respond(ask, decision="approve")
    await real_tree.run_is("verified")
    assert all(words in str(model.requests[0]) for words in ("Count the sheep.", "It rained."))
    assert (elsewhere / "jobs/job.memory.md").read_text() == "It was dry.\n"
    real_tree.update_job(retries=1)
    assert not OLD.exists()


async def test_commands_find_the_daemon_and_put_new_task_files_there(
    real_tree, cli, model, elsewhere, monkeypatch
):
    move(real_tree, elsewhere, agent_table(model))
    real_tree.add_job(prompt="Go.")
    monkeypatch.setenv("EDITOR", "echo Edited >>")
    cli("jobs", "edit", "job")
    assert real_tree.job().file == str(elsewhere / "jobs/job.md")
    async with leadership.as_daemon(elsewhere):
        assert "No daemon" not in cli("jobs", "approve", "job").err
    assert not OLD.exists()


@pytest.mark.thorough
async def test_an_agent_reaches_neither_folder_but_searches_one_of_the_same_name(tree, model, elsewhere):
    move(tree, elsewhere, agent_table(model))
    Path("sayso").mkdir()
    Path("sayso/notes").write_text("needle")
    model.will(call("search_files", text="needle"), "Done.")
    await tree.start()
    tree.add_job(prompt="Go.")
    await tree.run_is("verified")
    assert model.results() == ["sayso/notes:1: needle"]
    assert all(is_ours(each / "sayso.db", tree.app.config) for each in (elsewhere, OLD.absolute()))


def test_backup_and_restore_need_only_that_key_and_leave_the_files_of_others(real_tree, cli, elsewhere):
    real_tree.open_ask()
    move(real_tree, elsewhere)
    real_tree.close()
    CONFIG.write_text(CONFIG.read_text() + "[telegram]\ntoken = '${UNSET}'")
    cli("backup", "saved.db")
    (elsewhere / "lost+found").mkdir()
    assert cli("restore", "saved.db", "--force", "--json")["data"] == str(elsewhere)
    assert ((elsewhere / "lost+found").exists(), OLD.exists()) == (True, False)

    CONFIG.write_text(CONFIG.read_text() + "\n[broken")
    assert "where the data is" in cli("restore", "saved.db", expect=2).err
    assert "not valid TOML" in cli("doctor", "--json", expect=2).out
