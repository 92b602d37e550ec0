"""Slack's Web API, Socket Mode and HTTP calls, refusing what Slack refuses; and people who use them."""

import asyncio
import hashlib
import hmac
import json
import time
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import count
from urllib.parse import urlencode

import aiohttp
from aiohttp import web

from tests.fakes import slack_blocks
from tests.fakes.server import LoopbackServer
from tests.support.waiting import until

BOT_TOKEN, APP_TOKEN, SIGNING_SECRET = "xoxb-fake-bot-secret", "xapp-fake-app-secret", "fake-signing-secret"
ANA, BEN, STRANGER, OPS = "U01ANA", "U02BEN", "U66EVE", "C01OPS"


class Refused(Exception):
    def __init__(self, error, status=200, **headers):
        self._error, self._status, self._headers = error, status, headers

    @property
    def response(self):
        body = {"ok": False, "error": self._error}
        return web.json_response(body, status=self._status, headers=self._headers)


def rate_limit(seconds):
    return Refused("ratelimited", 429, **{"Retry-After": str(seconds)})


def direct(user):
    return f"D{user[1:]}"


def signed(body, secret=SIGNING_SECRET, age=0):
    timestamp = str(int(time.time()) - age)
    digest = hmac.new(secret.encode(), f"v0:{timestamp}:{body}".encode(), hashlib.sha256).hexdigest()
    return {"X-Slack-Request-Timestamp": timestamp, "X-Slack-Signature": f"v0={digest}"}


@dataclass
class Message:
    channel: str
    ts: str
    thread: str | None = None
    only_for: str | None = None
    sections: list = field(default_factory=list)
    buttons: dict = field(default_factory=dict)
    sent: dict = field(default_factory=dict)

    @property
    def text(self):
        return "\n".join(self.sections)

    @property
    def monospace(self):
        return slack_blocks.monospace(self.sent["blocks"])

    def show(self, arguments):
        if len(arguments.get("text", "")) > 4000:
            raise Refused("msg_too_long")
        if not arguments.get("text") or "blocks" not in arguments:
            raise Refused("no_text")
        if slack_blocks.too_long_as_a_whole(arguments["blocks"]):
            raise Refused("msg_blocks_too_long")
        self.sections, self.buttons = slack_blocks.read(arguments["blocks"])
        self.sent = arguments
        return self


@dataclass
class File:
    name: str
    length: int
    content: bytes | None = None
    completed: bool = False
    channel: str | None = None
    thread: str | None = None


class FakeSlack(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.conversations = {OPS, *map(direct, (ANA, BEN, STRANGER))}
        self.scopes = ["chat:write", "files:write", "commands", "im:history"]
        self.scopes += ["channels:history", "channels:read", "groups:history", "groups:read"]
        self.messages = []
        self.modals = []
        self.files = {}
        self.faults = defaultdict(list)
        self.request_url = None
        """Set for HTTP mode."""
        self.sockets = []
        self.last_delivery = None
        self._numbers = count(1)
        self._tickets, self._triggers, self._acks = set(), set(), {}

    def table(self, http=False, bot_token=BOT_TOKEN, app_token=APP_TOKEN):
        receiving = f'signing_secret = "{SIGNING_SECRET}"' if http else f'app_token = "{app_token}"'
        return f'[slack]\nbot_token = "{bot_token}"\n{receiving}\napi_url = "{self.url}/api/"\n'

    # What people do. Each returns once Sayso has acked.

    async def message(self, containing, to=None):
        places = (None,) if to is None else (to, direct(to))
        return await until(
            lambda: next(
                (m for m in self.messages if containing in m.text and (to is None or m.channel in places)),
                None,
            ),
            f"a message with {containing!r}",
        )

    async def press(self, user, message, label):
        button = message.buttons[label] if isinstance(label, str) else label
        self._triggers.add(trigger := f"trigger.{next(self._numbers)}")
        place = {"channel": {"id": message.channel}, "message": {"ts": message.ts}, "trigger_id": trigger}
        action = button | {"block_id": "b", "action_ts": self._timestamp()}
        await self.deliver(
            "interactive", {"type": "block_actions", "user": {"id": user}, "actions": [action], **place}
        )
        self._triggers.discard(trigger)

    async def submit(self, user, text):
        """Fills in the latest modal, which has one input. Gives the error that it then shows."""
        ((label, _),) = slack_blocks.inputs(self.modals[-1])
        return (await self.fill_in(user, {label: text})).get(label)

    async def fill_in(self, user, entered=None, tick=()):
        """Submits the latest modal with these texts or choices, by label. Gives its errors, by label."""
        view, entered = self.modals[-1], entered or {}
        inputs = slack_blocks.inputs(view)
        assert set(entered) <= {label for label, _ in inputs}
        values = {
            block["block_id"]: slack_blocks.state_of(block, entered.get(label), tick)
            for label, block in inputs
        }
        payload = {"type": "view_submission", "user": {"id": user}, "trigger_id": self._timestamp()}
        ack = await self.deliver("interactive", payload | {"view": view | {"state": {"values": values}}})
        if ack.get("response_action") == "update":
            slack_blocks.read_modal(ack["view"])
            self.modals.append(ack["view"])
        labels = {block["block_id"]: label for label, block in inputs}
        return {labels[block]: error for block, error in ack.get("errors", {}).items()}

    async def command(self, user, text, channel=None, name="/sayso"):
        """Gives the reply."""
        assert "commands" in self.scopes, "Slack knows no such command"
        place = {"user_id": user, "channel_id": channel or direct(user), "trigger_id": self._timestamp()}
        ack = await self.deliver("slash_commands", {"command": name, "text": text, **place})
        only_for = None if ack.get("response_type") == "in_channel" else user
        self.messages.append(Message(place["channel_id"], self._timestamp(), None, only_for).show(ack))
        return self.messages[-1]

    async def say(self, user, text, thread=None, **extra):
        """Threads do not nest: a reply to a message in a thread names only the thread's first message."""
        place = (
            {"channel": thread.channel, "thread_ts": thread.thread or thread.ts, "parent_user_id": "U00BOT"}
            if thread
            else {"channel": direct(user)}
        )
        await self.event(
            {"type": "message", "user": user, "text": text, "ts": self._timestamp(), **place, **extra}
        )

    async def event(self, event):
        await self.deliver(
            "events_api",
            {
                "authorizations": [{"user_id": "U00BOT"}],
                "type": "event_callback",
                "event_id": f"Ev{next(self._numbers)}",
                "event": event,
            },
        )

    async def deliver(self, kind, payload, retry=0, socket=None):
        team = {"team": {"id": "T1"}} if kind == "interactive" else {"team_id": "T1"}
        payload = {**team, "api_app_id": "A1", **payload}
        self.last_delivery = kind, payload
        if self.request_url:
            return await self._post_to_app(kind, payload, retry)
        socket = socket or (await until(lambda: self.sockets, "a socket"))[-1]
        envelope = {"envelope_id": f"env-{next(self._numbers)}", "type": kind, "retry_attempt": retry}
        self._acks[envelope["envelope_id"]] = ack = asyncio.get_running_loop().create_future()
        await socket.send_json(
            envelope | {"payload": payload, "accepts_response_payload": kind != "events_api"}
        )
        return await asyncio.wait_for(ack, 20)

    async def _post_to_app(self, kind, payload, retry):
        is_event = kind == "events_api"
        form = payload if kind == "slash_commands" else {"payload": json.dumps(payload)}
        body = json.dumps(payload) if is_event else urlencode(form)
        headers = {"Content-Type": "application/json" if is_event else "application/x-www-form-urlencoded"}
        headers |= signed(body) | ({"x-slack-retry-num": str(retry)} if retry else {})
        async with aiohttp.request("POST", self.request_url, data=body, headers=headers) as response:
            assert response.status == 200, response.status
            return json.loads(await response.text() or "{}")

    # Slack's side

    async def handle(self, request):
        if request.path == "/socket":
            return await self._socket(request)
        if request.path.startswith("/upload/"):
            return await self._upload(request)
        method = request.path.removeprefix("/api/")
        body = (
            await request.json() if request.content_type == "application/json" and request.body_exists else {}
        )
        token = APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN
        try:
            if request.headers.get("Authorization") != f"Bearer {token}":
                raise Refused("invalid_auth")
            if self.faults[method] and (fault := self.faults[method].pop(0)):
                raise fault
            if method.startswith("files.") and "files:write" not in self.scopes:
                raise Refused("missing_scope")
            if not (act := getattr(self, "_" + method.replace(".", "_"), None)):
                raise Refused("unknown_method")
            return web.json_response(
                {"ok": True, **act({**request.query, **body})},
                headers={"x-oauth-scopes": ",".join(self.scopes)},
            )
        except slack_blocks.InvalidBlocks:
            return Refused("invalid_blocks").response
        except Refused as refusal:
            return refusal.response

    async def _socket(self, request):
        if request.query.get("ticket") not in self._tickets:
            raise web.HTTPUnauthorized
        self._tickets.remove(request.query["ticket"])
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"type": "hello"})
        self.sockets.append(socket)
        try:
            async for frame in socket:
                ack = frame.json()
                if not (awaited := self._acks.pop(ack["envelope_id"])).cancelled():  # It may come late.
                    awaited.set_result(ack.get("payload", {}))
        finally:
            self.sockets.remove(socket)
        return socket

    async def _upload(self, request):
        content = await request.read()
        if self.faults["upload"]:
            return self.faults["upload"].pop(0).response
        file = self.files.get(request.path.removeprefix("/upload/"))
        if request.method != "POST" or file is None or len(content) != file.length:
            raise web.HTTPBadRequest
        file.content = content
        return web.Response(text=f"OK - {file.length}")

    def _files_getUploadURLExternal(self, arguments):
        if not arguments.get("filename") or int(arguments.get("length", 0)) < 1:
            raise Refused("invalid_arguments")
        file_id = f"F{next(self._numbers)}"
        self.files[file_id] = File(arguments["filename"], int(arguments["length"]))
        return {"file_id": file_id, "upload_url": f"{self.url}/upload/{file_id}"}

    def _files_completeUploadExternal(self, arguments):
        channel, thread = arguments.get("channel_id"), arguments.get("thread_ts")
        if channel and channel[0] not in "CGDZ":  # Unlike chat.postMessage, it takes no member id.
            raise Refused("invalid_arguments")
        if channel and channel not in self.conversations:
            raise Refused("channel_not_found")
        given = json.loads(arguments["files"])
        for each in given:
            file = self.files.get(each["id"])
            if file is None or file.content is None or file.completed:
                raise Refused("file_not_found")
            file.completed, file.channel, file.thread = True, channel, thread
        return {"files": given}

    def _auth_test(self, arguments):
        return {"team_id": "T1", "user_id": "U00BOT", "bot_id": "B1"}

    def _apps_connections_open(self, arguments):
        self._tickets.add(ticket := f"ticket-{next(self._numbers)}")
        return {"url": f"ws://127.0.0.1:{self.port}/socket?ticket={ticket}"}

    def _chat_postMessage(self, arguments, only_for=None):
        channel = arguments["channel"]
        channel = direct(channel) if channel.startswith("U") else channel
        if channel not in self.conversations:
            raise Refused("channel_not_found")
        self.messages.append(
            Message(channel, self._timestamp(), arguments.get("thread_ts"), only_for).show(arguments)
        )
        return {"channel": channel, "ts": self.messages[-1].ts}

    def _chat_postEphemeral(self, arguments):
        return self._chat_postMessage(arguments, only_for=arguments["user"])

    def _chat_update(self, arguments):
        if arguments["channel"] not in self.conversations:
            raise Refused("channel_not_found")
        for message in self.messages:
            if (message.channel, message.ts) == (arguments["channel"], arguments["ts"]):
                return {"ts": message.show(arguments).ts}
        raise Refused("message_not_found")

    def _conversations_replies(self, arguments):
        found = [
            each.sent
            for each in self.messages
            if (each.channel, each.ts) == (arguments["channel"], arguments["ts"])
        ]
        if not found:
            raise Refused("thread_not_found")
        return {"messages": found}

    def _views_open(self, arguments):
        if arguments["trigger_id"] not in self._triggers:
            raise Refused("expired_trigger_id")
        self._triggers.remove(arguments["trigger_id"])
        slack_blocks.read_modal(arguments["view"])
        self.modals.append(arguments["view"] | {"id": f"V{next(self._numbers)}"})
        return {"view": self.modals[-1]}

    def _timestamp(self):
        return f"1800000000.{next(self._numbers):06}"
