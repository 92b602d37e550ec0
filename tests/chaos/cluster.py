"""Two servers and two workers on PostgreSQL. To the storm they are one daemon that dies in parts."""

import asyncio

from tests.chaos.daemon import Daemon

WORKER_TIMEOUT = 4


class Cluster:
    disk_is_full = False

    def __init__(self, config_paths, clock, postgres, random, tally):
        """One config for each server, as they differ in their port."""
        self._postgres, self._random, self._tally = postgres, random, tally
        self._parts = [Daemon(path, clock, role) for role in ("server", "worker") for path in config_paths]

    @property
    def alive(self):
        return all(each.alive for each in self._parts)

    @property
    def listening(self):
        return all(each.listening for each in self._parts)

    @property
    def said(self):
        return b"".join(each.said for each in self._parts if not each.alive)

    @property
    def log(self):
        return b"".join(each.log for each in self._parts)

    @property
    def cpu_seconds(self):
        return sum(each.cpu_seconds for each in self._parts)

    async def start(self):
        for part in self._parts:
            if not part.alive:
                await part.start()

    async def kill(self, *, with_its_commands):
        victim = self._random.choice(self._parts)
        self._tally[f"kills of a {victim.role}"] += 1
        await victim.kill(with_its_commands=with_its_commands)

    async def end(self):
        for part in self._parts:
            await part.end()

    async def crash_database(self):
        await asyncio.to_thread(self._postgres.stop)
        await asyncio.sleep(self._random.uniform(0, 1))
        await asyncio.to_thread(self._postgres.start)
