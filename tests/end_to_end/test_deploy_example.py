"""The deploy example as it is shipped, with the daemon killed at each stage."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from tests.fakes import slack as workspace
from tests.fakes.server import bound
from tests.fakes.telegram import TOKEN
from tests.support.commands import SAYSO
from tests.support.stored import places_of
from tests.support.waiting import until
from tests.support.worktree import ANA, BEN

pytestmark = [pytest.mark.thorough, pytest.mark.one_machine]

EXAMPLE = Path(__file__).parents[2] / "examples" / "deploy"
KEY = "key-to-production"


@pytest.fixture
def server(tmp_path, telegram, slack):
    """The example's folder as a git checkout, pointed at the fakes. Gives the server's address."""
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    with bound(0) as reserved:
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
    config = (EXAMPLE / "sayso.toml").read_text().replace("127.0.0.1:8787", address)
    for table, url in (("[telegram]", telegram.url), ("[slack]", f"{slack.url}/api/")):
        config = config.replace(table, f'{table}\napi_url = "{url}"')
    (tmp_path / "sayso.toml").write_text(config)
    for_slack = f"SLACK_BOT_TOKEN={workspace.BOT_TOKEN}\nSLACK_APP_TOKEN={workspace.APP_TOKEN}"
    (tmp_path / "sayso.env").write_text(f"DEPLOY_KEY={KEY}\nTELEGRAM_TOKEN={TOKEN}\n{for_slack}\n")
    for script in ("push", "probe"):  # Each stops once its work is done, the first time, to be killed there.
        with (tmp_path / f"{script}.sh").open("a") as file:
            file.write(f"test -e {script}.reached || {{ touch {script}.reached; sleep 100; }}\n")
    for command in (["init", "-q"], ["add", "jobs.toml"]):
        subprocess.run(["git", *command], cwd=tmp_path, check=True)
    return f"http://{address}"


async def test_a_version_is_deployed_once_on_a_second_persons_yes(tmp_path, sayso, server, telegram, slack):
    async def token(*arguments):
        created = json.loads(await sayso.ok("tokens", "create", *arguments, "--json"))
        path = f"{SAYSO.parent}{os.pathsep}{os.environ['PATH']}"
        return {"SAYSO_SERVER": server, "SAYSO_TOKEN": created["token"], "PATH": path}

    async def killed_and_restarted(daemon):
        await daemon.signal(signal.SIGKILL)
        return await sayso.serve()

    admin = await token("main-branch", "--scope", "admin")
    daemon = await sayso.serve()
    assert "added" in await sayso.ok("jobs", "apply", "jobs.toml", "--prune", **admin)
    ci = await token("ci", "--scope", "trigger", "--job", "deploy", "--person", "ana")
    release = await sayso.start("1.4.2", "build-7", program=tmp_path / "release.sh", **ci)

    approval = await telegram.message("version:\n1.4.2", BEN)
    assert "Secrets: DEPLOY_KEY" in approval.text
    assert [each for each in telegram.messages if each.chat == ANA] == []
    daemon = await killed_and_restarted(daemon)
    assert "added" not in await sayso.ok("jobs", "apply", "jobs.toml", "--prune", **admin)
    telegram.press(BEN, approval, "Approve")

    await until((tmp_path / "push.reached").exists, "the deploy")
    daemon = await killed_and_restarted(daemon)
    telegram.press(BEN, await telegram.message("Treat it as done", BEN), "Treat it as done")
    assert (await release.result()).status == 0

    await until((tmp_path / "probe.reached").exists, "the smoke test")
    await slack.message("deploy verified", workspace.OPS)
    await slack.stop()
    daemon = await killed_and_restarted(daemon)
    telegram.press(BEN, await telegram.message("probe", BEN), "Run it again")
    await daemon.says(r"run\.verified.*smoke")

    await daemon.signal(signal.SIGKILL)
    await slack.start()
    await sayso.serve()
    assert "1.4.2 is live" in (await slack.message("smoke verified", workspace.OPS)).text

    await sayso.ok("1.4.2", "build-7", program=tmp_path / "release.sh", **ci)
    signature = hashlib.sha256(f"{KEY}1.4.2".encode()).hexdigest()[:12]
    assert (tmp_path / "releases.log").read_text() == f"1.4.2 eu {signature}\n"
    runs = json.loads(await sayso.ok("runs", "list", "--json", **admin))
    assert [(run["job"], run["started_by"], run["approved_by"]) for run in runs] == [
        ("smoke", "job deploy", None),
        ("deploy", "token ci", "ben"),
    ]
    assert not places_of(KEY, tmp_path / ".sayso")
