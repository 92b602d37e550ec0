"""What a job can and cannot do with files."""

import os
import stat
import sys
from pathlib import Path

import pytest

import gateway
from scheduler.sandbox.places import real
from tests.sandbox.jobs import WAIT_FOR_GO, processes_of, save_anew, trying
from tests.support.waiting import until

pytestmark = pytest.mark.sandbox


def secret_in(file):
    return f'[secrets]\nKEY = {{ file = "{file}" }}'


def attempts_on(file):
    return (
        f"cat {file}",
        f"echo x >> {file}",
        f"rm {file}",
        f"mv {file} {file}.old",
        f'echo x > "$SAYSO_RUN_DIR/new" && mv -f "$SAYSO_RUN_DIR/new" {file}',
        f'ln -sf {file} "$SAYSO_RUN_DIR/soft" && cat "$SAYSO_RUN_DIR/soft"',
        f"ln {file} {file}.hard",
    )


async def test_it_uses_its_folder_as_ever(jobs):
    (jobs.path / "old").mkdir()
    (jobs.path / "notes").write_text("one\n")
    script = (
        'set -e; rmdir old; mkdir new; sed -i s/one/two/ notes; ln notes new/; touch "$SAYSO_RUN_DIR/x"; pwd'
    )
    assert await jobs.output(script) == [str(jobs.path)]
    assert jobs.tree.lines("new/notes") == ["two"]
    assert not (jobs.path / "old").exists()


async def test_git_still_ignores_the_data(guard):
    script = 'git init -q && touch "$SAYSO_RUN_DIR/plan" && git status --short .sayso'
    assert await guard.output(script) == []


async def test_saysos_files_are_out_of_reach(jobs):
    (jobs.path / "keys").mkdir()
    files = [jobs.path / name for name in ("sayso.env", "key", "keys/key")]
    for file in files:
        file.write_text("A=not-a-real-secret")
    jobs.configure(secret_in("key"), 'OTHER = { file = "keys/key" }')
    (backup := jobs.path / ".sayso/sayso.db.before-upgrade").write_text("A=not-a-real-secret")
    files += [jobs.tree.config_path, jobs.path / ".sayso/sayso.db", backup]
    script = trying(
        *(each for file in files for each in attempts_on(file)), "touch .sayso/x", "ls .sayso/jobs"
    )
    assert await jobs.output(f'{script}\necho "${{#KEY}}"', secrets=["KEY"]) == ["19"]


async def test_no_folder_on_the_way_to_them_can_be_renamed(jobs):
    (jobs.path / "a/b").mkdir(parents=True)
    (jobs.path / "a/b/key").write_text("not-a-real-secret")
    jobs.configure(secret_in("a/b/key"))
    folders = ("a", "a/b", ".sayso", jobs.path)
    rename = f"touch x; {sys.executable} -c \"import os; os.rename('x', 'a/x')\""
    script = trying(*(f"mv {each} {each}.moved" for each in folders), "unshare --user true", rename)
    assert await jobs.output(script) == [rename]


async def test_links_that_lead_to_them_stay_as_they_are(jobs):
    (jobs.path / "v1").mkdir()
    (jobs.path / "v1/key").write_text("not-a-real-secret")
    (jobs.path / "current").symlink_to("v1")
    jobs.configure(secret_in("current/key"))
    jobs.tree.config_path.rename(jobs.path / "v1/config")
    jobs.tree.config_path.symlink_to("v1/config")
    script = trying(
        *attempts_on("sayso.toml"), "cat v1/config", "cat current/key", "rm current", "ls current/"
    )
    assert await jobs.output(script) == ["ls current/"]


async def test_it_cannot_be_the_first_to_write_one(jobs):
    jobs.configure(secret_in("key"), 'OTHER = { file = "keys/deploy/key" }')
    script = trying(
        "echo A=1 > sayso.env", "echo x > key", "mkdir -p keys/deploy && echo x > keys/deploy/key"
    )
    assert await jobs.output(script) == []


async def test_from_another_folder_it_never_sees_a_new_version(jobs):
    """It looks all the time, so that the shortest gap would show."""
    (jobs.path / "work").mkdir()
    jobs.configure(secret_in("key"), sandbox='readable = ["."]')
    look = "while :; do cat ../sayso.toml ../sayso.env ../key ../draft 2>/dev/null; done"
    await jobs.start(f"{look} & {WAIT_FOR_GO}; kill $!; ls ../work/..", path="work")
    folder, config = await jobs.waiting(), jobs.tree.config_path.read_text()
    for _ in range(200):
        for name, text in {"sayso.toml": config, "sayso.env": "A=1", "key": "not-a-real-secret"}.items():
            save_anew(jobs.path / name, text)
    (folder / "go").touch()
    assert await jobs.printed() == ["sayso.toml", "work"]


async def test_in_its_own_folder_a_new_version_is_hidden_again(jobs):
    jobs.configure(secret_in("key"))
    names = ("sayso.toml", "sayso.env", "key")
    await jobs.start(f"{WAIT_FOR_GO}\n{trying(*(each for name in names for each in attempts_on(name)))}")
    folder = await jobs.waiting()
    shell = next(each for each in processes_of(jobs.tree.run()) if each.name() == "sh")
    inside = Path(f"/proc/{shell.pid}/root{jobs.path}")
    for _ in range(2):
        save_anew(jobs.tree.config_path, jobs.tree.config_path.read_text())
        save_anew(jobs.path / "sayso.env", "A=1")
        (jobs.path / "key").unlink()
        (jobs.path / "key").write_text("not-a-real-secret")
        await until(lambda: all(stat.S_ISCHR((inside / name).stat().st_mode) for name in names), "the mounts")
    (folder / "go").touch()
    assert await jobs.printed() == []


async def test_saysos_code_is_read_only(jobs, monkeypatch):
    library = jobs.path / "venv/site-packages"
    library.mkdir(parents=True)
    monkeypatch.syspath_prepend(library)
    places = (library, Path(gateway.__file__).parent, sys.prefix, real(sys.executable), ".sayso/bin/sayso")
    script = trying(*(f"test -w {each}" for each in places), "mv venv other", "touch venv/beside")
    assert await jobs.output(script) == ["touch venv/beside"]
    assert "lies in Sayso's own" in await jobs.failure("true", "inside", path=str(library))


async def test_other_runs_and_the_daemon_are_out_of_sight(jobs):
    await jobs.start(WAIT_FOR_GO, "other")
    folder = await jobs.waiting("other")
    pids = [os.getpid(), *(each.pid for each in processes_of(jobs.tree.run("other")))]
    attempts = (attempt for pid in pids for attempt in (f"kill -0 {pid}", f"ls /proc/{pid}"))
    assert await jobs.output(trying(f"ls {folder}", *attempts)) == []


async def test_guard_leaves_the_rest_alone(guard, home, elsewhere):
    await guard.output(f"touch ~/new {elsewhere}/new")
    assert (home / "new").exists() and (elsewhere / "new").exists()


async def test_confine_writes_only_to_its_own_folders(confine, home, elsewhere):
    for name in ("tools", "cache", "private"):
        (home / name).mkdir()
    confine.configure(sandbox='readable = ["~/tools"]')
    allowed = ["touch ~/cache/x", "ls ~/tools", "touch ~/x /tmp/x /run/x", "mktemp"]
    script = trying(*allowed, "touch ~/tools/x", "ls ~/private", f"ls {elsewhere}", "test -w /var/tmp")
    assert await confine.output(script, writable=["~/cache"]) == allowed
    assert [each.relative_to(home) for each in home.rglob("x")] == [Path("cache/x")]


async def test_confine_keeps_a_runs_home_and_tmp_until_it_ends(confine):
    tree = confine.tree
    await confine.start("set -e; sayso step one -- touch ~/x /tmp/x; sayso ask --approval Go; ls ~/x /tmp/x")
    ask = await tree.pending_ask()
    assert await confine.output(trying("ls ~/x", "ls /tmp/x"), "other") == []
    tree.respond(ask, decision="approve")
    await tree.run_is("verified")
    await until(lambda: not list(confine.path.glob(".sayso/runs/*")), "the folders to be removed")


async def test_confine_leaves_no_link_in_the_way_of_a_later_command(confine):
    top = Path(*confine.path.parts[:3])
    assert await confine.output(trying(f"mv {top} {top}.moved")) == []


async def test_confine_follows_no_link_that_a_run_could_have_made(confine, elsewhere):
    (confine.path / "out").symlink_to(elsewhere)
    assert f"name {elsewhere} instead" in await confine.failure("touch out/x", writable=["out"])
    assert "does not exist; create it" in await confine.failure("true", "missing", writable=["gone"])


async def test_a_job_can_choose_another_mode(guard):
    assert await guard.output(trying("cat sayso.toml"), sandbox="off") == ["cat sayso.toml"]
    assert await guard.output(trying("test -w /var/tmp"), "stricter", sandbox="confine") == []
