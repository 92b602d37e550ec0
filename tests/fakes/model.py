"""A scripted Chat Completions server that refuses a malformed history, as OpenAI does."""

import asyncio
import json

from aiohttp import web

from tests.fakes.server import LoopbackServer

API_KEY = "sk-fake-model-secret"
HANG = object()


def call(name, id=None, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"id": id or f"call_{name}", "type": "function", "function": function}


class FakeModel(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.requests = []
        self._script = []

    def will(self, *replies):
        """Each reply is a final text, a call, a list of calls, an HTTP status, or HANG."""
        self._script += replies

    def results(self):
        """The tool results in the latest request."""
        return [message["content"] for message in self.requests[-1]["messages"] if message["role"] == "tool"]

    def tools_offered(self):
        return [tool["function"]["name"] for tool in self.requests[-1].get("tools", [])]

    async def handle(self, request):
        if (request.method, request.path) != ("POST", "/v1/chat/completions"):
            return _error(404, "Unknown request URL")
        if request.headers.get("Authorization") != f"Bearer {API_KEY}":
            return _error(401, f"Incorrect API key provided: {request.headers.get('Authorization')}")
        body = await request.json()
        self.requests.append(body)
        if fault := _fault_in(body):
            return _error(400, fault)
        if not self._script:
            return _error(400, "The script has no reply left")
        reply = self._script.pop(0)
        if reply is HANG:
            await asyncio.sleep(60)
        if isinstance(reply, int):
            return _error(reply, "Scripted failure")
        if isinstance(reply, str):
            message, finish = {"content": reply}, "stop"
        else:
            message, finish = (
                {"content": None, "tool_calls": reply if isinstance(reply, list) else [reply]},
                "tool_calls",
            )
        return web.json_response(
            {
                "id": f"chatcmpl-{len(self.requests)}",
                "object": "chat.completion",
                "created": 1_800_000_000,
                "model": body["model"],
                "choices": [
                    {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}
                ],
                "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
            }
        )


def _fault_in(body):
    if not body.get("model") or not body.get("messages") or body.get("tools") == []:
        return "model, messages and any tools must not be empty"
    unanswered = []
    for message in body["messages"]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in unanswered:
                return "A message with role 'tool' must respond to a preceding message with 'tool_calls'"
            unanswered.remove(message["tool_call_id"])
        elif unanswered:
            break
        else:
            unanswered = [each["id"] for each in message.get("tool_calls") or []]
    return unanswered and f"These tool_call_ids did not have response messages: {unanswered}"


def _error(status, message):
    return web.json_response({"error": {"message": message, "type": "invalid_request_error"}}, status=status)
