"""A real nginx with TLS, set up as the manual says."""

import re
import shutil
import socket
import ssl
import subprocess
from pathlib import Path

import trustme

from tests.support.waiting import until

_MANUAL = Path(__file__).parents[2] / "docs/inbox.md"
_AROUND = """
daemon off;
user root;  # which only root heeds; a namespace may have no other user
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log access.log;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port} ssl http2;
        ssl_certificate server.pem;
        ssl_certificate_key server.pem;
        {location}
    }}
}}
"""


class Nginx:
    def __init__(self, folder):
        self.folder, self._process = folder, None
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self.url = f"https://127.0.0.1:{self._port}/sayso"
        self.authority = folder / "authority.pem"
        issuer = trustme.CA()
        issuer.cert_pem.write_to_path(self.authority)
        issuer.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")

    @property
    def tls(self):
        return ssl.create_default_context(cafile=self.authority)

    async def start(self, upstream):
        program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
        assert program, "these tests need nginx; on Debian: apt-get install nginx"
        location = re.search(r"```nginx\n(.*?)```", _MANUAL.read_text(), re.S)[1]
        config = _AROUND.format(port=self._port, location=location.replace("http://127.0.0.1:8787", upstream))
        (self.folder / "nginx.conf").write_text(config)
        self._process = subprocess.Popen([program, "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"])
        await until(lambda: (self.folder / "nginx.pid").exists(), "nginx")

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait()
