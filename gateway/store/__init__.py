from gateway.store.schema import TIMER, Instant, Serial, metadata
from gateway.store.store import Store
from gateway.store.transaction import Row, Tx

__all__ = ["TIMER", "Instant", "Row", "Serial", "Store", "Tx", "metadata"]
