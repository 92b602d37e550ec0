"""What a script's log holds, and whom each piece belongs to."""

import re
import sys
from datetime import UTC, datetime

import pytest

from gateway.util.secrets import Secrets
from scheduler.dispatch.queue import RunFilter
from scheduler.replay.recorder import Recorder
from scheduler.replay.replayed_output import ReplayedOutput
from scheduler.replay.unwritten import Unwritten
from scheduler.state import logs
from scheduler.state.logs import KEPT_END, KEPT_START, Piece
from tests.support.waiting import until

SECRET = "open sesame\nsecond line"


def log(tree):
    return tree.read(logs.for_download, tree.run().id, tree.app.config.secrets)


async def approve(tree):
    tree.respond(await tree.pending_ask(), decision="approve")


@pytest.fixture
def recorder(tree):
    tree.add_job(schedule={"manual": True})
    tree.operate("run_now")
    (claim,) = tree.write(tree.app.queue.claim, RunFilter(), 1)
    made = Recorder(tree.app.store, Secrets([SECRET]), claim.lease)
    yield made
    made.stop_flushing()


@pytest.mark.thorough
async def test_output_is_under_its_step_once_and_after_its_yes(real_tree, cli):
    await real_tree.start()
    real_tree.add_job(
        command="set -e; echo hello; sayso step build -- sh -c 'echo BUILT; printf oops >&2'\n"
        "sayso step deploy --approve -- echo DEPLOYED 2>/dev/null; echo bye"
    )
    await approve(real_tree)
    run = await real_tree.run_is("verified")
    assert log(real_tree) == cli("runs", "logs", run.id).out
    assert log(real_tree).splitlines() == [
        *("hello", "[step build]", "BUILT", "oops"),
        *("[the script starts again]", "hello", "[step deploy]", "DEPLOYED", "[script]", "bye"),
    ]
    (deployed,) = (entry for entry in real_tree.entries() if "DEPLOYED" in entry.text)
    assert real_tree.asks()[0].closed_at < run.steps[1].started_at < deployed.at < run.steps[1].finished_at
    assert run.output == "hello\nBUILT\nDEPLOYED\nbye\n"


@pytest.mark.thorough
async def test_a_large_replay_inside_a_step_is_left_out_and_a_used_one_is_not(real_tree):
    inner = "sayso step big -- seq 300000; sayso ask --approval Go && echo INNER"
    await real_tree.start()
    real_tree.add_job(
        command=f"set -e; v=$(sayso step v -- echo 1.2); sayso step all -- sh -c '{inner}'; echo $v"
    )
    await approve(real_tree)
    await real_tree.run_is("verified")
    resumed = log(real_tree).partition("[the script starts again]\n")[2]
    assert resumed.splitlines() == ["[step all]", "approved", "INNER", "[script]", "1.2"]


@pytest.mark.thorough
async def test_python_steps_and_attempts_have_their_own_output(real_tree):
    (real_tree.path / "job.py").write_text(
        "import os, sayso\n"
        "@sayso.step\ndef build(): print('BUILT')\n"
        "@sayso.step\ndef ship(): print('SHIP', n := os.environ['SAYSO_ATTEMPT']); return 1 / (int(n) - 1)\n"
        "build(); ship()\n"
    )
    await real_tree.start()
    real_tree.add_job(
        command=f"env -u PYTHONUNBUFFERED {sys.executable} job.py 2>/dev/null", retries=1, backoff=0.01
    )
    await real_tree.run_is("verified")
    found = [
        (each.text, each.detail["attempt"], each.detail["steps"][0][:4])
        for each in real_tree.entries("job", "output")
    ]
    assert found == [("BUILT\n", 1, "buil"), ("SHIP 1\n", 1, "ship"), ("SHIP 2\n", 2, "ship")]
    assert "\n[attempt 2]\n[step ship" in log(real_tree)


@pytest.mark.thorough
@pytest.mark.one_machine
async def test_the_end_of_a_long_log_outlasts_a_crash(real_tree, sayso):
    daemon = await sayso.serve()
    real_tree.add_job(command="seq 1 300000; echo FATAL; sleep 60")
    await until(lambda: real_tree.runs() and "FATAL" in log(real_tree))
    daemon.process.kill()
    await daemon.process.wait()
    await sayso.serve()
    await real_tree.pending_ask()
    assert log(real_tree).startswith("1\n2\n")
    assert log(real_tree).endswith(
        "\n300000\nFATAL\n[interrupted: Sayso stopped while the run was working]\n"
    )


@pytest.mark.thorough
@pytest.mark.parametrize("lines_a_flush", [(5000,), (200_000,), (5000, 5000, 90_000)])
async def test_a_long_log_keeps_both_ends_and_counts_what_it_lost(tree, recorder, lines_a_flush):
    printed, number = "", 0
    while len(printed) < 2_500_000:
        for lines in lines_a_flush:
            for _ in range(lines // 5000):
                recorder.output(text := "".join(f"{number + line}\n" for line in range(5000)))
                printed, number = printed + text, number + 5000
            await recorder.flush(whole_words=True)
    start, left_out, end = re.split(r"\[… ([\d,]+) characters left out …\]\n", log(tree))
    assert printed.startswith(start) and printed.endswith(f"\n{end}")
    assert len(start) + int(left_out.replace(",", "")) + len(end) == len(printed)
    assert KEPT_START <= len(start) < KEPT_START + 10 and KEPT_END <= len(end) < 2.5 * KEPT_END


async def test_steps_side_by_side_share_their_output_and_a_secret_across_them_is_hidden(tree, recorder):
    for name in ("a", "a/inner"):
        recorder.step_began(name)
    recorder.output("one\nkey: open ses")
    await recorder.flush(whole_words=True)
    recorder.step_began("b")
    recorder.output("ame\nsecond line\n")
    await recorder.flush(whole_words=True)
    recorder.output("two\n")
    recorder.step_ended("a")
    recorder.output("three\n")
    await recorder.flush()
    assert log(tree) == "[step a/inner]\none\nkey: [secret]\n[steps a/inner and b]\ntwo\n[step b]\nthree\n"


def test_no_part_of_a_secret_is_left_beside_the_gap():
    unwritten = Unwritten(Secrets([SECRET]))
    for text in (
        "x" * (KEPT_START - 5) + SECRET,
        "y" * 9000 + "open ",
        "sesame\nsecond line" + "z" * 300_000,
    ):
        unwritten.add(Piece("output", text, datetime.now(UTC), {}))
    pieces, left_out = unwritten.take(whole_words=False)
    assert left_out and [set(piece.text) for piece in pieces] == [{"x"}, {"z"}]


@pytest.mark.parametrize(
    ("pieces", "left"),
    [
        (["warning\n" + "é" * 300 + "\nafter\n"], "warning\nafter\n"),
        (["é" * 250, "other\n", "é" * 20, "é" * 30 + "\n", "é\n"], "other\né\n"),
        (["é\n"], "é\n"),
    ],
)
@pytest.mark.parametrize("known", [601, 561])
def test_only_the_replayed_text_is_left_out(pieces, left, known):
    output = ("é" * 300 + "\n").encode()
    replay = ReplayedOutput("step", output[:known], len(output))
    assert "".join(map(replay.remove_from, pieces)) == left
