"""What the scripted servers for Claude Code and Codex have in common."""

import asyncio
import json
from dataclasses import dataclass

from aiohttp import web

from tests.fakes.model import API_KEY, HANG
from tests.fakes.server import LoopbackServer


@dataclass
class Use:
    tool: str
    arguments: dict


def use(tool, /, **arguments):
    return Use(tool, arguments)


class StreamingModel(LoopbackServer):
    path: str

    def __init__(self):
        super().__init__()
        self.requests = []
        self._script = []

    def will(self, *replies):
        """Each reply is a final text, a `use`, a list of those, an HTTP status, or HANG."""
        self._script += replies

    def heard(self, text, request=-1):
        return json.dumps(text)[1:-1] in json.dumps(self.requests[request])

    def fault_in(self, body):
        raise NotImplementedError

    def events(self, body, parts):
        raise NotImplementedError

    async def handle(self, request):
        if (request.method, request.path) != ("POST", self.path):
            return _error(404, "Not found")
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if API_KEY not in (bearer, request.headers.get("x-api-key")):
            return _error(401, "Invalid API key")
        body = await request.json()
        self.requests.append(body)
        if fault := self.fault_in(body) or (not self._script and "The script has no reply left"):
            return _error(400, fault)
        reply = self._script.pop(0)
        if reply is HANG:
            await asyncio.sleep(120)
        if isinstance(reply, int):
            return _error(reply, "Scripted failure")
        events = self.events(body, reply if isinstance(reply, list) else [reply])
        frames = (f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n" for name, data in events)
        return web.Response(text="".join(frames), content_type="text/event-stream")


def _error(status, message):
    error = {"type": "invalid_request_error", "message": message}
    return web.json_response({"type": "error", "error": error}, status=status)
