"""An endpoint that takes only correctly signed calls."""

from aiohttp import web
from standardwebhooks import Webhook

from tests.fakes.server import LoopbackServer
from tests.support.waiting import until

SECRET = "whsec_" + "c2F5c28tdGVzdC1zZWNyZXQtMzItYnl0ZXMtbG9uZyE="


class FakeEndpoint(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.attempts = []
        self.events = []
        self.responses = []
        """What to answer the next calls with, instead of taking them."""

    def table(self, name="ops", extra=""):
        return f'[webhooks.{name}]\nurl = "{self.url}/hook/"\nsecret = "{SECRET}"\n{extra}\n'

    async def event(self, kind):
        return await until(lambda: next((each for each in self.events if each["type"] == kind), None), kind)

    async def handle(self, request):
        body = await request.read()
        self.attempts.append((request.path, request.headers["webhook-id"], body))
        event = Webhook(SECRET).verify(body, dict(request.headers))
        if self.responses:
            return self.responses.pop(0)
        self.events.append(event)
        return web.Response(status=204)
