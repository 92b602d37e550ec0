"""Only a daemon pays for importing a connector's libraries."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from gateway.delivery.contract import Connector
from gateway.delivery.inbox import Inbox


def lazily(connector_class: str) -> Callable[[Any, Inbox], Connector]:
    return lambda settings, inbox: resolve_name(connector_class)(settings, inbox)
