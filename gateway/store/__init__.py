from gateway.store.database import Store
from gateway.store.schema import Instant, Serial, metadata
from gateway.store.transaction import Row, Tx

__all__ = ["Instant", "Row", "Serial", "Store", "Tx", "metadata"]
