"""One round: kills and other trouble while work goes on, then calm, in which all of it must end."""

import asyncio
import time
from hashlib import sha256

from tests.support.waiting import until

_WORK_AT_ONCE = 5
_MOST_PROGRESS_IN_A_LIFE = 10
_LONGEST_LIFE = 4
_JUMPS = (3600, 86400, 40 * 86400)
# In the calm the clock runs fast, to pass over the waits before retries. That stays short of any jump.
_HURRY, _MOST_HURRIED = 2, 1200


class Storm:
    def __init__(self, world, patience):
        self._world, self._patience = world, patience
        self._random, self._daemon = world.random, world.daemon
        self._record, self._tally = world.record, world.record.tally
        self._down = set()

    async def blow(self, kills):
        for _ in range(kills):
            await self._live()
            await self._kill()
            self._maybe_jump(0.05)
        self._maybe_jump(0.5)  # No later jump makes up for this one.
        await self._calm()
        await self._take_stock()
        for ask in self._record.asks.values():
            for file in ask["attachments"]:
                content = await self._world.api.download(f"/v1/asks/{ask['id']}/attachments/{file['name']}")
                self._record.attachments[ask["id"]] = sha256(content).hexdigest()

    async def _live(self):
        """Lasts for a random amount of progress and not of time, so a slow machine tests the same."""
        random, daemon = self._random, self._daemon
        await daemon.start()
        if random.random() < 0.08:
            await asyncio.sleep(random.uniform(0, 0.3))
            return
        await until(lambda: daemon.listening or not daemon.alive, "the daemon to listen", 120)
        for _ in range(_WORK_AT_ONCE - len(self._world.open_work())):
            self._world.add_work()
        if any(each.kind == "gated step" for each in self._world.open_work()) and random.random() < 0.15:
            await self._until_a_gated_step_runs()
        else:
            await self._progress(random.randint(1, _MOST_PROGRESS_IN_A_LIFE))
        await self._make_trouble()
        await asyncio.sleep(random.expovariate(30))

    async def _progress(self, signs):
        goal, deadline = self._world.signs_of_progress() + signs, time.monotonic() + _LONGEST_LIFE
        while self._world.signs_of_progress() < goal and time.monotonic() < deadline:
            await asyncio.sleep(0.01)

    async def _until_a_gated_step_runs(self):
        """It comes so late in its run that a kill would hardly ever land there by chance."""
        world, deadline = self._world, time.monotonic() + 2 * _LONGEST_LIFE
        while time.monotonic() < deadline:
            gated = [world.effects.of(each.name) for each in world.open_work() if each.kind == "gated step"]
            if not gated or any(words[:2] == ["begin", "apply"] for lines in gated for words in lines[-1:]):
                return
            await asyncio.sleep(0.01)

    async def _make_trouble(self):
        random, provider = self._random, self._random.choice(self._world.providers)
        if random.random() < 0.2:
            self._tally["refusals to slow down"] += 1
            provider.throttle(random)
        elif random.random() < 0.1 and provider not in self._down:
            self._down.add(provider)
            self._world.spawn(self._outage(provider))
        if self._maybe_jump(0.05):
            await self._progress(2)
        if random.random() < 0.06:
            await (self._crash_database() if self._world.postgres else self._fill_disk())

    async def _fill_disk(self):
        self._tally["full disks"] += 1
        self._daemon.fill_disk()
        await asyncio.sleep(self._random.uniform(0.3, 1.5))
        if self._random.random() < 0.6:
            self._daemon.free_disk()
            await self._progress(3)

    async def _crash_database(self):
        self._tally["crashes of PostgreSQL"] += 1
        await self._daemon.crash_database()
        await self._progress(3)

    async def _outage(self, provider):
        self._tally["outages"] += 1
        await provider.stop()
        await asyncio.sleep(self._random.uniform(0.2, 3))
        await provider.start()
        self._down.remove(provider)

    def _maybe_jump(self, chance):
        if self._random.random() >= chance:
            return False
        way, sign = self._random.choice([("forward", 1), ("back", -1)])
        self._tally[f"clock jumps {way}"] += 1
        self._world.clock.jump(sign * self._random.choice(_JUMPS))
        return True

    async def _kill(self):
        daemon, world = self._daemon, self._world
        if not daemon.alive:
            self._record.complaints.append(f"it exited by itself: {daemon.said[-500:].decode()}")
            return
        with_its_commands, work = self._random.random() < 0.3, world.open_work()
        unacknowledged = (each for each in self._record.answers if each.acknowledged is None)
        circumstances = {
            "kills": True,
            "kills of its commands too": with_its_commands,
            "kills during start-up": not daemon.listening,
            "kills on a full disk": daemon.disk_is_full,
            "kills with work open": bool(work),
            "kills with a step begun and not ended": any(world.effects.under_way(each.name) for each in work),
            "kills with an answer unacknowledged": any(each.channel != "email" for each in unacknowledged),
        }
        await daemon.kill(with_its_commands=with_its_commands)
        self._tally.update(name for name, holds in circumstances.items() if holds)

    async def _calm(self):
        """Ends when all is done, or when nothing has happened for `patience` seconds."""
        world, hurried = self._world, 0
        await self._daemon.start()
        logged, last_sign_of_life = 0, time.monotonic()
        while time.monotonic() - last_sign_of_life < self._patience:
            if not world.errands and not world.open_work() and await self._all_is_announced():
                return
            await asyncio.sleep(0.1)
            if hurried < _MOST_HURRIED:
                world.clock.jump(_HURRY)
                hurried += _HURRY
                if len(self._daemon.log) > logged:
                    logged, last_sign_of_life = len(self._daemon.log), time.monotonic()

    async def _all_is_announced(self):
        await self._take_stock()
        return set(self._record.asks) <= self._record.announced

    async def _take_stock(self):
        record, world = self._record, self._world
        async with asyncio.timeout(120):
            record.runs = await world.api.everything("/v1/runs")
            record.asks = {ask["id"]: ask for ask in await world.api.everything("/v1/asks")}
        record.effects = {name: world.effects.of(name) for name in record.works}
