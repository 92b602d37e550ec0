"""A stretch of network in front of a PostgreSQL server on loopback. It delays requests, and counts them."""

import asyncio
from contextlib import closing, suppress


class Relay:
    def __init__(self, server_port, delay=0.0):
        self._server_port, self._delay = server_port, delay
        self.round_trips = 0
        self.under_the_lock = 0
        """From the one that takes the writers' lock to the one that frees it, both included."""

    async def __aenter__(self):
        self._listener = await asyncio.start_server(self._relay, "127.0.0.1", 0)
        return self

    async def __aexit__(self, *exception):
        self._listener.close()

    def in_front_of(self, url):
        return url.replace(f":{self._server_port}/", f":{self._listener.sockets[0].getsockname()[1]}/")

    async def _relay(self, client, to_client):
        server, to_server = await asyncio.open_connection("127.0.0.1", self._server_port)
        with suppress(asyncio.CancelledError):  # The loop is ending.
            await asyncio.gather(self._requests(client, to_server), self._answers(server, to_client))

    async def _requests(self, client, to_server):
        has_lock = False
        with closing(to_server), suppress(ConnectionError):
            while data := await client.read(2**20):
                has_lock |= b"pg_advisory_xact_lock" in data
                self.round_trips += 1
                self.under_the_lock += has_lock
                has_lock &= not data.endswith((b"COMMIT\0", b"ROLLBACK\0"))
                await asyncio.sleep(self._delay)
                to_server.write(data)

    async def _answers(self, server, to_client):
        with closing(to_client), suppress(ConnectionError):
            while data := await server.read(2**20):
                to_client.write(data)
