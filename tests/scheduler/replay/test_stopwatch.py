"""What counts as a lease's work."""

from scheduler.replay.stopwatch import Stopwatch


class Clock:
    now = 0

    def __call__(self):
        return self.now


def started(limit, worked, *, replaying):
    stopwatch = Stopwatch(limit, worked, replaying=replaying, clock=(clock := Clock()))
    stopwatch.start()
    return stopwatch, clock


def test_waiting_is_not_work_and_has_no_deadline():
    stopwatch, clock = started(20, 5, replaying=False)
    clock.now += 2
    stopwatch.stop()
    clock.now += 3600
    assert stopwatch.left is None
    stopwatch.start()
    clock.now += 1
    assert (stopwatch.seconds, stopwatch.left) == (3, 12)


def test_a_replay_is_free_but_each_gap_in_it_has_the_limit():
    stopwatch, clock = started(20, 19, replaying=True)
    for name in "abc":
        clock.now += 15
        assert stopwatch.left == 5
        stopwatch.note_replay(name)
    stopwatch.end_replay()
    assert (stopwatch.seconds, stopwatch.left) == (0, 1)


def test_a_step_gives_time_back_only_once_and_only_before_new_work():
    stopwatch, clock = started(20, 0, replaying=True)
    for _ in range(3):
        clock.now += 4
        stopwatch.note_replay("in a loop")
    stopwatch.end_replay()
    stopwatch.note_replay("late")
    assert stopwatch.seconds == 8
