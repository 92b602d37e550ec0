"""Compares each row that the store gives from memory with what the database holds."""

import json

from gateway.store import Tx
from gateway.store.layout import layout_of
from gateway.tables import events


def differences_from_now_on(monkeypatch):
    differences, recall, insert = [], Tx._recall, Tx.insert

    def compare(tx, layout, columns, member, remembered):
        stored = tx._run(layout.finding(columns), member)
        # As text, which tells 0 from 0.0 and one time zone from another.
        sides = [json.dumps([vars(row) for row in rows], default=str) for rows in (remembered, stored)]
        if sides[0] != sides[1]:
            differences.append((layout.name, *sides))

    def checked_recall(tx, layout, group, member):
        if group in tx._memo:
            compare(tx, layout, layout.grouped_by, member, tx._memo[group])
        return recall(tx, layout, group, member)

    def checked_insert(tx, table, /, **values):
        row = insert(tx, table, **values)
        if table is not events:  # It is given a view, and stores its JSON.
            compare(tx, layout_of(table), tuple(table.primary_key.columns.keys()), vars(row), [row])
        return row

    monkeypatch.setattr(Tx, "_recall", checked_recall)
    monkeypatch.setattr(Tx, "insert", checked_insert)
    return differences
