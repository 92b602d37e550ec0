"""Whether messages get through to each destination."""

import pytest
from aiohttp import web

from gateway.channels import channel_tests
from gateway.delivery import outbox
from gateway.delivery.destination_health import BOUNCE_SECONDS
from gateway.model.people import OPERATOR
from gateway.store.tables import deliveries
from operator_api.runtime import channel_reports
from tests.connectors.test_files import ask_with, bounce
from tests.fakes.slack import Refused as SlackRefused
from tests.fakes.telegram import Refused, rate_limit
from tests.fakes.webhook import FakeEndpoint
from tests.support import mail
from tests.support.waiting import until
from tests.support.worktree import BEN, ONLY_ANA, START, telegram_table


def destinations(tree):
    (channel,) = tree.read(channel_reports.of_all, tree.app.config)
    return {each.name: each for each in channel.destinations}


def states(tree):
    return {name: each.status for name, each in destinations(tree).items()}


async def try_out(tree, person=None):
    (channel,) = tree.app.config.channels
    test = tree.write(channel_tests.send, tree.app.config, OPERATOR, channel, person)
    await until(lambda: all(each.attempts for each in tree.read(channel_tests.results, test)))


async def tried(tree, ask, count=1):
    await until(lambda: sum(each.attempts for each in tree.read(outbox.of_ask, ask.id)) == count)
    return ask


@pytest.fixture
async def blocked(tree, telegram):
    """Ben has blocked the bot, and an ask has shown it."""
    tree.configure(telegram_table(telegram))
    telegram.blocked.add(BEN)
    assert states(tree) == {"ana": "untried", "ben": "untried"}
    await tree.start()
    await tried(tree, tree.open_ask(), 2)


async def test_a_failure_outlasts_the_success_of_others_and_its_own_delivery(tree, blocked):
    tree.advance(10)
    await try_out(tree, "ben")
    await try_out(tree, "ana")
    tree.write(lambda tx: tx.delete(deliveries))
    assert list(states(tree).items()) == [("ben", "failing"), ("ana", "working")]
    ben = destinations(tree)["ben"]
    assert ("bot was blocked" in ben.problem, ben.since) == (True, START)


@pytest.mark.thorough
async def test_it_ends_when_a_message_gets_through(tree, telegram, blocked):
    telegram.blocked.clear()
    await try_out(tree, "ben")
    assert (states(tree)["ben"], destinations(tree)["ben"].problem) == ("working", None)


@pytest.mark.thorough
async def test_it_ends_when_the_bot_is_unblocked_with_nothing_to_send(tree, telegram, blocked):
    tree.write(lambda tx: tx.delete(deliveries))
    telegram.unblock(BEN)
    await until(lambda: states(tree)["ben"] == "working")


@pytest.mark.thorough
async def test_an_account_that_has_left_the_config_is_not_reported(tree, blocked):
    tree.config_path.write_text(tree.config_path.read_text().replace(f"telegram = {BEN}", ""))
    await until(lambda: states(tree) == {"ana": "working"})


@pytest.mark.parametrize(
    ("refusal", "status"),
    [
        (Refused(400, "Bad Request: message to edit not found"), "working"),
        (Refused(400, "Bad Request: message is too long"), "working"),
        (rate_limit(5), "working"),
        (Refused(400, "Bad Request: chat not found"), "failing"),
        (Refused(400, "Bad Request: not enough rights to send text messages to the chat"), "failing"),
    ],
)
@pytest.mark.thorough
async def test_the_fault_of_one_message_is_not_the_destinations(tree, telegram, refusal, status):
    tree.configure(telegram_table(telegram), ONLY_ANA)
    await tree.start()
    ask = await tried(tree, tree.open_ask())
    telegram.faults["editMessageText"].append(refusal)
    tree.respond(ask, decision="approve")
    await tried(tree, ask, 2)
    assert states(tree)["ana"] == status


@pytest.mark.thorough
@pytest.mark.parametrize(("error", "status"), [("message_not_found", "working"), ("is_archived", "failing")])
async def test_slack_too_tells_the_message_from_the_place(tree, slack, error, status):
    tree.configure(slack.table(), ONLY_ANA)
    await tree.start()
    ask = await tried(tree, tree.open_ask())
    slack.faults["chat.update"].append(SlackRefused(error))
    tree.respond(ask, decision="approve")
    await tried(tree, ask, 2)
    assert states(tree)["ana"] == status


async def test_each_webhook_has_its_own_state(tree, endpoint):
    async with FakeEndpoint() as other:
        tree.configure(endpoint.table("ops"), other.table("log"))
        endpoint.responses.append(web.Response(status=500))
        await tree.start()
        await try_out(tree)
        assert states(tree) == {"ops": "failing", "log": "working"}
        assert destinations(tree)["ops"].problem == "the endpoint answered 500"
        tree.advance(2)
        await until(lambda: states(tree)["ops"] == "working")


@pytest.mark.thorough
async def test_an_endpoint_that_keeps_asking_for_a_wait_fails(tree, endpoint):
    tree.configure(endpoint.table())
    endpoint.responses += [web.Response(status=503, headers={"Retry-After": "1"}) for _ in range(3)]
    await tree.start()
    test = tree.write(channel_tests.send, tree.app.config, OPERATOR, "webhooks")
    for attempts, status in enumerate(["untried", "untried", "failing"], 1):
        await until(lambda n=attempts: tree.read(channel_tests.results, test)[0].attempts == n)
        assert states(tree)["ops"] == status
        tree.advance(1)


@pytest.mark.thorough
@pytest.mark.parametrize("proof", ["a test", "no bounce"])
async def test_after_a_bounce_a_mail_that_is_merely_taken_proves_nothing(tree, post, proof):
    tree.configure(post.table(), ONLY_ANA)
    await tree.start()
    post.append(bounce(await post.mail(tree.open_ask().id)))
    await until(lambda: states(tree)["ana"] == "failing")
    await tried(tree, tree.open_ask())
    assert destinations(tree)["ana"].problem.startswith("bounced: ")
    if proof == "a test":
        await try_out(tree, "ana")
    else:
        tree.advance(BOUNCE_SECONDS)
    assert states(tree)["ana"] == "working"


@pytest.mark.thorough
async def test_a_mail_that_is_too_big_leaves_its_address_alone(tree, post):
    tree.configure(post.table(), ONLY_ANA)
    await tree.start()
    ask = await ask_with(tree, {"plan": b"+ 1"})
    post.append(bounce(await post.mail(ask.id)))
    await tried(tree, ask, 2)
    post.smtp.refusals[mail.ANA] = "552 5.3.4 Message too big"
    await tried(tree, tree.open_ask())
    assert states(tree)["ana"] == "working"
