from gateway.store.prepared import Prepared, Row
from gateway.store.schema import TIMER, Instant, Serial, metadata
from gateway.store.store import Store
from gateway.store.transaction import Tx

__all__ = ["TIMER", "Instant", "Prepared", "Row", "Serial", "Store", "Tx", "metadata"]
