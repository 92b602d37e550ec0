"""Letting time pass, and pruning."""

from sqlalchemy import func, select

from gateway.store import metadata
from operator_api.runtime import pruning

DAY = 86400
MANUAL = {"cron": "0 0 29 2 *"}


def keeping(*kinds, period="1d"):
    kinds = kinds or ("runs", "asks", "events", "audit")
    return "[retention]\n" + "".join(f'{kind} = "{period}"\n' for kind in kinds)


async def after(tree, days):
    tree.advance(days * DAY)
    return await pruning.prune(tree.app.store, tree.app.config, tree.clock())


def rows_left(tree):
    def count(tx):
        return {
            name: tx.value(select(func.count()).select_from(each)) for name, each in metadata.tables.items()
        }

    return {name: rows for name, rows in tree.read(count).items() if rows}


def tables_with(tree, text):
    def search(tx):
        return {
            name
            for name, each in metadata.tables.items()
            if text in str([*map(tuple, tx.rows(each.select()))])
        }

    return tree.read(search)
