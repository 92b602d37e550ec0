"""A client that tries until it has an answer."""

import asyncio
from contextlib import suppress
from itertools import cycle

import aiohttp


class Api:
    def __init__(self, urls, tokens, session, record):
        self._urls, self._tokens, self._session, self._record = cycle(urls), tokens, session, record

    async def call(self, method, path, body=None, person="ana", **headers):
        headers["Authorization"] = f"Bearer {self._tokens[person]}"
        while True:
            url = next(self._urls) + path
            with suppress(aiohttp.ClientError):
                async with self._session.request(method, url, json=body, headers=headers) as got:
                    if got.status == 500:
                        self._record.complaints.append(f"{method} {path} gave 500")
                    elif got.status not in (429, 503):
                        return got.status, await got.json()
            await asyncio.sleep(0.1)

    async def download(self, path):
        headers = {"Authorization": f"Bearer {self._tokens['ana']}"}
        async with self._session.get(next(self._urls) + path, headers=headers) as got:
            return await got.read()

    async def everything(self, path):
        items, cursor = [], ""
        while cursor is not None:
            _, page = await self.call("GET", path + (cursor and f"?cursor={cursor}"))
            items, cursor = items + page["items"], page["next"]
        return items
