"""Transactions, the two databases, and the tables that the gateway keeps."""

from gateway.store.outside import ReadFirst
from gateway.store.schema import TIMER, Instant, Serial, metadata, partial_index
from gateway.store.statements import Select
from gateway.store.store import Store
from gateway.store.transaction import Row, Tx, matching

__all__ = [
    "TIMER",
    "Instant",
    "ReadFirst",
    "Row",
    "Select",
    "Serial",
    "Store",
    "Tx",
    "matching",
    "metadata",
    "partial_index",
]
