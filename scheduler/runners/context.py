"""What a runner works with."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from gateway.config import Config
from gateway.store import Store
from scheduler.ledger import Ledger
from scheduler.shell import Shell
from scheduler.stretch import Outcome, Stretch


@dataclass(frozen=True)
class Context:
    stretch: Stretch
    config: Config
    store: Store
    ledger: Ledger
    shell: Shell


Runner = Callable[[Context], Awaitable[Outcome]]
