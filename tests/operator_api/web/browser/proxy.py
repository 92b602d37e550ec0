"""A bad connection between a browser and Sayso, on command.

    async with Proxy(tree.url) as proxy:
        await page.goto(proxy.url + "/inbox")  # Cookies ignore ports, so a session holds here too.
        proxy.hold("reply")
        ...
        proxy.mend()

A form's "request" and its "reply" can be held or dropped, and so can a live "stream". Pages always pass.
"""

import asyncio
import re
from contextlib import suppress

from yarl import URL


class Proxy:
    def __init__(self, target):
        self.target = URL(target)
        self.forms_received = 0
        self.forms_answered = 0
        """By Sayso, whether or not the reply got through."""
        self._held, self._dropped, self._connections = {}, set(), set()

    def hold(self, part):
        """It hangs, with its connection open, until `mend` lets it go on."""
        self._held.setdefault(part, asyncio.Event())

    def drop(self, part):
        """Its connection is closed. This lasts until `mend`, since a browser may try again by itself."""
        self._dropped.add(part)

    def mend(self, *, release=True):
        """Without `release`, what hangs now hangs for ever, and only new connections work."""
        for released in self._held.values() if release else ():
            released.set()
        self._held, self._dropped = {}, set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for connection in self._connections:
            connection.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    def _accept(self, reader, writer):
        connection = asyncio.create_task(self._serve(reader, writer))
        connection.add_done_callback(lambda _: writer.close())
        self._connections.add(connection)

    async def _serve(self, browser, to_browser):
        with suppress(OSError, asyncio.IncompleteReadError):
            head = await browser.readuntil(b"\r\n\r\n")
            length = re.search(rb"(?im)^content-length: (\d+)", head)
            body = await browser.readexactly(int(length[1]) if length else 0)
            # One request to a connection, so that its end is the end of the reply.
            head = re.sub(rb"(?im)^connection: .*\n", b"", head)[:-2] + b"Connection: close\r\n\r\n"
            if head.startswith(b"POST"):
                self.forms_received += 1
                await self._pass("request")
            await self._forward(head, body, to_browser)

    async def _forward(self, head, body, to_browser):
        sayso, to_sayso = await asyncio.open_connection(self.target.host, self.target.port)
        try:
            to_sayso.write(head + body)
            if head.startswith(b"POST"):
                reply = await sayso.read()
                self.forms_answered += 1
                await self._pass("reply")
                to_browser.write(reply)
            while chunk := await sayso.read(2**16):
                if b"text/event-stream" in head:
                    await self._pass("stream")
                to_browser.write(chunk)
                await to_browser.drain()
        finally:
            to_sayso.close()

    async def _pass(self, part):
        if part in self._dropped:
            raise ConnectionResetError
        if part in self._held:
            await self._held[part].wait()
