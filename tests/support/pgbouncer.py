"""A real PgBouncer in front of the tests' PostgreSQL."""

import os
import shutil
import socket
import subprocess
from contextlib import asynccontextmanager

import psycopg

from tests.support.postgres import PASSWORD
from tests.support.waiting import until

_CONFIG = """
[databases]
* = host=127.0.0.1 port={server_port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = {mode}
default_pool_size = {pool_size}
admin_users = sayso
"""


def change_setting(pooled_url, setting):
    with psycopg.connect(pooled_url, dbname="pgbouncer", autocommit=True) as console:
        console.execute(f"SET {setting}")


@asynccontextmanager
async def pgbouncer(server, mode, pool_size=50):
    """Gives a function that turns the server's URLs into the pooler's."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, "PgBouncer is missing; on Debian: apt-get install pgbouncer"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (server.folder / "users").write_text(f'"sayso" "{PASSWORD}"\n')
    (server.folder / "pgbouncer.ini").write_text(
        _CONFIG.format(server_port=server.port, port=port, mode=mode, pool_size=pool_size)
    )
    log = server.folder / "pgbouncer.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [program, "pgbouncer.ini"], cwd=server.folder, user=server.user, stderr=output
        )
    try:
        await until(lambda: "process up" in log.read_text(), "PgBouncer to start")
        yield lambda url: url.replace(f":{server.port}/", f":{port}/")
    finally:
        process.kill()
        process.wait()
