"""A secret in every setting that can hold one. They are found by walking the models, so none is forgotten."""

import json
from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from typing import Annotated, get_args, get_origin

import pytest
import tomlkit
from aiohttp import web
from pydantic import BaseModel, SecretStr

from gateway.config.load import _file_model
from gateway.util.errors import ConfigError
from operator_api.app import App, config_from, installed
from tests.fakes.model import API_KEY, call
from tests.fakes.server import LoopbackServer
from tests.support.stored import everything_in
from tests.support.waiting import until

ANY_NAME = "x"
WITHOUT_PASSWORDS = {("server", "public_url"), ("slack", "api_url")}
PREFIXES = {"token": "1:", "bot_token": "xoxb-", "app_token": "xapp-", "secret": "whsec_"}


def places(annotation, path=()):
    """The path of each secret, and of each URL that Sayso calls, since that may hold a password."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    is_url = annotation is str and path[-1].endswith("url") and path not in WITHOUT_PASSWORDS
    if annotation is SecretStr or is_url:
        yield path
    elif origin is dict:
        yield from places(arguments[1], (*path, ANY_NAME))
    elif origin is list:
        assert not list(places(arguments[0], path)), f"teach `planted` about lists, for {path}"
    elif origin:
        for each in arguments[:1] if origin is Annotated else arguments:
            yield from places(each, path)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield from places(field.annotation, (*path, name))


PLANTED = {
    path: sha256(repr(path).encode()).hexdigest()[:32] for path in places(_file_model(**installed().channels))
}
AS_BASIC = {
    path: b64encode(f"ana:{secret}".encode()).decode()
    for path, secret in PLANTED.items()
    if path[-1].endswith("url")
}


def planted(port=1):
    """A whole config in which every server is at this port of this machine."""
    server = {"host": "127.0.0.1", "port": port, "security": "none", "username": "sayso"}
    config = {
        "server": {"listen": "127.0.0.1:0"},
        "people": {"ana": {"telegram": 1, "slack": "U01ANA", "email": "ana@example.test"}},
        "email": {
            "address": "s@example.test",
            "smtp": {**server},
            "imap": {**server},
            "oauth": {"client_id": "s"},
        },
        "slack": {"api_url": f"http://127.0.0.1:{port}"},
        "triggers": {"x": {"job": "deploy", "sender": "github", "events": ["release"]}},
        "agent": {"model": "scripted", "memory": False},
    }
    for (*tables, key), secret in PLANTED.items():
        table = config
        for name in tables:
            table = table.setdefault(name, {})
        scheme = "postgresql" if tables == ["store"] else "http"
        url = f"{scheme}://ana:{secret}@127.0.0.1:{port}/sayso"
        table[key] = url if key.endswith("url") else PREFIXES.get(key, "") + secret
    return config


def leaks(text):
    return {".".join(path) for path, secret in (*PLANTED.items(), *AS_BASIC.items()) if secret in text}


def load(config):
    return config_from(tomlkit.dumps(config), Path("sayso.toml").absolute())


def values_of(config):
    for path in PLANTED:
        table = config
        for name in path[:-1]:
            table = table.get(name, {})
        if path[-1] in table:
            yield table, path[-1]


def test_each_is_hidden_in_text_and_kept_from_runs():
    assert {("store", "url"), ("email", "oauth", "refresh_token"), ("webhooks", "x", "url")} <= set(PLANTED)
    document = planted()
    secrets = load(document).secrets
    assert leaks(tomlkit.dumps(document)) == {".".join(path) for path in PLANTED}
    assert leaks(secrets.redact(tomlkit.dumps(document))) == set()
    environment = {f"V{number}": table[key] for number, (table, key) in enumerate(values_of(document))}
    assert secrets.scrub(environment) == {}


@pytest.mark.parametrize("spoil", [lambda value: [value], lambda value: f"? {value} ?"], ids=["type", "form"])
def test_none_is_repeated_when_it_is_written_wrongly(spoil):
    document = planted()
    for table, key in values_of(document):
        table[key] = spoil(table[key])
    with pytest.raises(ConfigError) as refusal:
        load(document)
    assert leaks(str(refusal.value)) == set()


@pytest.mark.parametrize(
    "url",
    [
        "ana:{0}@{1}/db",
        "{1}/db?password={0}",
        "{1}/db?sslpassword={0}",
        "ana:a@{0}@{1}/db",
        "ana:a/{0}@{1}/db",
    ],
)
async def test_the_databases_password_is_in_no_error_wherever_it_stands(cli, url):
    secret = PLANTED["store", "url"]
    async with LoopbackServer() as absent:
        await absent.stop()
        document = {"store": {"url": "postgresql://" + url.format(secret, f"127.0.0.1:{absent.port}")}}
        Path("sayso.toml").write_text(tomlkit.dumps(document))
        misplaced = url.startswith(("ana:a@", "ana:a/"))
        if misplaced:  # Or a part of the password would be looked up as a host.
            with pytest.raises(ConfigError, match="percent-encode"):
                load(document)
        else:
            assert load(document).secrets.redact(secret) == "[secret]"
        assert secret not in cli("asks", "list", expect=2 if misplaced else 1).err


def test_slacks_url_takes_no_password():
    document = planted()
    document["slack"]["api_url"] = document["telegram"]["api_url"]
    with pytest.raises(ConfigError, match="api_url: cannot hold a user or password"):
        load(document)


class Tattler(LoopbackServer):
    """Refuses each request, and repeats all of it in the refusal."""

    heard = ""

    async def handle(self, request):
        said = f"{request.path} {request.headers.get('Authorization')} {request.headers.get(ANY_NAME)} "
        said += (await request.text())[:200]
        self.heard += said
        return web.json_response({"ok": False, "error": said, "description": said}, status=401)


@pytest.mark.thorough
@pytest.mark.timeout(300)
async def test_none_reaches_a_log_an_error_a_transcript_or_a_run(sayso, real_tree, model):
    async with Tattler() as tattler:
        document = planted(tattler.port)
        del document["store"]
        document["agent"] |= {"base_url": f"{model.url}/v1", "api_key": API_KEY}
        copies = {f"COPY_{number}": table[key] for number, (table, key) in enumerate(values_of(document))}
        copies = {name: value for name, value in copies.items() if leaks(value)}
        real_tree.config_path.write_text(tomlkit.dumps(document))
        tree = real_tree
        tree.close()
        tree.app = App(load(document))
        once = {"retries": 0, "tool_permissions": {"bash": "allow", "mcp": "deny"}}
        model.will(call("run_command", command="cat sayso.toml; env"), "Done.")
        tree.add_job("prints", command="env > environment; cat sayso.toml; exit 1", retries=0)
        tree.add_job("reads", prompt="Look.", **once)
        tree.add_job("other-provider", prompt="Go.", provider=ANY_NAME, model="m", approve_model=True, **once)
        tree.add_job("with-mcp", prompt="Go.", retries=0)
        ask = tree.open_ask(body=tomlkit.dumps(document))
        daemon = await sayso.serve(**copies)
        ends = {"prints": "failed", "reads": "verified", "other-provider": "failed", "with-mcp": "failed"}
        await until(lambda: all(tree.job(name).last_run_at for name in ends), "the runs to end", 200)
        assert {name: tree.run(name).status for name in ends} == ends
        await until(lambda: all(each.error for each in tree.ask(ask).deliveries), "each channel to fail")
        doctor = await sayso.run("doctor", "--timeout", "1")
        stopped = await daemon.signal(15)
    assert len(leaks(tattler.heard)) >= 6
    seen = {
        "the log": stopped.out + stopped.err,
        "doctor": doctor.out + doctor.err,
        "the model": json.dumps(model.requests),
        "a run's environment": Path("environment").read_text(),
        **everything_in(Path(".sayso")),
    }
    assert "[secret]" in seen["the model"] and "[secret]" in seen["the log"]
    assert {place: leaks(text) for place, text in seen.items() if leaks(text)} == {}
