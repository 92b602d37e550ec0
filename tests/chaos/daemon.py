"""The daemon under test, as a process: starting it, killing it and filling its disk."""

import asyncio
import multiprocessing
import os
import resource
from contextlib import suppress
from functools import partial

import psutil

from tests.support.waiting import until

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tests.chaos.preloaded", __name__])

# Less than one page of the database with its header, and more than any side-effect file.
_ROOM_ON_A_FULL_DISK = 4096


def _serve(*arguments):
    from tests.chaos.preloaded import serve

    serve(*arguments)


class Daemon:
    def __init__(self, config_path, clock, role="server"):
        self.role = role
        self._arguments = config_path, clock.path, role
        self._process = None
        self._life_began = 0
        self.log = bytearray()
        self.cpu_seconds = 0
        self.disk_is_full = False

    @property
    def alive(self):
        return bool(self._process and self._process.is_alive())

    @property
    def said(self):
        """The log since the last start."""
        return self.log[self._life_began :]

    @property
    def listening(self):
        return b", with data in " in self.said

    async def start(self):
        ours, theirs = _FORKS.Pipe(duplex=False)  # A full disk would refuse a log file too.
        self._life_began = len(self.log)
        self._process = _FORKS.Process(target=_serve, args=(*self._arguments, theirs), daemon=True)
        await asyncio.to_thread(self._process.start)
        theirs.close()
        asyncio.get_running_loop().add_reader(ours, partial(self._read_log, ours))

    async def kill(self, *, with_its_commands):
        """Without them, they live on as orphans."""
        if not self.alive:
            return
        commands = psutil.Process(self._process.pid).children(recursive=True) if with_its_commands else []
        self.cpu_seconds += sum(psutil.Process(self._process.pid).cpu_times()[:4])
        self._process.kill()
        for command in commands:
            with suppress(psutil.NoSuchProcess):
                command.kill()
        await until(lambda: not self.alive, "the daemon to die")
        self.disk_is_full = False

    async def end(self):
        await self.kill(with_its_commands=True)

    def fill_disk(self):
        self._limit_files(_ROOM_ON_A_FULL_DISK)
        self.disk_is_full = True

    def free_disk(self):
        self._limit_files(resource.RLIM_INFINITY)
        self.disk_is_full = False

    def _limit_files(self, size):
        with suppress(ProcessLookupError):
            resource.prlimit(self._process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def _read_log(self, pipe):
        if chunk := os.read(pipe.fileno(), 2**16):
            self.log += chunk
        else:
            asyncio.get_running_loop().remove_reader(pipe)
            pipe.close()
