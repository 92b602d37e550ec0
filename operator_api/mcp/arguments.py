"""Arguments that the tools for jobs and for messages share."""

from typing import Annotated

from pydantic import Field

At = Annotated[str, Field(description='Once: "now", "in 10m" or a time such as 2027-01-05T09:00.')]
Cron = Annotated[str, Field(description='Recurring, such as "0 9 * * mon-fri" or "@daily".')]
Interval = Annotated[str, Field(description="Recurring, such as 30m or 6h.")]
Zone = Annotated[str, Field(description="Such as Europe/Berlin. Default: the server's.")]
Cursor = Annotated[int | None, Field(description="The `next` of the page before.")]
