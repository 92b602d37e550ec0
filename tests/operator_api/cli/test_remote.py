"""`sayso --server`: the same commands, through the API."""

import asyncio
import re
import shlex
import shutil
import signal
from pathlib import Path

import pytest
from aiohttp import web

from gateway.store import blobs
from operator_api.cli.common import operations
from operator_api.cli.common.target import Operation
from operator_api.cli.tree import load
from operator_api.http.server import ROUTES, listening
from tests.gateway.asks.test_grants import Agent, grants
from tests.scheduler.stepping import work

# Each line runs here and through a server, on twin stores, in this order. AS is `--as ana` here, and nothing
# there, where the token is hers.
BOTH_WAYS = [
    (0, "jobs add deploy --cron '0 2 * * *' --command true --timeout 90s --param tag=v1 --env A=b AS"),
    (0, "jobs add once --at 2099-01-01 --command true --approval auto AS"),
    (0, "jobs add next --after deploy --command true --json AS"),
    (0, "jobs update once --interval 1M AS"),
    (0, "jobs update once --at 2099-01-01 AS"),
    (1, "jobs add deploy --interval 1h --command true"),
    (2, "jobs add bad --interval 1h --command true --policy nope"),
    (0, "jobs update deploy --timezone Europe/Berlin --retries 0 --param tag=v2 --owner '' AS"),
    (0, "jobs approve Deploy AS"),
    (0, "jobs disable deploy"),
    (0, "jobs enable deploy"),
    (0, "jobs stop next"),
    (0, "jobs reject next AS"),
    (0, "jobs apply jobs.toml --dry-run"),
    (0, "jobs apply jobs.toml --prune AS"),
    (0, "jobs apply jobs.toml --json AS"),
    (2, "jobs apply notes.md"),
    (0, "jobs export"),
    (0, "jobs schema"),
    (0, "jobs list"),
    (0, "jobs list --json"),
    (0, "jobs status"),
    (0, "jobs status deploy --json"),
    (0, "jobs show done"),
    (1, "jobs show 'no/such job?'"),
    (0, "jobs memory done --set notes.md"),
    (0, "jobs memory done --json"),
    (0, "jobs next --cron @daily --after 2099-01-01"),
    (0, "jobs run deploy --detach --no-retry --param 'tag=v3 rc' AS"),
    (0, "jobs run deploy --detach AS"),
    (2, "jobs run deploy --detach --param nope=1 AS"),
    (0, "jobs run once --detach --json AS"),
    (0, "runs list"),
    (0, "runs list --job done --status verified --since 1h --json"),
    (0, "runs list --limit 1"),
    (0, "runs show {open}"),
    (0, "runs show {done} --json"),
    (0, "runs update {open} --note Halfway --data '{{\"rows\": null}}' --json"),
    (0, "runs logs {open}"),
    (0, "runs logs {done} --follow --json"),
    (1, "runs logs run_nope"),
    (1, "runs retry {done} --detach AS"),
    (0, "sessions list --limit 1"),
    (0, "sessions export {open}"),
    (0, "asks list"),
    (0, "asks list --status pending --limit 2 --json"),
    (2, "asks list --status nope"),
    (0, "asks show {yes}"),
    (0, "asks save {yes} --to -"),
    (0, "asks comment {yes} 'Why now?' AS"),
    (0, "asks extend {yes} 2h AS"),
    (0, "asks approve {yes} --edit '{{\"n\": 2}}' --comment Fine --json AS"),
    (1, "asks approve {yes} AS"),
    (0, "asks reject {no} --reason Later AS"),
    (2, "asks answer {question} two words AS"),
    (0, "asks answer {question} 'é & ü' AS"),
    (0, "asks cancel {spare} AS"),
    (0, "away ana --until 300d --to ben AS"),
    (2, "away ana --until soon AS"),
    (0, "away"),
    (0, "away ana --back AS"),
    (1, "away ana --back AS"),
    (0, "grants list"),
    (0, "grants revoke {grant} AS"),
    (0, "grants list --all --json"),
    (0, "audit export --ask {yes} --action created --since 1h"),
    (2, "audit export --format csv --until whenever"),
    (0, "runs cancel {open}"),
    (0, "jobs remove done"),
]
ONLY_HERE = ["jobs edit job", "jobs daemon", "serve", "backup saved.db", "tokens list", "init", "events"]


async def no_channels(request):
    raise web.HTTPNotFound


@pytest.fixture
async def server(real_tree, monkeypatch):
    """The API alone, so that nothing changes unless a command changes it."""
    monkeypatch.setenv("SAYSO_TOKEN", real_tree.token("admin", "ana"))
    async with listening(real_tree.app, "127.0.0.1:0", no_channels) as url:
        yield url


@pytest.fixture
def elsewhere(tmp_path_factory, monkeypatch):
    """A machine with no config."""
    folder = tmp_path_factory.mktemp("elsewhere")
    monkeypatch.chdir(folder)
    return folder


async def fill(tree):
    async def content():
        yield b"the plan"

    tree.add_job("done")
    work(tree)
    Agent(tree).given("job")
    plan = {"name": "a plan?.txt", "sha256": (await blobs.put(tree.app.store, content(), None)).sha256}
    return {
        "done": tree.run("done").id,
        "open": tree.run().id,
        "grant": grants(tree)[0].id,
        "yes": tree.open_ask(arguments={"n": 1, "to": "eu"}, attachments=[plan], timeout="1h").id,
        "no": tree.open_ask().id,
        "spare": tree.open_ask().id,
        "question": tree.open_ask("Which?", "question").id,
    }


def comparable(result, folder):
    """Without what must differ: new ids, times, the place, and who acted by which way."""
    text = f"{result.out}\n--\n{result.err}".replace(str(folder), "")
    for pattern, instead in {
        r"No daemon is running.*\n": "",
        r"\b(run|ask)_[0-9a-z]+\b": "ID",
        r"\d\d:\d\d(:[\d.]+)?|_\d{8}_\d{6}|(?<=Uptime).*|\((in [^)]*|[^)]* ago|now|just now)\)": "TIME",
        r'(?<="worked": )[\d.e-]+|\b[\d.]+s\b': "TIME",  # An open run's count goes on.
        r" \(the machine's command line, [^)]*\)": "",
        r'(?<="system_user": )"[^"]*"': "null",
        r"\b(cli|api)\b": "WAY",
        r"\boperator\b": "ana",
        " +": " ",
    }.items():
        text = re.sub(pattern, instead, text)
    return text


@pytest.mark.thorough
@pytest.mark.one_machine
async def test_each_command_does_the_same_both_ways(real_tree, server, elsewhere, cli, tmp_path_factory):
    ids = await fill(real_tree)
    twin = tmp_path_factory.mktemp("twin")
    shutil.copytree(real_tree.path, twin, dirs_exist_ok=True)
    Path("notes.md").write_text("Prefers Tuesdays.")
    Path("jobs.toml").write_text('[jobs.filed]\ninterval = "1M"\ncommand = "true"')
    for status, line in BOTH_WAYS:
        results = []
        for folder, where, person in (
            (twin, f"--config {twin}/sayso.toml", "--as ana"),
            (real_tree.path, f"--server {server}", ""),
        ):
            words = shlex.split(f"{where} {line.replace('AS', person).format(**ids)}")
            result = await asyncio.to_thread(cli, *words, expect=status, parse=False)
            results.append(comparable(result, folder))
        assert results[0] == results[1], line
    assert {each.name for each in elsewhere.iterdir()} == {"jobs.toml", "notes.md"}


def test_the_table_has_every_command():
    tried = {" ".join(line.split()[:2]) for line in [*(line for _, line in BOTH_WAYS), *ONLY_HERE]}
    for group in ("jobs", "runs", "sessions", "asks", "grants", "audit"):
        assert {f"{group} {name}" for name in load(group).commands} <= tried


def test_each_operation_has_the_signature_of_its_route():
    routes = {(route.method, route.path): route.types for route in ROUTES}
    for each in vars(operations).values():
        if isinstance(each, Operation):
            ours = {key: kind for key, kind in each.work.__annotations__.items() if key not in ("tx", "here")}
            theirs = routes[each.method, each.path]
            if ours.pop("key", None):
                assert theirs["headers"].model_fields["key"].alias == "Idempotency-Key"
            assert all(issubclass(theirs[key], kind) for key, kind in ours.items()), each


@pytest.mark.thorough
@pytest.mark.parametrize("line", [*ONLY_HERE, "jobs approve job --as ana", "--config sayso.toml jobs list"])
async def test_what_cannot_work_through_a_server_says_so(line, real_tree, server, cli, monkeypatch):
    real_tree.add_job(approval="manual")
    monkeypatch.setenv("SAYSO_SERVER", server)
    assert "server" in (await asyncio.to_thread(cli, *line.split(), expect=2)).err
    assert real_tree.job().status == "proposed"


@pytest.mark.thorough
async def test_a_server_that_cannot_be_used_never_means_local_data(real_tree, server, cli, monkeypatch):
    real_tree.add_job()
    for address in ("", "sayso.example.com"):
        assert "--server must be" in cli("--server", address, "jobs", "remove", "job", expect=2).err
    monkeypatch.setenv("SAYSO_TOKEN", "wrong")
    assert "unknown" in (await asyncio.to_thread(cli, "--server", server, "jobs", "list", expect=2)).err
    monkeypatch.delenv("SAYSO_TOKEN")
    assert "--scope admin" in cli("--server", server, "jobs", "remove", "job", expect=2).err
    monkeypatch.setenv("SAYSO_URL", server)
    assert [job["name"] for job in cli("jobs", "list", "--json")] == ["job"]


@pytest.mark.thorough
async def test_a_wait_outlives_the_servers_restart_and_ends_as_the_run_does(real_tree, sayso):
    script = 'sayso step say --approve -- echo "got $SAYSO_PARAM_TAG" || exit; exit 3'
    real_tree.add_job(schedule={"manual": True}, command=script, params={"tag": {}}, retries=0)
    await real_tree.start()
    there = {"SAYSO_SERVER": real_tree.url, "SAYSO_TOKEN": real_tree.token("admin", "ana")}
    first = await sayso.start("jobs", "run", "job", "--param", "tag=v1", "--verbose", **there)
    await first.says("Waiting for an answer")
    second = await sayso.start("jobs", "run", "job", "--param", "tag=v2", **there)
    await second.says("waiting its turn")
    stopped = await second.signal(signal.SIGTERM)
    assert (stopped.status, "stays waiting_turn" in stopped.err) == (1, True)
    await real_tree.stop()
    await first.says("Still waiting")
    real_tree.configure(listen=real_tree.url.removeprefix("http://"))
    await real_tree.start()
    real_tree.respond(await real_tree.pending_ask(), decision="approve")
    result = await first.result()
    assert (result.status, "got v1" in result.out, "failed" in result.err) == (1, True, True)


@pytest.mark.thorough
@pytest.mark.parametrize("by_option", [True, False])
async def test_ask_takes_the_server_as_its_url(by_option, real_tree, server, sayso):
    option, variable = (["--server", server], {}) if by_option else ([], {"SAYSO_SERVER": server})
    asking = await sayso.start(*option, "ask", "Which?", SAYSO_URL="not this one", **variable)
    real_tree.respond(await real_tree.pending_ask(), text="This")
    assert (await asking.result()).out == "This\n"
