"""A replio job's permissions as ours. Wherever there is doubt, the stricter reading wins."""

from collections.abc import Sequence
from typing import Any

from gateway.config.agents import Permissions
from scheduler.profiles import DEFAULT_PERMISSIONS, TOOL_CATEGORIES, stricter
from scheduler.replio.source import Role, Settings

_TOOLS = {
    "ask": "ask",
    "run_command": "run_command bash exec",
    "read_file": "file_read read_file read view",
    "list_files": "list_dir ls glob find",
    "search_files": "grep",
    "write_file": "file_write write_file write",
    "edit_file": "file_edit edit",
    "fetch_url": "web_fetch open fetch_page",
    "delegate": "delegate",
}
_OURS = {theirs: ours for ours, names in _TOOLS.items() for theirs in names.split()}
_ACTIONS = ("allow", "ask", "deny")

# What replio's own roles and modes take away. Its folder does not define them.
BUILT_IN_ROLES = {
    "researcher": Role(tool_permission={"bash": "deny", "edit": "deny"}),
    "leader": Role(tool_permission={"bash": "deny", "web": "deny"}),
}
NO_TOOLS = Role(tool_permission=dict.fromkeys(DEFAULT_PERMISSIONS.keys() - {"ask"}, "deny"))


def carried(
    job: Role, layers: Sequence[Role], settings: Settings, notes: list[str]
) -> tuple[Permissions, list[str]]:
    """Every category is pinned, so that Sayso's own config cannot widen it later."""
    everything = [job, *layers, settings]
    permissions = DEFAULT_PERMISSIONS
    for layer in reversed(everything):
        permissions = permissions | _known(layer.tool_permission)
    for layer in layers:
        permissions = stricter(permissions, _known(layer.tool_permission))
    # replio's fetch is a "read" and its search a "list"; and a list of commands narrows "bash".
    permissions = stricter(permissions, {"web": permissions["read"]})
    if any(layer.tool_permission.get("bash_allow") for layer in everything):
        permissions = stricter(permissions, {"bash": "ask"})
    if not settings.tool_calling:
        permissions = dict.fromkeys(permissions, "deny")
    granted = {str(category): action for category, action in permissions.items()}
    for category, action in job.tool_permission.items():
        if granted.get(category) != action:
            notes.append(f"the permission {category}={action} became {granted.get(category, 'nothing')}")
    denied = _denied([name for layer in everything for name in layer.tools_deny], settings.tools_allow, notes)
    if permissions["list"] != "allow":
        denied.add("search_files")
    if settings.tools_allow or any(
        name.lower() not in _OURS for layer in everything for name in layer.tools_deny
    ):
        permissions = stricter(permissions, {"mcp": "deny"})  # The names may be a server's tools.
    return permissions, sorted(denied)


def _known(written: dict[str, Any]) -> Permissions:
    cleaned = {category.strip().lower(): str(action).strip().lower() for category, action in written.items()}
    known: Any = {
        name: cleaned[name] if cleaned[name] in _ACTIONS else "deny"
        for name in DEFAULT_PERMISSIONS
        if name in cleaned
    }
    return dict(known)


def _denied(names: list[str], only: list[str], notes: list[str]) -> set[str]:
    for name in names:
        if name.lower() not in _OURS:
            notes.append(f"Sayso has no tool {name!r} to deny; MCP tools are denied in its place")
    denied = {_OURS[name.lower()] for name in names if name.lower() in _OURS}
    return denied | (TOOL_CATEGORIES.keys() - {_OURS.get(name.lower()) for name in only} if only else set())
