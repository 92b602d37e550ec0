"""The rows that have just been read or written, so that one transition does not fetch them over and over.

A table takes part by naming the columns that group its rows, which must never change: an ask's decisions, for
one, are grouped by the ask. A group is known whole or not at all.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from gateway.store.layout import Layout
from gateway.store.rows import Record

_MOST_GROUPS = 2000


class Memo:
    def __init__(self) -> None:
        self._groups: dict[tuple[Layout, Any], Sequence[Record]] = {}

    def group(self, layout: Layout, member: Mapping[str, Any]) -> Sequence[Record] | None:
        return self._groups.get((layout, layout.group_of(member)))

    def keep(self, layout: Layout, member: Mapping[str, Any], rows: Sequence[Record]) -> None:
        if len(self._groups) >= _MOST_GROUPS:
            self.clear()
        self._groups[layout, layout.group_of(member)] = rows

    def add(self, layout: Layout, row: Record) -> None:
        if layout.groups_are_rows:
            self.keep(layout, vars(row), [row])
        elif (others := self.group(layout, vars(row))) is not None:
            self.keep(layout, vars(row), sorted([*others, row], key=layout.primary_key_of))

    def forget(self, layout: Layout, member: Mapping[str, Any]) -> None:
        self._groups.pop((layout, layout.group_of(member)), None)

    def clear(self) -> None:
        self._groups.clear()
