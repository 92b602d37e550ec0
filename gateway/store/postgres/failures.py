"""What PostgreSQL's failures mean, and what to do about them."""

import re

import psycopg
from psycopg import errors

from gateway.util.errors import ConfigError, Invalid, SaysoError, StoreError
from gateway.util.text import one_line

TRANSACTION_MODE = (
    "is behind a pooler in transaction mode, where Sayso's locks and notifications cannot work; "
    "set pool_mode = session, or give its direct address as `url` under [store]"
)
SMALL_POOL = "raise default_pool_size to 15 for each server and worker"
USE_UTF8 = "Sayso needs UTF8: create the database with `createdb -E UTF8 -T template0`"


class SharedSession(psycopg.OperationalError):
    """A pooler has changed to transaction mode since we started."""


_SIGNS_OF_SHARING = (SharedSession, errors.DuplicatePreparedStatement, errors.InvalidSqlStatementName)
OF_THE_SESSION = (errors.ReadOnlySqlTransaction, *_SIGNS_OF_SHARING)
"""A session may go on failing like this after the cause is mended, so it must be replaced."""
OF_OURS = (psycopg.IntegrityError, errors.SyntaxError)
_OF_A_VALUE = (psycopg.DataError, errors.ProgramLimitExceeded)

_REMEDIES = {
    errors.ReadOnlySqlTransaction: (
        "Check that `url` under [store] leads to the primary, and that default_transaction_read_only is off"
    ),
    errors.InsufficientPrivilege: (
        "Make Sayso's role the owner of the database and its tables, or GRANT it all privileges on the "
        "schema and on what is in it"
    ),
    errors.DiskFull: "Make room on PostgreSQL's disk",
}


def explain(cause: BaseException | None, database: str, encoding: str | None) -> SaysoError:
    detail = one_line(str(cause).partition("\n")[0], 300)
    if isinstance(cause, _SIGNS_OF_SHARING):
        return StoreError(f"the database {database} {TRANSACTION_MODE}")
    if isinstance(cause, errors.UntranslatableCharacter) and encoding != "UTF8":
        return Invalid(f"the database {database} is in {encoding}, which lacks some characters. {USE_UTF8}")
    if isinstance(cause, _OF_A_VALUE):
        return Invalid(f"the database cannot hold a value ({detail}); use a smaller one")
    remedy = next((words for kind, words in _REMEDIES.items() if isinstance(cause, kind)), None)
    if "query_wait_timeout" in detail:
        remedy = f"PgBouncer had no connection to give: check that PostgreSQL is up, or {SMALL_POOL}"
    return StoreError(
        f"the database {database} cannot be used: {detail}. "
        f"{remedy or 'Check that PostgreSQL is up, and `url` under [store]'}"
    )


def unreadable(url: str, cause: psycopg.Error) -> ConfigError:
    """The cause's own message may quote the password."""
    unknown = re.match(r'invalid URI query parameter: "([\w.-]+)"', str(cause))
    # A password with a bare ? or & in it spills into the parameters.
    if unknown and not re.search(r"\?.*(@|password=.*&)", url):
        return ConfigError(
            f"store.url has the parameter `{unknown[1]}`, which libpq does not know; remove it"
        )
    return ConfigError(
        "store.url cannot be read; write postgresql://USER:PASSWORD@HOST/DATABASE, "
        "with special characters percent-encoded and only libpq's parameters"
    )
