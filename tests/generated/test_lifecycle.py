"""Operators, approvers, workers and time, in any order."""

import shutil
from contextlib import suppress
from itertools import count

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from gateway.model.ask_requests import AskRequest
from gateway.model.people import OPERATOR
from gateway.store import events
from gateway.util.errors import AlreadyClosed, Conflict, Invalid, NotAllowed, NotFound
from scheduler.replay.interruptions import review
from scheduler.replay.lease import Failed, Finished, Interrupted, Parked
from scheduler.replay.ledger import StepResult
from scheduler.state import queries
from scheduler.state.models import RunQuery
from tests.scheduler.stepping import claim, release
from tests.support.worktree import ManualClock, Worktree, person

POLICIES = """
[policies.default]
timeout = "1h"
[policies.both]
quorum = 2
[policies.ana]
approvers = ["ana"]
"""
QUORUMS = {"default": 1, "both": 2, "ana": 1}
NAMES = st.sampled_from(["a", "b"])
PEOPLE = st.sampled_from(["ana", "ben"])
ANY = st.integers(0, 7)
SCHEDULES = st.sampled_from([{"at": "now"}, {"interval": 60}, {"cron": "*/5 * * * *"}])
JOBS = st.fixed_dictionaries(
    {
        "schedule": SCHEDULES,
        "require_approval": st.booleans(),
        "policy": st.sampled_from(list(QUORUMS)),
        "retries": st.integers(0, 1),
    }
)
REFUSALS = (Conflict, Invalid, NotAllowed, NotFound)
OUTCOMES = ("approved", "rejected", "answered", "expired", "cancelled")


def one_of(things, number):
    return things[number % len(things)]


class Lifecycle(RuleBasedStateMachine):
    """Only people's requests may be refused. Whatever the daemon does of itself must succeed."""

    def __init__(self, folder):
        super().__init__()
        self.tree = Worktree(folder, ManualClock())
        self.tree.configure(POLICIES)
        self.commands = (f"./deploy {number}" for number in count())
        self.working = []
        self.asks, self.runs, self.record = {}, {}, []
        self.vouched_for = set()
        """Commands for which one person's approve or run-now was accepted, which counts as a yes."""
        self.executed = set()

    def teardown(self):
        self.tree.close()

    @initialize(job=JOBS)
    def begin(self, job):
        self.add_job("a", job, propose=False)
        self.pass_time(300)

    # Operators

    @rule(name=NAMES, job=JOBS, propose=st.booleans())
    def add_job(self, name, job, propose):
        way_in = {"approval": "manual", "propose": True} if propose else {}
        with suppress(Conflict):
            self.tree.add_job(name, command=next(self.commands), **job, **way_in)

    @rule(name=NAMES, change=st.sampled_from([{}, {"propose": True}]) | JOBS)
    def change_job(self, name, change):
        with suppress(NotFound):
            self.tree.update_job(name, command=next(self.commands), **change)

    @rule(
        name=NAMES,
        operation=st.sampled_from(["approve", "run_now", "enable", "disable", "reject", "remove"]),
        by=PEOPLE,
    )
    def operate(self, name, operation, by):
        with suppress(*REFUSALS):
            self.tree.operate(operation, name, person(by))
            if operation in ("approve", "run_now"):
                job = self.tree.job(name)
                if job.policy == "default" or (job.policy, by) == ("ana", "ana"):
                    self.vouched_for.add(job.command)

    @precondition(lambda self: self.runs)
    @rule(which=ANY)
    def cancel_run(self, which):
        with suppress(Conflict, NotFound):
            self.tree.write(self.tree.app.runs.cancel, one_of(list(self.runs), which), OPERATOR)

    # Approvers

    @precondition(lambda self: self.pending())
    @rule(which=ANY, by=st.sampled_from([["ana", "ben"], ["ana"], ["ben"]]), no=st.booleans())
    def answer(self, which, by, no):
        ask = one_of(self.pending(), which)
        said = {"decision": "reject" if no else "approve"}
        for name in by:
            with suppress(NotAllowed, Conflict):
                self.tree.respond(
                    ask, name, **(said if ask.kind == "approval" else {"text": ask.options[no]})
                )

    @precondition(lambda self: len(self.asks) > len(self.pending()))
    @rule(which=ANY)
    def answer_too_late(self, which):
        closed = [ask for ask in self.asks.values() if ask.status != "pending"]
        with pytest.raises(AlreadyClosed):
            self.tree.respond(one_of(closed, which), decision="approve")

    @precondition(lambda self: self.pending())
    @rule(which=ANY)
    def withdraw(self, which):
        with suppress(AlreadyClosed):
            self.tree.write(self.tree.app.asks.cancel, one_of(self.pending(), which).id, OPERATOR)

    # The daemon

    @rule(seconds=st.sampled_from([0, 300, 3600, -600]))
    def pass_time(self, seconds):
        self.tree.advance(seconds)
        for lease in claim(self.tree):
            self.check_that_it_may_start(lease)
            if outcome := self.tree.write(
                review, self.tree.app.asks, self.tree.app.ledger, lease, self.tree.app.config.secrets
            ):
                release(self.tree, lease, outcome)
            else:
                self.working.append(lease)

    @precondition(lambda self: self.working)
    @rule(which=ANY, end=st.sampled_from(["finish", "ask", "fail", "die", "die in the step"]))
    def work(self, which, end):
        """As a script would that has one step and then perhaps an ask."""
        lease = one_of(self.working, which)
        self.working.remove(lease)
        if self.runs[lease.run_id].finished_at:
            with pytest.raises(Conflict):
                self.tree.write(self.tree.app.ledger.begin_step, lease, "late", "./late")
            release(self.tree, lease, Finished("too late"))
        else:
            release(self.tree, lease, self.script(lease, end))

    def script(self, lease, end):
        write, ledger = self.tree.write, self.tree.app.ledger
        if write(ledger.begin_step, lease, "migrate", "./migrate") == "run":
            assert lease.run_id not in self.executed, "a finished step ran again"
            if end == "die in the step":
                return Interrupted()
            write(ledger.finish_step, lease, "migrate", StepResult(0, b""))
            self.executed.add(lease.run_id)
        if end == "ask":
            ask = write(ledger.ask, lease, "go", AskRequest(kind="approval", title="Go on?"))
            return Parked() if ask.status == "pending" else Finished(ask.status)
        return {"finish": Finished("done"), "fail": Failed("exit status 1")}.get(end, Interrupted())

    # What must hold

    def check_that_it_may_start(self, lease):
        job = lease.plan.definition
        shown_and_approved = any(
            (ask.run_id, ask.status) == (lease.run_id, "approved") and job.command in ask.body.splitlines()
            for ask in self.asks.values()
        )
        assert not job.require_approval or shown_and_approved or job.command in self.vouched_for

    def pending(self):
        return [ask for ask in self.asks.values() if ask.status == "pending"]

    @invariant()
    def all_is_in_order(self):
        news = self.tree.read(events.after, self.record[-1].id if self.record else 0, 10_000)
        self.record += news
        mentioned = [each.data.get("id") or "" for each in news]
        self.refresh(self.asks, "ask_", mentioned, self.tree.app.asks.get, "closed_at")
        self.refresh(self.runs, "run_", mentioned, queries.get_run, "finished_at")
        self.check_asks()
        self.check_that_no_run_is_stuck()
        self.check_jobs()

    def refresh(self, known, prefix, mentioned, get, end):
        still_open = [id for id, thing in known.items() if not getattr(thing, end)]
        for id in dict.fromkeys(each for each in (*still_open, *mentioned) if each.startswith(prefix)):
            before, known[id] = known.get(id), self.tree.read(get, id)
            assert not getattr(before, end, None) or before.status == known[id].status, f"{id} ended twice"

    def check_asks(self):
        told = [
            (each.data["id"], each.type) for each in self.record if each.type.removeprefix("ask.") in OUTCOMES
        ]
        closed = [(ask.id, f"ask.{ask.status}") for ask in self.asks.values() if ask.status != "pending"]
        assert sorted(told) == sorted(closed)
        for ask in self.asks.values():
            yes = {each.person for each in ask.decisions if each.decision == "approve"}
            assert ask.status != "approved" or len(yes) >= QUORUMS[ask.policy]
            assert ask.policy != "ana" or yes <= {"ana"}

    def check_that_no_run_is_stuck(self):
        asking = {ask.run_id for ask in self.pending()}
        for run in self.runs.values():
            assert (run.id in asking) == run.status.startswith("waiting"), run.status
            assert (run.due_at is not None) == (run.status in ("queued", "backoff")), run.status
            assert run.status != "running" or run.id in {lease.run_id for lease in self.working}

    def check_jobs(self):
        under_way = [run for run in self.runs.values() if not run.finished_at]
        jobs = self.tree.read(queries.job_page, RunQuery()).items
        assert sorted((run.job, run.id) for run in under_way) == sorted(
            (job.name, job.open_run) for job in jobs if job.open_run
        )
        proposals = {ask.id for ask in self.pending() if ask.run_id is None}
        assert proposals == {job.proposal_ask for job in jobs} - {None}
        for job in jobs:
            assert (job.status in ("waiting_approval", "executing")) == bool(job.open_run)
            if job.enabled and job.status != "proposed" and not job.open_run and not job.schedule.at:
                assert job.next_run_at, "a job that is switched on will never fire"


@pytest.mark.parametrize(
    ("examples", "steps"),
    [(6, 25), pytest.param(50, 50, marks=pytest.mark.thorough)],
    ids=["quick", "deep"],
)
def test_the_guarantees_hold_in_any_order(examples, steps, tmp_path_factory, _empty_store):
    def machine():
        folder = tmp_path_factory.mktemp("lifecycle")
        shutil.copytree(_empty_store, folder / ".sayso")
        return Lifecycle(folder)

    effort = settings(
        max_examples=examples, stateful_step_count=steps, suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(machine, settings=effort)
