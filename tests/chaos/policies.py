"""Who is asked, and where."""

import json
from dataclasses import dataclass

_CHANNELS = ("telegram", "slack", "email", "webhooks")


@dataclass(frozen=True)
class Policy:
    approvers: tuple = ("ana",)
    channels: tuple = _CHANNELS
    quorum: int = 1
    timeout: int = 0
    patient: bool = False
    """Nobody answers until every copy has arrived, so a dropped one shows."""

    @property
    def places(self):
        return {(channel, person) for channel in self.channels for person in self.approvers}

    def table(self, name):
        channels = ["webhooks:ops" if each == "webhooks" else each for each in self.channels]
        settings = {"approvers": self.approvers, "channels": channels, "quorum": self.quorum}
        settings |= {"timeout": self.timeout} if self.timeout else {}
        return f"[policies.{name}]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in settings.items())


POLICIES = {
    **{channel: Policy(channels=(channel,)) for channel in _CHANNELS},
    "anywhere": Policy(),
    "everywhere": Policy(patient=True),
    "hurried": Policy(channels=("telegram", "email"), timeout=1800),
    "either": Policy(("ana", "ben"), ("telegram", "slack")),
    "both": Policy(("ana", "ben"), ("slack", "webhooks"), quorum=2),
}
