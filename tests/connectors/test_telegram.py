"""The real client library against a strict fake."""

import pytest
from hypothesis import given, settings

from connectors.telegram import render
from gateway.delivery import health
from gateway.people import OPERATOR
from gateway.tables import deliveries
from tests.connectors.large_asks import LINK, large_asks
from tests.fakes import telegram_html
from tests.fakes.telegram import TOKEN, Message, Refused, rate_limit
from tests.support.waiting import until
from tests.support.worktree import ANA, BEN, ONLY_ANA, START, STRANGER, telegram_table

GROUP = -1001234


@pytest.fixture
async def running(tree, telegram):
    tree.configure(telegram_table(telegram), ONLY_ANA)
    await tree.start()
    return tree


async def start_with_group(tree, telegram, address=GROUP):
    telegram.chats.add(GROUP)
    tree.configure(telegram_table(telegram), ONLY_ANA + f'channels = ["telegram:{address}"]')
    await tree.start()


def problem(tree):
    return tree.read(health.overview, ["telegram"])[0].problem


async def delivery(tree, ask, **expected):
    def matching():
        found = tree.ask(ask).deliveries
        return next((each for each in found if all(getattr(each, k) == v for k, v in expected.items())), None)

    return await until(matching, f"a delivery with {expected}")


async def shows(message, outcome):
    await until(lambda: outcome in message.text, f"{outcome!r} in {message.text!r}")
    assert message.buttons == {}


@pytest.mark.parametrize(("word", "status"), [("Approve", "approved"), ("Reject", "rejected")])
async def test_a_button_decides_and_the_message_shows_it(running, telegram, word, status):
    ask = running.open_ask(body="to production")
    message = await telegram.message("to production")
    assert await telegram.toast(telegram.press(ANA, message, word)) == f"Recorded: {status}"
    assert running.ask(ask).outcome == f"{status} by ana via telegram"
    await shows(message, f"{status.capitalize()} by ana via telegram")


async def test_an_option_is_a_button(running, telegram):
    ask = running.open_ask("Colour?", "question", options=["Blue", "Green"])
    message = await telegram.message("Colour?")
    assert list(message.buttons) == ["Blue", "Green"]
    telegram.press(ANA, message, "Green")
    assert (await running.closed(ask)).answer == "Green"


async def test_a_reply_answers_the_message_that_it_replies_to_and_not_the_newest(running, telegram):
    older, newer = running.open_ask("Older?", "question"), running.open_ask("Newer?", "question")
    await telegram.message("Newer?")
    said = telegram.say(ANA, "/srv/app", reply_to=await telegram.message("Older?"))
    assert (await telegram.reply_to(said)).text == "Recorded: /srv/app"
    assert (running.ask(older).answer, running.ask(newer).status) == ("/srv/app", "pending")


async def test_text_that_replies_to_nothing_is_no_answer(running, telegram):
    ask = running.open_ask("Only one?", "question")
    await telegram.message("Only one?")
    assert "reply to the message" in (await telegram.reply_to(telegram.say(ANA, "blue"))).text
    assert running.ask(ask).status == "pending"


async def test_a_rejection_can_carry_a_reason(running, telegram):
    ask = running.open_ask()
    message = await telegram.message("Deploy?")
    telegram.say(ANA, "No, the tests are <red>", reply_to=message)
    await shows(message, "the tests are <red>")
    assert running.ask(ask).summary == "rejected by ana via telegram: the tests are <red>"


@pytest.mark.parametrize(
    ("fields", "text", "hint"),
    [
        ({}, "yes but only after lunch", "not a clear yes or no"),
        ({"kind": "question", "options": ["Blue", "Green"]}, "red", "Blue, Green"),
        ({"kind": "question"}, "", "only text"),
    ],
)
async def test_an_unusable_reply_is_told_how_to_answer(running, telegram, fields, text, hint):
    ask = running.open_ask(**fields)
    said = telegram.say(ANA, text, reply_to=await telegram.message("Deploy?"))
    assert hint in (await telegram.reply_to(said)).text
    assert running.ask(ask).status == "pending"


async def test_every_copy_closes_and_a_late_press_is_told_who_decided(tree, telegram):
    tree.configure(telegram_table(telegram))
    await tree.start()
    ask = tree.open_ask()
    anas, bens = await telegram.message("Deploy?", ANA), await telegram.message("Deploy?", BEN)
    telegram.press(ANA, anas, "Approve")
    assert "already approved by ana" in await telegram.toast(telegram.press(BEN, bens, "Reject"))
    await shows(bens, "Approved by ana")
    assert len(tree.ask(ask).decisions) == 1


@pytest.mark.parametrize(
    ("close", "outcome"),
    [
        (lambda tree, ask: tree.respond(ask, decision="approve"), "Approved by ana via cli"),
        (lambda tree, ask: tree.write(tree.app.asks.cancel, ask.id, OPERATOR), "Cancelled"),
        (lambda tree, ask: tree.advance(3600), "Expired with no answer"),
    ],
)
async def test_an_ask_that_closes_elsewhere_loses_its_buttons(running, telegram, close, outcome):
    ask = running.open_ask(timeout="1h")
    message = await telegram.message("Expires 2027-01-04 13:00:00 UTC")
    close(running, ask)
    await shows(message, outcome)


async def test_an_ask_that_closed_before_it_was_sent_is_not_sent(tree, telegram):
    tree.configure(telegram_table(telegram), ONLY_ANA)
    tree.respond(tree.open_ask("Stale?"), decision="approve")
    tree.open_ask("Fresh?")
    await tree.start()
    await telegram.message("Fresh?")
    assert len(telegram.messages) == 1


async def test_old_buttons_and_replies_work_after_a_restart(running, telegram):
    approval, question = running.open_ask(), running.open_ask("Colour?", "question")
    await delivery(running, question, status="sent")
    await running.stop()
    telegram.press(ANA, await telegram.message("Deploy?"), "Approve", accessible=False)
    telegram.say(ANA, "blue", reply_to=await telegram.message("Colour?"))
    await running.start()
    assert ((await running.closed(approval)).status, (await running.closed(question)).answer) == (
        "approved",
        "blue",
    )


async def test_an_update_is_stored_before_it_is_confirmed_and_a_repeat_is_ignored(running, telegram):
    ask = running.open_ask("Colour?", "question")
    confirmed = []
    telegram.on_confirm = lambda update: confirmed.append((update, running.ask(ask).status))
    telegram.say(ANA, "blue", reply_to=await telegram.message("Colour?"))
    await telegram.all_confirmed()
    ((update, status_when_confirmed),) = confirmed
    assert status_when_confirmed == "answered"
    telegram.push("message", update["message"])
    await telegram.reply_to(telegram.say(ANA, "/help"))
    assert [
        each.text for each in telegram.messages if each.replies_to == update["message"]["message_id"]
    ] == ["Recorded: blue"]


async def test_update_ids_that_start_anew_are_still_heard(running, telegram):
    await telegram.reply_to(telegram.say(ANA, "/help"))
    await telegram.all_confirmed()
    telegram.restart_update_ids(5)
    assert "Hello ana" in (await telegram.reply_to(telegram.say(ANA, "/help"))).text


async def test_a_message_that_was_posted_but_never_recorded_still_works(running, telegram):
    telegram.lose_next_reply = True
    ask = running.open_ask("Colour?", "question")
    await delivery(running, ask, attempts=1, status="pending")
    running.advance(1)
    first, second = await telegram.message("Colour?"), await telegram.message("Colour?", nth=1)
    telegram.say(ANA, "blue", reply_to=first)
    await shows(first, "Answered by ana")
    await shows(second, "Answered by ana")


async def test_a_look_alike_of_our_message_routes_nothing(running, telegram):
    ask = running.open_ask()
    real = await telegram.message("Deploy?")
    forged = Message(
        ANA, 99, real.text.replace("Deploy?", "Lunch?"), author={"id": 5, "is_bot": True, "first_name": "x"}
    )
    assert "Nothing was decided" in (await telegram.reply_to(telegram.say(ANA, "yes", reply_to=forged))).text
    assert running.ask(ask).status == "pending"


async def test_a_failed_toast_does_not_keep_the_buttons_and_a_failed_edit_is_retried(running, telegram):
    telegram.faults["answerCallbackQuery"].append(Refused(400, "Bad Request: query is too old"))
    telegram.faults["editMessageText"].append(Refused(502, "Bad Gateway"))
    ask = running.open_ask()
    message = await telegram.message("Deploy?")
    telegram.press(ANA, message, "Approve")
    await delivery(running, ask, purpose="outcome", attempts=1)
    running.advance(1)
    await shows(message, "Approved")


@pytest.mark.parametrize("data", ["junk", "ask_unknown:approve", "{id}:7", "{id}:-1", "{id}:²"])
async def test_a_press_with_made_up_data_decides_nothing(running, telegram, data):
    ask = running.open_ask("Colour?", "question", options=["Blue"])
    press = telegram.press(ANA, await telegram.message("Colour?"), data=data.format(id=ask.id))
    assert "Recorded" not in await telegram.toast(press)
    assert running.ask(ask).status == "pending"


async def test_in_a_group_only_approvers_count(tree, telegram):
    await start_with_group(tree, telegram)
    ask = tree.open_ask()
    message = await telegram.message("Deploy?", GROUP)
    for user in (BEN, STRANGER):
        assert "not an approver" in await telegram.toast(telegram.press(user, message, "Approve"))
    anonymous = telegram.say(ANA, "yes", reply_to=message, sender_chat={"id": GROUP, "type": "supergroup"})
    assert "not an approver" in (await telegram.reply_to(anonymous)).text
    telegram.say(ANA, "yes", reply_to=message, kind="edited_message")
    await telegram.reply_to(telegram.say(ANA, "/help", chat=GROUP))
    assert (tree.ask(ask).status, tree.event_types("ask.refused")) == ("pending", ["ask.refused"] * 3)
    telegram.press(ANA, message, "Approve")
    await shows(message, "Approved by ana")


async def test_in_a_forum_topic_chatter_is_ignored_and_replies_count(tree, telegram):
    await start_with_group(tree, telegram, f"{GROUP}/45")
    ask = tree.open_ask("Colour?", "question")
    message = await telegram.message("Colour?", GROUP)
    telegram.say(ANA, "chatter", reply_to=Message(GROUP, 45, "", topic=45))
    receipt = await telegram.reply_to(telegram.say(ANA, "blue", reply_to=message))
    assert (tree.ask(ask).answer, message.topic, receipt.topic, len(telegram.messages)) == ("blue", 45, 45, 2)


async def test_a_group_that_became_a_supergroup_is_followed(tree, telegram):
    telegram.migrated[-5] = GROUP
    await start_with_group(tree, telegram, -5)
    ask = tree.open_ask("Colour?", "question")
    message = await telegram.message("Colour?", GROUP)
    telegram.say(ANA, "blue", reply_to=message)
    await shows(message, "Answered by ana")
    assert tree.ask(ask).deliveries[0].address == str(GROUP)


async def test_a_supergroup_under_its_old_id_gets_one_copy_of_an_ask_and_more_on_request(tree, telegram):
    telegram.migrated[-5] = GROUP
    telegram.chats.add(GROUP)
    rules = 'channels = ["telegram:-5"]\nremind = "1h"\n[[notify]]\non = "ask.*"\nto = "telegram:-5"'
    tree.configure(telegram_table(telegram), ONLY_ANA + rules)
    await tree.start()
    ask = tree.open_ask()
    await delivery(tree, ask, status="sent")
    tree.advance(3600)
    await until(lambda: tree.event_types("ask.reminded"))
    assert [each.purpose for each in tree.read(lambda tx: tx.find_all(deliveries))] == ["ask", "reminder"]
    telegram.say(ANA, "/pending", chat=GROUP)
    await until(lambda: [each.purpose for each in tree.ask(ask).deliveries].count("ask") == 2)


async def test_pending_sends_ones_open_asks_again(running, telegram):
    ask = running.open_ask()
    running.respond(running.open_ask("Closed?"), decision="approve")
    original = await telegram.message("Deploy?")
    await delivery(running, ask, status="sent")
    assert "Nothing is waiting" in (await telegram.reply_to(telegram.say(BEN, "/pending"))).text
    telegram.say(ANA, "/pending@SaysoTestBot")
    telegram.press(ANA, await telegram.message("Deploy?", nth=1), "Approve")
    await shows(original, "Approved")


async def test_pending_shows_nothing_in_a_group_that_the_policy_does_not_name(running, telegram):
    running.open_ask()
    assert "Nothing is waiting" in (await telegram.reply_to(telegram.say(ANA, "/pending", chat=GROUP))).text


async def test_start_tells_a_newcomer_what_to_put_in_the_config(running, telegram):
    assert f"telegram = {STRANGER}" in (await telegram.reply_to(telegram.say(STRANGER, "/start"))).text
    assert f"telegram:{GROUP}" in (await telegram.reply_to(telegram.say(ANA, "/start", chat=GROUP))).text


async def test_hostile_text_stays_text(running, telegram):
    hostile = '</pre></code><a href="https://evil.example">x</a> &amp; *_` @everyone /pending \u202e'
    running.open_ask(hostile, "question", body=hostile, options=[hostile, "ok"], allow_other=True)
    message = await telegram.message("evil.example")
    assert message.text.count(hostile.replace("\u202e", "⟨U+202E⟩")) == 3
    receipt = await telegram.reply_to(telegram.say(ANA, f"{hostile}!", reply_to=message))
    await shows(message, "Answered")
    assert not any("evil" in each.live_text or "@" in each.live_text for each in (message, receipt))


async def test_what_does_not_fit_comes_whole_as_a_file_before_the_buttons(running, telegram):
    body = "😀<" * 20_000 + "; rm -rf /"
    telegram.faults["sendMessage"].append(rate_limit(1))
    ask = running.open_ask(body=body)
    await delivery(running, ask, attempts=1)
    running.advance(1)
    message = await telegram.message("This is only the start")
    file, _ = telegram.messages
    assert body in file.document.decode()
    telegram.say(ANA, "no, " + "😀" * 2000, reply_to=message)
    await shows(message, "Rejected")


@settings(max_examples=100)
@given(ask=large_asks())
def test_every_state_of_every_ask_fits_in_a_message(ask):
    markup = render.message(ask, LINK)
    text, _ = telegram_html.parse(markup)
    assert len(text.encode("utf-16-le")) // 2 <= 4096
    assert len(markup.encode()) <= 32768
    assert render.ask_named_in(text) == ask.id


async def test_a_rate_limit_is_waited_out_and_delays_no_other_chat(tree, telegram):
    tree.configure(telegram_table(telegram))
    await tree.start()
    telegram.faults["sendMessage"].append(rate_limit(30))
    ask = tree.open_ask()
    limited, other = (
        await delivery(tree, ask, status="pending", attempts=1),
        await delivery(tree, ask, status="sent"),
    )
    assert ("429" in limited.error, (limited.due_at - START).total_seconds()) == (True, 30)
    tree.advance(29)
    await delivery(tree, tree.open_ask("Later?"), address=other.address, status="sent")
    assert {str(each.chat) for each in telegram.messages} == {other.address}
    tree.advance(1)
    await telegram.message("Later?", int(limited.address))
    await telegram.message("Deploy?", int(limited.address))


async def test_a_blocked_bot_is_shown_leaves_the_ask_open_and_recovers(running, telegram):
    telegram.blocked.add(ANA)
    ask = running.open_ask()
    assert "blocked by the user" in (await delivery(running, ask, status="failed")).error
    assert (running.ask(ask).status, running.event_types("delivery")) == ("pending", ["delivery.failed"])
    telegram.unblock(ANA)
    assert (await telegram.message("Deploy?")).buttons


async def test_an_ask_from_before_someone_pressed_start_reaches_them_then(running, telegram):
    telegram.chats.remove(ANA)
    assert "press Start" in (await delivery(running, running.open_ask(), status="failed")).error
    telegram.say(ANA, "/start")
    assert (await telegram.message("Deploy?")).buttons


async def test_an_outage_is_shown_and_retries_survive_a_restart(running, telegram):
    await until(lambda: telegram.polling)
    await telegram.stop()
    ask = running.open_ask()
    assert "cannot be reached" in (await delivery(running, ask, attempts=1)).error
    assert "cannot be reached" in await until(lambda: problem(running))
    await running.stop()
    await running.start()
    await telegram.start()
    running.advance(1)
    await until(lambda: running.advance(1) or telegram.messages)
    telegram.press(ANA, telegram.messages[0], "Approve")
    assert ((await running.closed(ask)).status, problem(running)) == ("approved", None)


async def test_another_poller_is_shown_and_outlasted(running, telegram):
    await until(lambda: telegram.polling)
    telegram.rival_polls()
    assert "another program is polling" in await until(lambda: problem(running))
    await telegram.reply_to(telegram.say(ANA, "/help"))
    assert problem(running) is None


async def test_a_webhook_is_reported_and_not_deleted(tree, telegram):
    telegram.webhook = True
    tree.configure(telegram_table(telegram))
    await tree.start()
    assert "has a webhook" in await until(lambda: problem(tree))
    assert "deleteWebhook" not in dict(telegram.calls)


async def test_a_wrong_token_is_reported_and_not_repeated(tree, telegram, caplog):
    tree.configure(telegram_table(telegram, token=TOKEN + "x"), ONLY_ANA)
    await tree.start()
    error = (await delivery(tree, tree.open_ask(), attempts=1, status="pending")).error
    assert "refused the bot token" in error == await until(lambda: problem(tree))
    assert TOKEN not in error + caplog.text


async def test_an_update_that_cannot_be_parsed_blocks_no_other(running, telegram):
    ask = running.open_ask()
    message = await telegram.message("Deploy?")
    telegram.push("message", {"message_id": 1, "date": 1, "chat": {}})
    telegram.press(ANA, message, "Approve")
    assert (await running.closed(ask)).status == "approved"


async def test_a_reply_to_our_hint_counts_for_its_ask(running, telegram):
    ask = running.open_ask()
    hint = await telegram.reply_to(telegram.say(ANA, "hmm", reply_to=await telegram.message("Deploy?")))
    await delivery(running, ask, purpose="reply", status="sent")
    telegram.say(ANA, "yes", reply_to=hint)
    assert (await running.closed(ask)).status == "approved"


async def test_an_outcome_that_met_a_blocked_bot_is_shown_after_unblocking(running, telegram):
    ask = running.open_ask()
    message = await telegram.message("Deploy?")
    telegram.blocked.add(ANA)
    running.respond(ask, decision="approve")
    await delivery(running, ask, purpose="outcome", status="failed")
    telegram.unblock(ANA)
    await shows(message, "Approved")
