"""What a button carries. It says all there is to know, so it outlives any restart."""

from gateway.asks.models import Response
from gateway.asks.replies import Picked, Utterance


def button_data(ask_id: str, choice: str | int) -> str:
    """`choice` is "approve", "reject" or an option's position. Telegram allows 64 bytes."""
    return f"{ask_id}:{choice}"


def read_button(data: str) -> tuple[str, Utterance] | None:
    ask_id, _, choice = data.partition(":")
    if choice in ("approve", "reject"):
        return ask_id, Response.model_validate({"decision": choice})
    return (ask_id, Picked(int(choice))) if choice.isdecimal() and len(choice) < 4 else None
