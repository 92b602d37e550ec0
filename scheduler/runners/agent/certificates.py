"""The authorities that the agent's HTTP clients trust."""

import ssl
from functools import cache

import httpx2


@cache
def tls_context() -> ssl.SSLContext:
    """The one that each client would make for itself, which takes longer than all the rest of resuming."""
    return httpx2.create_ssl_context()
