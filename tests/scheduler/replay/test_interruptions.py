"""What follows when a worker is cut off. tests/end_to_end does the same to real processes."""

import pytest

from gateway.model.people import OPERATOR
from scheduler.replay.interruptions import FAIL, RUN_AGAIN, TREAT_AS_DONE, review
from scheduler.replay.lease import Failed, Finished, Interrupted, Parked
from scheduler.replay.ledger import Replay, StepResult
from tests.scheduler.stepping import claim, release
from tests.support.worktree import person


def cut_off(tree, *steps):
    tree.add_job(command="./deploy")
    (lease,) = claim(tree)
    for name in steps:
        tree.write(tree.app.ledger.begin_step, lease, name, f"./{name}")
    release(tree, lease, Interrupted())


def reviewed(tree):
    (lease,) = claim(tree)
    return lease, tree.write(review, tree.app.asks, tree.app.ledger, lease, tree.app.config.secrets)


def asked(tree):
    lease, outcome = reviewed(tree)
    assert outcome == Parked()
    release(tree, lease, outcome)
    (ask,) = tree.asks("pending")
    return ask


@pytest.mark.parametrize(
    ("choice", "outcome"), [(RUN_AGAIN, type(None)), (TREAT_AS_DONE, Finished), (FAIL, Failed)]
)
def test_a_person_settles_a_whole_command(tree, choice, outcome):
    cut_off(tree)
    tree.respond(asked(tree), text=choice)
    assert isinstance(reviewed(tree)[1], outcome)


def test_no_answer_fails_the_run_for_good(tree):
    cut_off(tree, "migrate")
    tree.write(tree.app.asks.cancel, asked(tree).id, OPERATOR)
    release(tree, *reviewed(tree))
    assert (tree.run().status, tree.run().reason.split(";")[0]) == (
        "failed",
        "executor_died: step 'migrate' was interrupted",
    )


def test_a_second_interruption_is_a_second_question(tree):
    cut_off(tree)
    tree.respond(first := asked(tree), text=RUN_AGAIN)
    release(tree, reviewed(tree)[0], Interrupted())
    assert asked(tree).id != first.id


def test_a_crash_while_asking_does_not_lose_the_question(tree):
    cut_off(tree)
    release(tree, reviewed(tree)[0], Interrupted())
    assert [asked(tree).id] == [ask.id for ask in tree.asks()]


def test_a_step_and_the_step_inside_it_are_one_question_and_its_neighbour_another(tree):
    cut_off(tree, "deploy", "deploy/copy", "notify")
    tree.respond(asked(tree), text=TREAT_AS_DONE)
    tree.respond(asked(tree), text=RUN_AGAIN)
    lease, outcome = reviewed(tree)
    assert (outcome, [ask.body for ask in tree.asks()]) == (None, ["./deploy", "./notify"])
    begun = [tree.write(tree.app.ledger.begin_step, lease, name, "") for name in ("deploy", "notify")]
    assert begun == [Replay(StepResult(0, b"", truncated=True), same_command=False), "run"]


@pytest.mark.parametrize(("decision", "outcome"), [("approve", type(None)), ("reject", Failed)])
def test_a_requester_who_may_not_approve_cannot_repeat_a_gated_command_alone(tree, decision, outcome):
    tree.configure("[policies.default]\nrequester_may_approve = false")
    tree.add_job(schedule={"manual": True}, require_approval=True, params={"version": {}})
    tree.operate("run_now", by=person("ana"), params={"version": "1.2"})
    tree.respond(tree.asks("pending")[0], by="ben", decision="approve")
    release(tree, *claim(tree), Interrupted())
    tree.respond(asked(tree), by="ana", text=RUN_AGAIN)
    again = asked(tree)
    assert (again.kind, again.approvers, again.body.endswith("version:\n1.2")) == ("approval", ["ben"], True)
    tree.respond(again, by="ben", decision=decision)
    assert isinstance(reviewed(tree)[1], outcome)
