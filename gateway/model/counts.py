"""How far a vote has come, in words."""

from dataclasses import dataclass

from gateway.model import groups
from gateway.model.votes import Vote
from gateway.util.text import listed


@dataclass(frozen=True)
class Count:
    votes: list[Vote]
    quorum: int
    missing_groups: list[list[str]]

    @property
    def filled(self) -> int:
        """Of its quorum. A second yes from one group does not fill the place of another group."""
        return min(len(self.votes), self.quorum - len(self.missing_groups))

    @property
    def lack(self) -> str:
        """The groups from which it needs a yes. Empty if there are none."""
        return groups.in_words(self.missing_groups)

    def __str__(self) -> str:
        by = f", approved by {listed(list(map(str, self.votes)))}" if self.votes else " approvals"
        return f"{self.filled} of {self.quorum}{by}"
