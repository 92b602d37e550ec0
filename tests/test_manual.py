"""The manual's links lead somewhere, its commands exist, and the quickstart works as it is written."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from operator_api.cli.tree import cli
from tests.fakes.telegram import TOKEN
from tests.operator_api.setup.test_pairing import code_shown_by
from tests.support.worktree import ANA

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_each_link_leads_to_a_file_and_a_heading():
    links = [
        (page, page.parent / file if file else page, anchor)
        for page in PAGES
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    ]
    broken = [
        (page.name, target.name, anchor)
        for page, target, anchor in links
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []
    assert {target.resolve() for page, target, _ in links if page == PAGES[0]} >= set(PAGES[1:])


def commands(group, name=""):
    context = typer.Context(group)
    yield name.strip(), group
    for each in group.list_commands(context) if hasattr(group, "list_commands") else ():
        yield from commands(group.resolve_command(context, [each, "--help"])[1], f"{name} {each}")


def flags_of(command):
    return {
        flag
        for each in command.get_params(typer.Context(command))
        for flag in each.opts + each.secondary_opts
    }


def test_each_command_that_is_shown_exists_and_takes_its_flags():
    known = dict(commands(typer.main.get_command(cli)))
    shown = [
        line.split()
        for page in PAGES
        for line in re.findall(r"(?:^|[`(])sayso ([a-z].*?)(?=[`|)#]| -- |$)", page.read_text(), re.MULTILINE)
    ]
    assert len(shown) > 100
    for words in shown:
        name = " ".join(words[:2]) if " ".join(words[:2]) in known else words[0]
        takes_a_subcommand = hasattr(known[name], "list_commands") and name != "schedule"
        assert not (takes_a_subcommand and words[1:] and words[1].isalpha()), words
        assert set(re.findall(r"(?<![\w-])--[a-z-]+", " ".join(words))) <= flags_of(known[name]), words


@pytest.mark.thorough
@pytest.mark.one_machine
async def test_the_quickstart_ends_with_an_approved_run(sayso, telegram):
    section = PAGES[0].read_text().partition("## An approval on your phone")[2].partition("\n## ")[0]
    init, pair, add, serve = (
        shlex.split(line, comments=True) for line in re.findall(r"^sayso (.+)", section, re.MULTILINE)
    )
    await sayso.ok(
        *init, "--telegram-token", TOKEN, "--telegram-api-url", telegram.url, "--listen", "127.0.0.1:0"
    )
    pairing = await sayso.start(*pair)
    telegram.say(ANA, f"/start {await code_shown_by(pairing)}")
    assert (await pairing.result()).status == 0
    await sayso.ok(*add)
    daemon = await sayso.start(*serve)
    telegram.press(ANA, await telegram.message("echo hello", ANA), "Approve")
    await daemon.says(r"run\.verified")


def test_each_source_file_that_the_manual_names_exists():
    pages = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    named = set(re.findall(r"`((?:gateway|scheduler|connectors|operator_api|tests)/[\w./]*)`", pages))
    assert (len(named) > 30, [path for path in named if not (ROOT / path).exists()]) == (True, [])
