"""Whether the store will stop growing."""

from collections.abc import Iterator

from gateway.config import Config
from gateway.model.checks import Finding, ok, warning

_DAY = 86400


def examine(config: Config) -> Iterator[Finding]:
    retention = config.retention
    if not retention.model_fields_set:
        remedy = 'Add [retention] with `runs`, `asks` and `events`, each set to "90d" or "keep"'
        yield warning("retention", "nothing is removed for its age, so the store grows without end", remedy)
    elif min(retention.periods.values(), default=_DAY) < _DAY:
        yield warning("retention", f"keeps {retention}", 'That is under a day; for days, write such as "90d"')
    else:
        yield ok("retention", f"keeps {retention}")
