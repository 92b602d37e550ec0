"""The rows that have just been read or written, so that a transition does not fetch them over and over.

A table takes part by naming the columns that group its rows, which must never change: decisions, for one, are
grouped by their ask. A group is known whole or not at all.
"""

from collections.abc import Sequence

from gateway.store.layout import Group, Layout
from gateway.store.rows import Record

_MOST_GROUPS = 2000


class Memo(dict[Group, Sequence[Record]]):
    def keep(self, group: Group, rows: Sequence[Record]) -> Sequence[Record]:
        if len(self) >= _MOST_GROUPS:
            self.clear()
        self[group] = rows
        return rows

    def add(self, layout: Layout, row: Record) -> None:
        """For a row that has just been inserted."""
        group = layout.group_of(vars(row))
        if layout.groups_are_rows:
            self.keep(group, [row])
        elif group in self:
            self[group] = sorted([*self[group], row], key=layout.primary_key_of)
