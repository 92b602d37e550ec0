"""Debian's Postfix and Dovecot, run from a temporary folder on loopback ports. Needs root."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import trustme

from tests.fakes.server import bound
from tests.support.mail import wait_for_port

PASSWORD = "mailbox-secret"
AWAY = "away@example.test"


@dataclass(frozen=True)
class MailSystem:
    folder: Path
    smtp: int
    imap: int
    imaps: int
    lmtp: int

    @property
    def ca_file(self):
        return self.folder / "ca.pem"


@contextmanager
def mail_system():
    """Any address at example.test has a mailbox, AWAY is on holiday, and every other domain bounces."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mail-", dir="/tmp")))
        system = MailSystem(folder, *(stack.enter_context(bound(0)).getsockname()[1] for _ in range(4)))
        _lay_out(system)
        dovecot = subprocess.Popen(["/usr/sbin/dovecot", "-F", "-c", folder / "dovecot.conf"])
        stack.callback(dovecot.wait)
        stack.callback(dovecot.terminate)
        subprocess.run(["/usr/sbin/postfix", "-c", folder / "postfix", "start"], check=True)
        stack.callback(lambda: os.kill(int((folder / "queue/pid/master.pid").read_text()), signal.SIGTERM))
        for port in (system.smtp, system.imap, system.lmtp):
            wait_for_port(port)
        yield system


def _lay_out(system):
    folder = system.folder
    folder.chmod(0o755)
    for name in ("postfix", "queue", "data", "mail", f"mail/{AWAY}"):
        (folder / name).mkdir()
    (folder / "mail" / AWAY / ".dovecot.sieve").write_text(
        'require "vacation"; vacation :subject "Re: x" "Yes";'
    )
    for path in (folder / "mail", *(folder / "mail").rglob("*")):
        shutil.chown(path, "nobody", "nogroup")
    shutil.chown(folder / "data", "postfix")
    authority = trustme.CA()
    authority.cert_pem.write_to_path(system.ca_file)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    (folder / "dovecot.conf").write_text(_dovecot(system))
    (folder / "postfix/main.cf").write_text(
        "".join(f"{key} = {value}\n" for key, value in _postfix(system).items())
    )
    (folder / "postfix/master.cf").write_text(_services(system))


def _section(name, *lines):
    return "\n".join([f"{name} {{", *lines, "}"])


def _dovecot(system):
    folder = system.folder
    listeners = {
        name: _section(f"inet_listener {name}", f"port = {getattr(system, name)}")
        for name in ("imap", "imaps", "lmtp")
    }
    settings = [
        f"base_dir = {folder}/run",
        f"state_dir = {folder}/state",
        f"log_path = {folder}/dovecot.log",
        "protocols = imap lmtp",
        "listen = 127.0.0.1",
        f"ssl_cert = <{folder}/server.pem",
        f"ssl_key = <{folder}/server.pem",
        f"mail_location = maildir:{folder}/mail/%u",
        f"submission_host = 127.0.0.1:{system.smtp}",
        _section("passdb", "driver = static", f"args = password={PASSWORD}"),
        _section(
            "userdb",
            "driver = static",
            f"args = uid=nobody gid=nogroup home={folder}/mail/%u allow_all_users=yes",
        ),
        _section("service imap-login", listeners["imap"], listeners["imaps"]),
        _section("service lmtp", listeners["lmtp"]),
        _section("protocol lmtp", "mail_plugins = sieve"),
    ]
    return "\n".join(settings) + "\n"


def _postfix(system):
    folder = system.folder
    return {
        "compatibility_level": "3.6",
        "queue_directory": folder / "queue",
        "data_directory": folder / "data",
        "maillog_file": folder / "postfix.log",
        "maillog_file_prefixes": folder,
        "myhostname": "mx.example.test",
        "inet_interfaces": "127.0.0.1",
        "inet_protocols": "ipv4",
        "mynetworks": "127.0.0.0/8",
        "mydestination": "",
        "alias_maps": "",
        "smtpd_peername_lookup": "no",
        "smtpd_tls_security_level": "may",
        "smtpd_tls_cert_file": folder / "server.pem",
        "lmtp_dns_support_level": "disabled",
        "relay_domains": "example.test",
        "relay_transport": f"lmtp:inet:[127.0.0.1]:{system.lmtp}",
        "default_transport": "error:5.1.1 no such user",
        "smtpd_reject_unlisted_recipient": "no",
    }


def _services(system):
    """The stock services, out of their chroot and with SMTP on our port."""
    lines = []
    for line in Path("/usr/share/postfix/master.cf.dist").read_text().splitlines():
        if line[:1].isalpha():
            name, kind, private, unprivileged, _, *rest = line.split()
            name = f"127.0.0.1:{system.smtp}" if kind == "inet" else name
            line = " ".join([name, kind, private, unprivileged, "n", *rest])
        lines.append(line)
    return "\n".join(lines) + "\n"
