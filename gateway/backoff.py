"""tenacity's strategies, applied to an attempt number that lives in the store."""

from tenacity import RetryCallState, Retrying, retry_if_result, stop_after_attempt, wait_exponential


def should_retry(attempt: int, *, retries: int, retryable: bool) -> bool:
    state = _after(attempt)
    state.set_result(retryable)
    return retry_if_result(bool)(state) and not stop_after_attempt(retries + 1)(state)


def doubled(attempt: int, *, base: float, cap: float) -> float:
    """Seconds to wait after failed attempt number `attempt`."""
    return wait_exponential(multiplier=base, max=cap)(_after(attempt))


def _after(attempt: int) -> RetryCallState:
    state = RetryCallState(Retrying(), fn=None, args=(), kwargs={})
    state.attempt_number = attempt
    return state
