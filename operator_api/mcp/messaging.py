"""Tools for telling people something, now or later."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field

from operator_api.mcp.api import Api, Json, given, segment
from operator_api.mcp.arguments import At, Cron, Cursor, Interval, Zone

Words = Annotated[str, Field(description="Plain text, at most 1,000 characters.")]
Person = Annotated[str, Field(description="A name from Sayso's config. Leave it out for your own user.")]


class Messaging:
    def __init__(self, api: Api) -> None:
        self._api = api
        self.tools: list[Callable[..., Any]] = [
            self.notify,
            self.schedule_message,
            self.list_scheduled_messages,
            self.cancel_scheduled_message,
        ]

    async def notify(self, text: Words, person: Person = "") -> Json:
        """Send a person a message now, for example when long work is done. They cannot reply to it."""
        return await self._api.call("POST", "/v1/messages", {"text": text, **given(person=person)})

    async def schedule_message(
        self,
        text: Words,
        person: Person = "",
        at: At = "",
        cron: Cron = "",
        interval: Interval = "",
        timezone: Zone = "",
        ack: Annotated[bool, Field(description="Track it until they acknowledge it.")] = False,
    ) -> Json:
        """Send a person a message later, once or regularly. Give one of at, cron and interval."""
        schedule = given(at=at, cron=cron, interval=interval, timezone=timezone)
        request = {"text": text, "person": person or "self", "schedule": schedule, "ack": ack}
        return await self._api.call("POST", "/v1/schedules", request)

    async def list_scheduled_messages(self, cursor: Cursor = None) -> Json:
        """List the messages that you have scheduled, newest first."""
        return await self._api.page("/v1/schedules", cursor=cursor)

    async def cancel_scheduled_message(self, id: str) -> Json:
        """Send a scheduled message no more."""
        return await self._api.call("POST", f"/v1/schedules/{segment(id)}/cancel")
