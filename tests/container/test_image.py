"""The image does what docs/container.md says."""

import json
import os
import re
import shlex
import subprocess
import sys

import psutil
import pytest

from tests.container.image import ROOT, built_in
from tests.container.running import Engine, ended, first_process, says
from tests.support.waiting import until

pytestmark = [pytest.mark.container, pytest.mark.timeout(1200)]

MANUAL = (ROOT / "docs" / "container.md").read_text()
SCRIPT = """set -e
sayso step build -- sh -c 'id -u >> effects'
sayso step ship --approve -- sh -c 'echo shipped >> effects'
"""
FETCH = "import sys, urllib.request as web; print(web.urlopen(sys.argv[1]).read().decode())"


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    with built_in(tmp_path_factory.mktemp("image")) as image:
        yield image


@pytest.fixture
def engine(image, tmp_path, sayso):
    return Engine(image, tmp_path / "volume", sayso)


async def ok(result):
    result = await result
    assert result.status == 0, result
    return result.out


async def serve(engine):
    container = await engine.run()
    await says(container, "listening on")
    assert await engine.is_healthy(container)
    return container


async def stop(container):
    first_process(container).terminate()
    await ok(ended(container))


async def test_a_job_parks_in_one_container_and_resumes_in_the_next(engine, tmp_path):
    init = shlex.split(re.search(r"docker run .* sayso (init .*)", MANUAL)[1])
    assert MANUAL.count(shlex.join(init)) == 2, "Compose's is the same"
    assert "--sandbox off" in shlex.join(init), "a terminal would offer one, which engines forbid"
    await ok(ended(await engine.run(*init)))
    container = await serve(engine)

    async def sayso(*arguments):
        return json.loads(await ok(engine.execute(container, "sayso", *arguments, "--json")))

    link = (await sayso("inbox"))["url"]
    assert link.startswith("http://127.0.0.1:8787/")
    assert "Sign in as ana" in await ok(engine.from_host(container, sys.executable, "-c", FETCH, link))

    await sayso("jobs", "add", "ship", "--at", "now", "--approval", "auto", "--command", SCRIPT)
    await says(container, "run.waiting_answer")
    await stop(container)

    container = await serve(engine)
    (ask,) = await sayso("asks", "list")
    await sayso("asks", "approve", ask["id"], "--as", "ana")
    await says(container, "run.verified")
    assert (tmp_path / "volume" / "effects").read_text().split() == ["10001", "shipped"]

    await ok(engine.execute(container, "sh", "-c", "sleep 600 > /dev/null 2>&1 &"))
    (orphan,) = [each for each in first_process(container).children() if each.name() != "sayso"]
    orphan.kill()
    await until(lambda: not psutil.pid_exists(orphan.pid), "the orphan to be reaped")

    (tmp_path / "volume" / ".sayso" / "sayso.db").unlink()
    assert not await engine.is_healthy(container)


async def test_it_does_not_serve_without_a_config(engine):
    result = await ended(await engine.run())
    assert (result.status, "/var/lib/sayso/sayso.toml" in result.err) == (2, True), result


def test_it_holds_the_driver_for_postgresql_and_nothing_else_of_the_clone(image):
    assert list(image.files.glob("opt/sayso/lib/*/site-packages/psycopg_binary"))
    assert sorted(each.name for each in (image.files / "usr/src/sayso").iterdir()) == [
        *("README.md", "connectors", "constraints.txt", "gateway", "operator_api", "pyproject.toml"),
        *("sayso", "scheduler"),
    ]


def test_the_compose_file_is_valid_and_needs_a_password():
    def read(password):
        command = ["docker-compose", "--env-file", os.devnull, "config", "--format", "json"]
        environment = os.environ | {"DB_PASSWORD": password}
        return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)

    service = json.loads(read("c0ffee").stdout)["services"]["sayso"]
    assert service["environment"] == {"DATABASE_URL": "postgresql://sayso:c0ffee@postgres/sayso"}
    assert [each["host_ip"] for each in service["ports"]] == ["127.0.0.1"]
    assert "set it in .env" in read("").stderr
