"""The tool with which a run says how it is going."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field

from operator_api.mcp.api import Api, given


class Reporting:
    def __init__(self, api: Api) -> None:
        self._api = api
        self.tools: list[Callable[..., Any]] = [self.update_run]

    async def update_run(
        self,
        note: Annotated[str, Field(description="A line of progress.")] = "",
        phase: Annotated[str, Field(description="A short name for what you are at.")] = "",
        data: Annotated[dict[str, Any] | None, Field(description="Results, merged into the run's.")] = None,
    ) -> str:
        """Optionally, tell whoever is watching how the work is going. Your final message is the result."""
        await self._api.call(
            "PATCH", f"/v1/runs/{self._api.run_id}", given(note=note, phase=phase, data=data)
        )
        return "Noted."
