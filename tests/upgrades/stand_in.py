"""Plays `claude` or `codex` just far enough to park a run, and to go on only in the session that it began."""

import json
import os
import sys
from pathlib import Path
from urllib.request import Request, urlopen

SESSION = "11111111-2222-3333-4444-555555555555"


def post(path, **body):
    headers = {"Authorization": f"Bearer {os.environ['SAYSO_TOKEN']}"}
    with urlopen(Request(os.environ["SAYSO_URL"] + path, json.dumps(body).encode(), headers)) as response:
        return json.load(response)


def emit(kind, **fields):
    print(json.dumps({"type": kind, **fields}), flush=True)


def claude(arguments):
    if "--tools=" in arguments:
        return emit("result", deferred_tool_use={"id": "toolu_1"})
    emit("assistant", session_id=SESSION, message={"id": "msg_1", "content": []})
    hook = f"/v1/runs/{os.environ['SAYSO_RUN_ID']}/hooks/claude-code"
    call = {"tool": "Bash", "arguments": {"command": "./publish"}, "call_id": "toolu_1"}
    if post(hook, event="PreToolUse", **call)["decision"] == "defer":
        return emit("result", stop_reason="tool_deferred")
    assert f"--resume={SESSION}" in arguments
    with Path("effects").open("a") as effects:
        effects.write("publish\n")
    post(hook, event="PostToolUse", **call)
    return emit("result", result="Published.")


def codex(arguments):
    if "exec" not in arguments:
        return print("[]")  # its MCP servers
    prompt = sys.stdin.read()
    emit("thread.started", thread_id=SESSION)
    if SESSION not in arguments:
        post("/v1/asks?reuse=true", kind="question", title="Which version?")
    emit(
        "item.completed", item={"type": "agent_message", "text": prompt if SESSION in arguments else "Asked."}
    )
    return emit("turn.completed")


if __name__ == "__main__":
    {"claude": claude, "codex": codex}[sys.argv[1]](sys.argv[2:])
