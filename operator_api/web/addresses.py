"""Where the inbox is."""

from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import quote, urlsplit

import psutil

from gateway.config import Config
from gateway.util.errors import Conflict
from operator_api.runtime import leadership

_REACHED_AT = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def prefix(config: Config) -> str:
    """The path of `public_url`. Every link of ours starts with it, whichever way the request came."""
    return quote(urlsplit(config.server.public_url or "").path, safe="/%")


def local_origin(host: str, port: int) -> str:
    """How this machine reaches a server that listens there."""
    host = _REACHED_AT.get(host.strip("[]"), host.strip("[]"))
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def inbox_url(config: Config, *, local: bool = False) -> str:
    if config.server.public_url and not local:
        return f"{config.server.public_url}/inbox"
    host, _, port = config.server.listen.rpartition(":")
    origin = local_origin(host, int(port)) if int(port) else _daemon_origin(config)
    return f"{origin}{prefix(config)}/inbox"


def is_loopback(url: str) -> bool:
    """Whether only this machine can open it."""
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"


def sign_in_url(inbox: str, secret: str) -> str:
    return f"{inbox}/sign-in/{secret}"


def _daemon_origin(config: Config) -> str:
    """Asks the system, which unlike a file is never out of date."""
    if config.store.url:
        raise Conflict("`listen` has port 0, so a cluster's inbox has no address; give it a port")
    if leadership.daemon_is_running(config.data):
        with suppress(psutil.Error, ValueError):
            daemon = psutil.Process(int((config.data / "daemon.lock").read_text()))
            for socket in daemon.net_connections("tcp"):
                if socket.status == psutil.CONN_LISTEN and socket.laddr:
                    return local_origin(*socket.laddr)
    raise Conflict(
        "`listen` has port 0 and no daemon is listening, so the inbox has no address yet; "
        "start `sayso serve` first"
    )
