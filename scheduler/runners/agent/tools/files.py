"""Tools for files. A path outside the job's folder needs a yes, and Sayso's own files are out of reach."""

import asyncio
import difflib
import os
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic_ai import RunContext, ToolFailed

from gateway.config import Config
from gateway.config.agents import Category
from gateway.util.files import write_atomically
from gateway.util.text import clip
from scheduler.plans.protected_paths import is_ours, own_folders
from scheduler.replay.tool_approvals import ToolCall
from scheduler.runners.agent.calls import NotRun
from scheduler.runners.agent.tools.gate import Reason, audit, begin_side_effect, permit, recorded
from scheduler.runners.agent.turn import Turn
from scheduler.runners.context import Context
from scheduler.sandbox.layout import Layout

_LARGEST_FILE = 2 * 2**20
_LONGEST_EDITABLE = 100_000
_MOST_LINES = 500
_MOST_FILES_SEARCHED = 20_000
_NOT_SEARCHED = frozenset({".git", ".sayso", ".venv", "node_modules", "__pycache__"})


async def read_file(run: RunContext[Turn], path: str, first_line: int = 1) -> str:
    """Read a text file.

    Args:
        path: Relative to the job's folder.
        first_line: Where to start, to go on in a file that was cut short.
    """

    async def work(file: Path) -> str:
        await _permit(run, "read", "Read", file)
        return "".join(
            (await asyncio.to_thread(_text, file)).splitlines(keepends=True)[max(first_line, 1) - 1 :]
        )

    return await _at(run, path, work)


async def list_files(run: RunContext[Turn], path: str = ".") -> str:
    """List a folder. The names of folders end in a slash.

    Args:
        path: Relative to the job's folder.
    """

    async def work(folder: Path) -> str:
        await _permit(run, "list", "List", folder)
        return await asyncio.to_thread(lambda: _some(_listing(folder, run.deps.context.config)))

    return await _at(run, path, work)


async def search_files(run: RunContext[Turn], text: str, path: str = ".", name: str = "*") -> str:
    """Find the lines that contain a text, in any letter case, in a file or below a folder.

    Args:
        text: What to look for. It is not a pattern.
        path: Relative to the job's folder.
        name: Only files whose name matches this, such as "*.log".
    """

    async def work(place: Path) -> str:
        await _permit(run, "read", "Search", place)
        return await asyncio.to_thread(lambda: _some(_matches(place, text, name, run.deps.context)))

    return await _at(run, path, work)


async def write_file(run: RunContext[Turn], path: str, content: str, reason: Reason = None) -> str:
    """Create a text file, or replace all of it.

    Args:
        path: Relative to the job's folder.
        content: The whole new text.
    """
    return await _at(run, path, lambda file: _change(run, file, lambda before: content))


async def edit_file(run: RunContext[Turn], path: str, old: str, new: str, reason: Reason = None) -> str:
    """Replace one passage in a text file.

    Args:
        path: Relative to the job's folder.
        old: The passage, exactly. It must occur once.
        new: What takes its place.
    """

    def edited(before: str) -> str:
        # A model writes "\n" whatever the file has.
        ending = "\r\n" if "\r\n" in before and "\r" not in old + new else "\n"
        passage = old.replace("\n", ending)
        if not old or before.count(passage) != 1:
            raise ToolFailed(
                f"Not changed: the passage occurs {before.count(passage)} times, and must occur once."
            )
        return before.replace(passage, new.replace("\n", ending))

    return await _at(run, path, lambda file: _change(run, file, edited))


async def _at(run: RunContext[Turn], path: str, work: Callable[[Path], Awaitable[str]]) -> str:
    config = run.deps.context.config

    async def guarded() -> str:
        try:
            # Links are followed first, so that what is checked and shown is what is touched.
            place = Path(await asyncio.to_thread(os.path.realpath, run.deps.context.folder / path))
            if is_ours(place, config):
                await audit(run, "denied: Sayso's own config and data")
                raise NotRun("Sayso's config and data cannot be reached.")
            if not (await asyncio.to_thread(_layout, run.deps.context)).can_read(place):
                await audit(run, "denied: outside the sandbox")
                raise NotRun("The sandbox keeps that out of this tool's reach.")
            return await work(place)
        except (OSError, ValueError) as error:
            raise ToolFailed(f"{clip(path, 200)!r}: {getattr(error, 'strerror', None) or error}") from None

    return await recorded(run, guarded)


def _layout(context: Context) -> Layout:
    """These tools run in the daemon, so they keep to the sandbox's rules by themselves."""
    return context.sandbox.rules.layout() if context.sandbox else Layout()


async def _permit(
    run: RunContext[Turn],
    category: Category,
    verb: str,
    place: Path,
    diff: str = "",
    content: str | None = None,
) -> dict[str, Any]:
    context = run.deps.context
    outside = not place.is_relative_to(context.folder.resolve())
    home = "the job's folder" if context.lease.plan.definition.path else "the worktree"
    title = f"{verb} this, outside {home}?" if outside else f"{verb} this?"
    editable: dict[str, Any] | None = (
        None if content is None or len(content) > _LONGEST_EDITABLE else {"content": content}
    )
    call = ToolCall(run.tool_name or "", title, diff, str(place), editable, exceptional=outside)
    return await permit(run, category, call)


async def _change(run: RunContext[Turn], file: Path, edit: Callable[[str], str]) -> str:
    if not (await asyncio.to_thread(_layout, run.deps.context)).can_write(file):
        await audit(run, "denied: read-only in the sandbox")
        raise NotRun("The sandbox makes that read-only.")
    before = await asyncio.to_thread(lambda: _text(file) if file.exists() else "")
    after = edit(before)
    after.encode()  # Nobody is asked about what cannot be written.
    # The yes is bound to the diff, so a file that changes during the wait is asked about again.
    diff = await asyncio.to_thread(_diff, before, after)
    if (approved := (await _permit(run, "edit", "Change", file, diff, after)).get("content", after)) != after:
        diff = await asyncio.to_thread(_diff, before, approved)
    await begin_side_effect(run, f"Change {file}\n\n{diff}")
    await asyncio.to_thread(write_atomically, file, approved.encode())
    return f"Wrote {file.name}."


def _diff(before: str, after: str) -> str:
    lines = difflib.unified_diff(
        (before.split("\n") if before else []), after.split("\n"), "before", "after", lineterm=""
    )
    return "\n".join(line.replace("\r", "␍") for line in lines)


def _text(file: Path) -> str:
    if file.exists() and not file.is_file():
        raise ValueError("it is not a plain file")
    if file.stat().st_size > _LARGEST_FILE:
        raise ValueError("it is larger than 2 MiB")
    return file.read_bytes().decode()


def _listing(folder: Path, config: Config) -> Iterator[str]:
    for entry in sorted(folder.iterdir()):
        if not is_ours(entry, config):
            yield entry.name + "/" * entry.is_dir()


def _matches(place: Path, text: str, name: str, context: Context) -> Iterator[str]:
    config, layout = context.config, _layout(context)
    for file in islice(_files_below(place, config), _MOST_FILES_SEARCHED):
        if file.match(name) and layout.can_read(file) and not is_ours(file, config):
            with suppress(OSError, ValueError):
                shown = os.path.relpath(file, context.folder.resolve())
                for number, line in enumerate(_text(file).splitlines(), 1):
                    if text.casefold() in line.casefold():
                        yield f"{shown}:{number}: {clip(line, 300)}"


def _files_below(place: Path, config: Config) -> Iterator[Path]:
    """Links are not followed, since they may lead anywhere."""
    if not place.is_dir():
        yield place
    ours = {each.resolve() for each in own_folders(config)}
    for folder, folders, names in os.walk(place):
        folders[:] = sorted(
            each for each in folders if each not in _NOT_SEARCHED and Path(folder, each) not in ours
        )
        yield from (file for each in sorted(names) if not (file := Path(folder, each)).is_symlink())


def _some(lines: Iterator[str]) -> str:
    shown = list(islice(lines, _MOST_LINES + 1))
    if len(shown) > _MOST_LINES:
        shown[-1] = "[more left out]"
    return "\n".join(shown) or "Nothing."
