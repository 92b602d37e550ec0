import re

import pytest

from gateway.store import events
from operator_api.web import listings
from operator_api.web.serving import ROUTES
from tests.operator_api.web.visitor import sign_in_path


async def test_nothing_is_shown_or_done_without_a_session(tree, visitor):
    stranger = await visitor()
    private = [route for route in ROUTES if not route.public]
    assert {route.method for route in private} == {"GET", "POST"}
    for route in private:
        await stranger.request(route.method, re.sub(r"{\w+}", "x", route.path), expect=401)
    async with stranger.stream("/inbox") as stream:
        assert stream.status == 401


@pytest.mark.thorough
async def test_every_action_needs_the_token_of_its_own_session(tree, visitor):
    ana, ben = await visitor("ana"), await visitor("ben")
    bens = (await ben.open()).form_with("Sign out").fields
    for route in (route for route in ROUTES if route.method == "POST" and not route.public):
        for data in (None, bens, {"token": "é"}):
            await ana.request("POST", re.sub(r"{\w+}", "x", route.path), data=data, expect=403)


async def test_a_form_from_another_site_is_refused_even_with_the_token(tree, visitor):
    ask, ana = tree.open_ask(), await visitor("ana")
    page, offer = await ana.open(), await ana.open(sign_in_path(tree))
    for headers in ({"Origin": "http://other.test"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
        await ana.press(page, "Approve", headers=headers, expect=403)
        await ana.press(offer, "Sign in as ana", headers=headers, expect=403)
    assert tree.ask(ask).status == "pending"
    await ana.press(page, "Approve", headers={"Origin": tree.url})


@pytest.mark.thorough
async def test_get_and_head_change_nothing(tree, visitor):
    ask, ana = tree.open_ask(), await visitor("ana")
    form = (await ana.open()).form_with("Approve")
    before = tree.read(events.latest_id)
    for method in ("GET", "HEAD"):
        await ana.request(method, form.action, params=form.fields | form.buttons["Approve"])
        await ana.request(method, "/inbox/sign-out", params=form.fields, expect=404)
    assert (tree.ask(ask).status, tree.read(events.latest_id)) == ("pending", before)


async def test_only_our_own_host_names_are_answered(tree, visitor):
    tree.configure(server='public_url = "https://Sayso.test"')
    anyone = await visitor()
    for host in ("sayso.test", "SAYSO.test:443", "localhost:1", "[::1]:1"):
        await anyone.open(headers={"Host": host}, expect=401)
    for host in ("other.test", "sayso.test.other.test", "127.0.0.1.other.test", "[", "a:b"):
        assert "public_url" in (await anyone.open(headers={"Host": host}, expect=403)).text


async def test_pages_and_errors_carry_the_protective_headers(tree, visitor):
    tree.open_ask()
    ana = await visitor("ana")
    for page in (
        await ana.open("/"),
        await ana.open("/inbox/x", expect=404),
        await ana.open("/a/x", expect=404),
    ):
        policy = page.headers["Content-Security-Policy"]
        assert (
            "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        )
        wanted = {"Cache-Control": "no-store", "Referrer-Policy": "same-origin", "X-Frame-Options": "DENY"}
        assert {name: page.headers[name] for name in wanted} == wanted
        assert page.headers["Content-Type"] == "text/html; charset=utf-8"


async def test_other_peoples_text_stays_text_and_hides_nothing(tree, visitor):
    text = '"><img src=x>\u202e'
    ask = tree.open_ask(text, "question", body=text, options=[text])
    tree.add_job(command=text, approval="manual")
    ana = await visitor("ana")
    for path in ("/inbox", f"/inbox/asks/{ask.id}", "/inbox/jobs/job"):
        page = await ana.open(path)
        assert '"><img src=x>⟨U+202E⟩' in page.text
        assert "<img src=x" not in page.source and "\u202e" not in page.source


@pytest.mark.parametrize("arrives_at", ["/tools/sayso", ""], ids=["prefix kept", "prefix stripped"])
async def test_it_works_under_a_path_prefix(tree, visitor, arrives_at):
    tree.configure(server='public_url = "https://sayso.test/tools/sayso"')
    tree.open_ask()
    ana = await visitor()

    async def through_proxy(method, path, expect=200, **options):
        assert path.startswith("/tools/sayso")
        path = path.replace("/tools/sayso", arrives_at) or "/"
        return await ana.request(method, path, expect, allow_redirects=False, **options)

    assert (await through_proxy("GET", "/tools/sayso", 303)).headers["Location"] == "/tools/sayso/inbox"
    entered = await through_proxy("POST", sign_in_path(tree), 303, headers={"Origin": "https://sayso.test"})
    cookie, *attributes = entered.headers["Set-Cookie"].split("; ")
    assert {"Secure", "Path=/tools/sayso/inbox"} <= set(attributes)
    page = await through_proxy("GET", entered.headers["Location"], headers={"Cookie": cookie})
    for address in set(page.addresses) - {"#content", "/tools/sayso/inbox/sign-out"}:
        await through_proxy("GET", address, headers={"Cookie": cookie})


async def test_bad_requests_get_a_page_that_says_why(visitor):
    ana = await visitor("ana")
    for path in ("asks/%00", "asks/%ff", "jobs/nope", "runs/nope", "static/1/..%2Ftables.py"):
        assert "Not found" in (await ana.open(f"/inbox/{path}", expect=404)).text
    for path in ("?cursor=x", "?since=0001-01-01T00:00%2B10:00", f"/channels?test={2**70}"):
        await ana.open(f"/inbox{path}", expect=422)
    await ana.open("/inbox?utm_source=mail")
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert "UTF-8" in (await ana.request("POST", "/inbox/sign-out", 400, data=b"a=\xff", headers=form)).text
    assert "HTTP API" in (await ana.request("POST", "/inbox/sign-out", 400, json={})).text


async def test_an_error_sets_commands_as_code_and_the_rest_as_text(visitor):
    page = await (await visitor()).open(headers={"Host": "a&b.test"}, expect=403)
    assert "<code>public_url</code>" in page.source and "a&amp;b.test" in page.source


async def test_an_internal_error_shows_no_traceback(visitor, monkeypatch, caplog):
    ana = await visitor("ana")
    monkeypatch.setattr(listings, "count_awaiting", lambda *_: 1 / 0)
    page = await ana.open(expect=500)
    assert "log has the details" in page.text and "ZeroDivision" not in page.source
    assert "ZeroDivisionError" in caplog.text
