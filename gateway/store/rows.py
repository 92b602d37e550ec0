"""What a query gives."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Protocol


class Row(Protocol):
    """Rows are shared, so leave the lists and dictionaries in them as they are."""

    def __getattr__(self, column: str) -> Any: ...
    def __iter__(self) -> Iterator[Any]: ...
    def _asdict(self) -> dict[str, Any]: ...


class Record:
    """A row that is quick to copy with changes, and to turn into a view."""

    def __init__(self, values: dict[str, Any]) -> None:
        self.__dict__ = values

    def __iter__(self) -> Iterator[Any]:
        return iter(self.__dict__.values())

    def _asdict(self) -> dict[str, Any]:
        return self.__dict__.copy()

    if TYPE_CHECKING:

        def __getattr__(self, column: str) -> Any: ...
