"""How long a run has worked."""

import pytest

from scheduler.dispatch.dispatcher import recover
from scheduler.dispatch.queue import RunFilter
from scheduler.replay.lease import Lease
from scheduler.state import queries, work_time
from tests.support.waiting import until


def worked(tree):
    return sum(attempt.worked for attempt in tree.run().history)


def claimed(tree):
    tree.add_job(schedule={"manual": True})
    run = tree.operate("run_now")
    tree.write(tree.app.queue.claim, RunFilter(), 1)
    return Lease.of(tree.read(queries.run_row, run.id))


def test_it_grows_between_reports_but_not_once_they_stop(tree):
    lease = claimed(tree)
    tree.advance(2)
    assert worked(tree) == 2
    tree.write(tree.app.queue.note_work, lease, 29)
    tree.advance(1)
    assert worked(tree) == 30
    tree.advance(3600)
    assert worked(tree) < 35


async def test_after_a_crash_the_last_report_stands(tree):
    lease = claimed(tree)
    tree.write(tree.app.queue.note_work, lease, 29)
    tree.advance(3600)
    await recover(tree.app.store, tree.app.queue, RunFilter())
    tree.write(tree.app.queue.note_work, lease, 99)
    assert (tree.run().status, worked(tree)) == ("queued", 29)


def test_an_hour_of_work_takes_few_reports():
    seconds, reports = 0, 0
    while seconds < 3600:
        seconds, reports = seconds + work_time.pause_after(seconds), reports + 1
    assert reports < 100


@pytest.mark.thorough
@pytest.mark.one_machine
async def test_a_killed_daemon_has_kept_count(real_tree, sayso):
    daemon = await sayso.serve()
    real_tree.add_job(command="sleep 60")
    await until(lambda: real_tree.runs() and worked(real_tree) > 6.5)
    daemon.process.kill()
    await daemon.process.wait()
    await sayso.serve()
    await real_tree.pending_ask()
    assert 5.5 < worked(real_tree) < 10
