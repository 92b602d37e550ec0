"""Runs an image as an engine would: its entry point as process 1, as its user, with a network of its own."""

import asyncio
import os
import shutil

import psutil

from tests.support.waiting import until


class Engine:
    def __init__(self, image, volume, commands):
        self._image, self._volume, self._commands = image, volume, commands
        self._config = image.config
        self._user, self._group = self._config["User"].split(":")
        added = (f"HOME={self._config['WorkingDir']}", "PYTHONPYCACHEPREFIX=/tmp/compiled")
        self._environment = ("env", "-i", *self._config["Env"], *added)
        (self._mount_point,) = self._config["Volumes"]
        # A new volume starts as the image's folder.
        about = (image.files / self._mount_point[1:]).stat()
        shutil.copytree(image.files / self._mount_point[1:], volume)
        os.chown(volume, about.st_uid, about.st_gid)

    async def run(self, *arguments):
        """A new container, in which only the volume and /tmp can be written."""
        return await self._commands.start(
            *("--ro-bind", self._image.files, "/", "--bind", self._volume, self._mount_point),
            *("--dev", "/dev", "--proc", "/proc", "--bind", self._image.files / "tmp", "/tmp"),
            *("--unshare-pid", "--as-pid-1", "--unshare-net", "--die-with-parent"),
            *("--chdir", self._config["WorkingDir"]),
            *("setpriv", f"--reuid={self._user}", f"--regid={self._group}", "--clear-groups"),
            *("--pdeathsig=KILL", *self._environment),
            *self._config["Entrypoint"],
            *(arguments or self._config["Cmd"]),
            program="bwrap",
        )

    async def execute(self, container, *command):
        identity = (f"--setuid={self._user}", f"--setgid={self._group}")
        spaces = ("--mount", "--pid", "--net", "--root", "--wd")
        return await self._enter(container, *spaces, *identity, *self._environment, *command)

    async def from_host(self, container, *command):
        """A program of this machine, which sees the container's port as if it were published."""
        return await self._enter(container, "--net", *command)

    async def is_healthy(self, container):
        kind, *command = self._config["Healthcheck"]["Test"]
        assert kind == "CMD"
        return (await self.execute(container, *command)).status == 0

    async def _enter(self, container, *arguments):
        target = f"--target={first_process(container).pid}"
        return await ended(await self._commands.start(target, *arguments, program="nsenter"))


async def ended(child):
    await asyncio.wait_for(child.process.wait(), 300)
    return await child.result()


async def says(container, text):
    """Patient, since a first start compiles all that it imports."""
    await until(lambda: text in container.err or container.process.returncode is not None, text, 300)
    assert text in container.err


def first_process(container):
    (process,) = psutil.Process(container.process.pid).children()
    return process
