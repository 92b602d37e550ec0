"""Shows that the checker can fail: breaks each guarantee in a scratch copy, and runs the campaign on that."""

import shutil
import subprocess
import sys
import tempfile
from os import environ
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]

_PACKAGES = ("gateway", "scheduler", "connectors", "operator_api", "tests")
_OPTIONS = ("--kills=300", "--at-once=1", "--patience=10")


class Sabotage(NamedTuple):
    what: str
    check: str
    """The one that must notice."""
    edits: list
    """(file, text, its replacement)"""
    round: int = 6
    """Short, unless a kill must land late in a run."""


SABOTAGES = [
    Sabotage(
        "an answer is acknowledged a second before it is stored",
        "decision lost",
        [
            (
                "gateway/channels/inbound.py",
                "return await self._store.write_with_retry(self._respond, incoming, ask_id, said)",
                "import asyncio; storing = self._store.write(self._respond, incoming, ask_id, said); "
                "asyncio.get_running_loop().call_later(1, asyncio.ensure_future, storing)",
            )
        ],
    ),
    Sabotage(
        "a later answer overwrites the outcome",
        "two outcomes",
        [
            ("gateway/asks/changes.py", "raise _too_late(ask)", "pass"),
            ("gateway/asks/changes.py", 'ask.id, "status": "pending"}', "ask.id}"),
        ],
    ),
    Sabotage(
        "a no counts as a yes",
        "effect without approval",
        [
            ("scheduler/jobs/runs.py", 'if ask.status == "approved":', "if True:"),
            ("scheduler/jobs/runs.py", '", ".join(map(str, ask.votes))', '"nobody"'),
            ("scheduler/runners/agent/tools/gate.py", 'if verdict.status != "approved":', "if False:"),
        ],
    ),
    Sabotage(
        "a gated step does not use its yes up",
        "effect without approval",
        [("scheduler/replay/ledger.py", "used=True", "used=False")],
        round=25,
    ),
    Sabotage(
        "long output is replayed as none",
        "data changed",
        [("scheduler/replay/ledger.py", "step.truncated, step.output_sha256)", "step.truncated)")],
    ),
    Sabotage(
        "a step that was cut off runs again unasked",
        "step repeated",
        [
            (
                "scheduler/replay/interruptions.py",
                "step = unfinished[0]",
                "tx.delete(steps, steps.c.seq == unfinished[0].seq); continue",
            )
        ],
    ),
    Sabotage(
        "a restart does not take up the runs that were under way",
        "run stuck",
        [("scheduler/dispatch/dispatcher.py", "for lease, _, _ in held:", "for lease in ():")],
    ),
    Sabotage(
        "a message that could not be sent counts as sent",
        "message dropped",
        [
            (
                "gateway/channels/sender.py",
                "if isinstance(result, Sent):\n            return result",
                "if True:\n            return result if isinstance(result, Sent) else Sent()",
            )
        ],
    ),
]


def finding(sabotage):
    """The first thing that its check reports, if any."""
    with tempfile.TemporaryDirectory() as scratch:
        for package in _PACKAGES:
            shutil.copytree(ROOT / package, Path(scratch, package))
        for name, text, replacement in sabotage.edits:
            file = Path(scratch, name)
            file.write_text(file.read_text().replace(text, replacement))
        particular = (f"--round={sabotage.round}", f"--stop-at={sabotage.check}")
        campaign = subprocess.run(
            [sys.executable, "-m", "tests.chaos", *_OPTIONS, *particular],
            cwd=scratch,
            env=environ | {"TMPDIR": scratch},
            stdout=subprocess.PIPE,
            text=True,
        )
    lines = (line.strip() for line in campaign.stdout.splitlines())
    return next((line for line in lines if line.startswith(f"{sabotage.check}: ")), None)


if __name__ == "__main__":
    missed = 0
    for each in SABOTAGES:
        found = finding(each)
        missed += found is None
        print(f"{'caught' if found else 'MISSED'}: {each.what}\n  {found or ''}", flush=True)
    sys.exit(1 if missed else 0)
