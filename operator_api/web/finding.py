"""What a list is narrowed to, and the addresses that keep it so."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from operator_api.web.routing import Visit


@dataclass(frozen=True)
class Finder:
    visit: Visit
    section: str
    query: BaseModel

    @property
    def filters(self) -> dict[str, object]:
        given = self.query.model_dump(exclude_defaults=True, exclude={"cursor", "page", "limit"})
        return {name: value for name, value in given.items() if value}

    def url(self, **changes: Any) -> str:
        """The first page, unless `changes` name another. None takes a filter off."""
        kept = self.query.model_dump(exclude_defaults=True, include={"limit", *self.filters})
        return self.visit.url(self.section, **kept | changes)

    @property
    def here(self) -> str:
        return self.url(**self.query.model_dump(exclude_defaults=True))
