"""The crash campaign: `python -m tests.chaos`. See docs/guarantees.md."""

import argparse
import asyncio
import logging
import os
import pprint
import shutil
import sys
import tempfile
import traceback
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from random import Random

from tests.chaos.checker import violations
from tests.chaos.storm import Storm
from tests.chaos.world import World
from tests.support import mail
from tests.support.postgres import PostgresServer


def options():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos")
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--round", type=int, default=25, help="kills on one store")
    parser.add_argument("--seed", type=int, default=1, help="of the first round; the next has one more")
    parser.add_argument("--at-once", type=int, default=2, help="rounds that run side by side")
    parser.add_argument("--patience", type=float, default=60, help="idle seconds after which work is stuck")
    parser.add_argument("--stop-at", metavar="CHECK", help="start no more rounds once this check has failed")
    parser.add_argument("--sandbox", default="off", choices=("off", "guard", "confine"))
    parser.add_argument("--postgres", action="store_true", help="two servers and two workers on PostgreSQL")
    return parser.parse_args()


async def play_round(seed, kills, chosen, pymap_client, postgres):
    """Gives what it covered and what it found. A round that found something keeps its folder."""
    folder = Path(tempfile.mkdtemp(prefix=f"sayso-chaos-{seed}-"))
    world = World(folder, Random(seed), pymap_client, chosen.sandbox, postgres)
    record = world.record
    try:
        async with world.running():
            await Storm(world, chosen.patience).blow(kills)
    except Exception:  # The other rounds still have something to say.
        traceback.print_exc()
        print(f"seed {seed}: could not be finished; see {folder}")
        return record.tally, [("unfinished round", seed)]
    record.tally["CPU seconds of the daemons"] = round(world.daemon.cpu_seconds)
    if tracebacks := world.daemon.log.count(b"Traceback"):
        record.complaints.append(f"daemon.log has {tracebacks} tracebacks")
    found = violations(record)
    print(f"seed {seed}: {kills} kills, {len(record.runs)} runs, {len(found)} violations")
    for check, detail in found:
        print(f"  {check}: {detail}")
    if found:
        (folder / "record.txt").write_text(pprint.pformat(record))
        print(f"  see {folder}")
    else:
        shutil.rmtree(folder)
    return coverage(record), found


def coverage(record):
    asks = record.asks.values()
    return record.tally + Counter(
        [
            *(f"runs: {record.works[run['job']].kind}" for run in record.runs),
            *(f"runs that ended {run['status']}" for run in record.runs),
            *(f"asks {ask['status']}" for ask in asks),
            *("asks about an interruption" for ask in asks if "was interrupted" in ask["title"]),
            *("asks with an attachment" for ask in asks if ask["attachments"]),
            *(f"decisions via {each['channel']}" for ask in asks for each in ask["decisions"]),
            *("answers" if each.counts else "answers that must not count" for each in record.answers),
            *("gated steps cut off" for ask in asks if "step 'apply' was interrupted" in ask["title"]),
            *("steps begun" for lines in record.effects.values() for words in lines if words[0] == "begin"),
        ]
    )


async def campaign(chosen, pymap_client):
    rounds = enumerate(range(chosen.kills, 0, -chosen.round), chosen.seed)
    covered, failed = Counter(), Counter()

    async def take_rounds():
        with PostgresServer(durable=True) if chosen.postgres else nullcontext() as postgres:
            for seed, left in rounds:
                tally, found = await play_round(seed, min(left, chosen.round), chosen, pymap_client, postgres)
                covered.update(tally)
                failed.update(check for check, _ in found)
                if chosen.stop_at in failed:
                    return

    await asyncio.gather(*(take_rounds() for _ in range(chosen.at_once)))
    for name, times in sorted(covered.items()):
        print(f"{times:7,}  {name}")
    print(f"{failed.total():7,}  violations")
    return 1 if failed else 0


def main():
    chosen = options()
    sys.stdout.reconfigure(line_buffering=True)
    logging.disable(logging.WARNING)  # The servers remark on each client that is killed.
    logging.getLogger("mail.log").disabled = True
    for name in [each for each in os.environ if each.startswith("SAYSO_") or each.lower().endswith("_proxy")]:
        del os.environ[name]
    with mail.pymap() as pymap_client:
        sys.exit(asyncio.run(campaign(chosen, pymap_client)))


main()
