"""One data folder with its daemon, and everything around it."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

import aiohttp

from tests.chaos import channels, work
from tests.chaos.api import Api
from tests.chaos.clock import SharedClock
from tests.chaos.cluster import WORKER_TIMEOUT, Cluster
from tests.chaos.daemon import Daemon
from tests.chaos.effects import Effects
from tests.chaos.people import People
from tests.chaos.policies import POLICIES
from tests.chaos.record import Record
from tests.fakes.server import bound
from tests.support.postgres import store_table
from tests.support.worktree import Worktree, agent_table


class World:
    def __init__(self, folder, random, pymap_client, sandbox="off", postgres=None):
        self.postgres = postgres
        self.folder, self.random, self._sandbox = folder, random, sandbox
        self.record = record = Record()
        self.clock = SharedClock(folder / "clock")
        self.effects = Effects(folder)
        self._configs = [folder / "sayso.toml", *([folder / "second.toml"] if postgres else [])]
        self.daemon = (
            Cluster(self._configs, self.clock, postgres, random, record.tally)
            if postgres
            else Daemon(self._configs[0], self.clock)
        )
        self.api = None
        self.errands = set()
        """What outsiders have yet to finish: submitting, answering, ending an outage."""
        see = People(random, record, self.effects, self.clock, self.spawn).see
        self._webhooks = channels.Webhooks(record, see)
        self._channels = [
            channels.Telegram(record, see),
            channels.Slack(record, see),
            channels.Email(record, see, pymap_client),
            self._webhooks,
        ]
        self._model = work.Model(record, self.effects)
        self.providers = [*self._channels, self._model]
        self._tasks = asyncio.TaskGroup()

    def spawn(self, errand):
        self.errands.add(task := self._tasks.create_task(errand))
        task.add_done_callback(self.errands.discard)

    def add_work(self):
        new = work.invent(self.random, f"work{len(self.record.works)}")
        self.record.works[new.name] = new
        self.spawn(work.submit(new, self.api, self.random, self.record))

    def open_work(self):
        ended = {each["data"].get("job") for each in self._webhooks.events} | self.record.announced
        ended.discard(None)
        return [each for each in self.record.works.values() if not {each.name, each.ask_id} & ended]

    def signs_of_progress(self):
        """Grows with each message, acknowledgement and line of a side effect."""
        record = self.record
        seen = sum(map(len, [*record.copies.values(), *record.outcomes.values(), record.announced]))
        return seen + sum(bool(each.acknowledged) for each in record.answers) + self.effects.lines()

    @asynccontextmanager
    async def running(self):
        async with AsyncExitStack() as stack:
            for provider in self.providers:
                await stack.enter_async_context(provider)
            addresses = ["{}:{}".format(*stack.enter_context(bound(0)).getsockname()) for _ in self._configs]
            session = await stack.enter_async_context(aiohttp.ClientSession())
            self.api = self._webhooks.api = Api(
                [f"http://{each}" for each in addresses], self._set_up(addresses), session, self.record
            )
            async with self._tasks:
                try:
                    yield
                finally:
                    for errand in self.errands:
                        errand.cancel()
                    await self.daemon.end()
                    (self.folder / "daemon.log").write_bytes(self.daemon.log)

    def _set_up(self, addresses):
        """Gives each person's token."""
        store = store_table(self.postgres.empty_database(), WORKER_TIMEOUT) if self.postgres else ""
        tree = Worktree(self.folder, store=store)
        tree.configure(
            '[scheduler]\nmax_backoff = "2s"',
            f'[sandbox]\nmode = "{self._sandbox}"',
            *(channel.config for channel in self._channels),
            *(policy.table(name) for name, policy in POLICIES.items()),
            agent_table(self._model),
            listen=addresses[0],
        )
        for path, address in zip(self._configs[1:], addresses[1:], strict=True):
            path.write_text(self._configs[0].read_text().replace(f'"{addresses[0]}"', f'"{address}"'))
        with tree.app:
            return {person: tree.token("admin", person) for person in ("ana", "ben")}
