"""A real PostgreSQL server in a temporary folder."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import count
from pathlib import Path

import psutil
import psycopg

from gateway.store.postgres.database import Postgres
from operator_api.app import MIGRATIONS

PASSWORD = "correct-horse-battery"


def store_table(url, worker_timeout=20):
    return f'[store]\nurl = "{url}"\nworker_timeout = {worker_timeout}\n'


def _programs():
    found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
    assert found, "PostgreSQL's server programs are missing; on Debian: apt-get install postgresql"
    return Path(found).parent


class PostgresServer:
    def __init__(self, *, durable):
        self._settings = "" if durable else "-c fsync=off -c full_page_writes=off -c autovacuum=off"
        self.user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        self.folder = Path(tempfile.mkdtemp(prefix="sayso-postgres-"))
        self._numbers = count()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def __enter__(self):
        (self.folder / "password").write_text(PASSWORD)
        if self.user:
            shutil.chown(self.folder, self.user)
        access = ("--pwfile=password", "--auth-host=password", "--auth-local=trust")
        self._run("initdb", "--no-sync", "-U", "sayso", *access, "-E", "UTF8")
        self.start()
        return self

    def __exit__(self, *exception):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)

    def start(self, *, trusting_socket=False):
        sockets = self.folder if trusting_socket else ""
        options = f"-h 127.0.0.1 -p {self.port} -k '{sockets}' {self._settings}"
        self._run("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def stop(self):
        """As in a crash: no connection is told, and the next start recovers from the log."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    @contextmanager
    def frozen(self):
        (first := self._postmaster()).suspend()
        others = []
        try:
            while first.status() != psutil.STATUS_STOPPED:  # Until then, it may start another.
                os.sched_yield()
            for each in (others := first.children()):
                with suppress(psutil.NoSuchProcess):
                    each.suspend()
            yield
        finally:
            for each in (*others, first):
                with suppress(psutil.NoSuchProcess):
                    each.resume()

    def cpu_seconds(self):
        """Of all its processes, those that have ended included."""
        first = self._postmaster()
        total = sum(first.cpu_times()[:4])
        for each in first.children():
            with suppress(psutil.NoSuchProcess):
                total += sum(each.cpu_times()[:2])
        return total

    def url(self, database):
        return f"postgresql://sayso:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def empty_database(self, template="template0", options=""):
        name = f"test_{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template} {options}")
        return self.url(name)

    def migrated_database(self):
        return self.empty_database(self._migrated)

    @contextmanager
    def temporary_database(self):
        """Dropped at once, its files never reach the disk, which would take longer than most tests."""
        yield (url := self.migrated_database())
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    @cached_property
    def _migrated(self):
        url = self.empty_database()
        Postgres(url, 10, MIGRATIONS).engine.dispose()
        return url.rpartition("/")[2]

    def _postmaster(self):
        return psutil.Process(int((self.folder / "data" / "postmaster.pid").read_text().split()[0]))

    def _run(self, program, *arguments):
        command = [_programs() / program, "-D", "data", *arguments]
        done = subprocess.run(command, cwd=self.folder, user=self.user, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
