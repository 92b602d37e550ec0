"""Errors meant for people: each message names the cause and what to do next."""

UNLESS_PRUNED = "but old ones may have been pruned"
"""Said of whatever is not found, so that it tells nothing of what is hidden."""


class SaysoError(Exception):
    exit_status = 1


class Invalid(SaysoError):
    """A value that cannot be used as given."""

    exit_status = 2


class ConfigError(Invalid):
    """The config cannot be used as written."""


class OverLimit(Invalid):
    """Too many of something. The same request may succeed later."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class NotFound(SaysoError):
    """The thing named does not exist."""


class Conflict(SaysoError):
    """The request does not fit the present state."""


class StoreError(SaysoError):
    """The database cannot be opened, read or written."""


class StoreLost(StoreError):
    """The database's files were deleted or replaced while open. This process can never use it again."""


class Refusal(SaysoError):
    """A response that does not count. Its transaction still commits, so that it stays on record."""


class NotAllowed(Refusal):
    """The response came from someone who may not decide."""


class AlreadyCounted(Refusal, Conflict):
    """This person has said the same before."""


class AlreadyClosed(Refusal, Conflict):
    """Another outcome came first."""
