"""One run across all four channels, with real daemons."""

import signal

import pytest

from tests.fakes.model import API_KEY, call
from tests.fakes.slack import APP_TOKEN, BOT_TOKEN, OPS
from tests.fakes.telegram import TOKEN
from tests.fakes.webhook import SECRET
from tests.support.mail import PASSWORD, outlook_reply
from tests.support.waiting import until
from tests.support.worktree import ANA, ONLY_ANA, agent_table, telegram_table


@pytest.mark.thorough
async def test_approved_on_telegram_answered_by_email_announced_in_slack_and_by_webhook(
    real_tree, sayso, telegram, slack, post, endpoint, model
):
    channels = (
        telegram_table(telegram),
        slack.table(),
        post.table(),
        endpoint.table(extra='events = ["run.verified"]'),
    )
    real_tree.configure(*channels, agent_table(model), ONLY_ANA, f'[[notify]]\nto = "slack:{OPS}"')
    model.will(call("ask", question="Which region?"), "Released to eu-west.")
    first = await sayso.serve()
    real_tree.add_job("release", prompt="Release it.", require_approval=True)

    on_slack, by_mail = await slack.message("Run release?"), await post.mail("Run release?")
    telegram.press(ANA, await telegram.message("Run release?"), "Approve")
    await until(lambda: "Approved by ana via telegram" in on_slack.text)
    assert (on_slack.buttons, (await post.mail("Approved by ana"))["In-Reply-To"]) == (
        {},
        by_mail["Message-ID"],
    )

    question = await post.mail("Which region?")
    await real_tree.run_is("waiting_answer", "release")
    await first.signal(signal.SIGKILL)
    second = await sayso.serve()
    post.append(outlook_reply(question, "eu-west, but slowly"))

    notice = await slack.message("release verified", OPS)
    event = await endpoint.event("run.verified")
    assert model.results() == ["eu-west, but slowly"]
    assert ("Released to eu-west." in notice.text, event["data"]["id"]) == (True, real_tree.run("release").id)
    await telegram.message("Answered by ana via email")

    assert (await second.signal(signal.SIGTERM)).status == 0
    unwanted = (TOKEN, BOT_TOKEN, APP_TOKEN, PASSWORD, SECRET, API_KEY, "Traceback", "WARNING", "ERROR")
    assert [word for word in unwanted if word in first.err + second.err] == []
