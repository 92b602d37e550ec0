"""An ask in one line, for lists."""

from gateway.model.asks import Ask
from gateway.util.text import one_line

_OF_THE_BODY = 100


def headline(ask: Ask, limit: int) -> str:
    """Calls of one tool share a title, such as "Run this command?", so the start of the call follows it."""
    is_an_agents = bool(ask.task or ask.grants)
    points_at_its_body = "this" in ask.title.replace("?", " ").split()
    needs_more = ask.kind == "approval" and (is_an_agents or points_at_its_body)
    return one_line(f"{ask.title} {one_line(ask.body, _OF_THE_BODY)}" if needs_more else ask.title, limit)
