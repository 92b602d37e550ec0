"""The round trip through Postfix and Dovecot."""

import smtplib
from email import message_from_bytes, policy

import pytest
from imapclient import IMAPClient

from tests.support.mail import ANA, GATEWAY, outlook_reply, tap, text_of
from tests.support.mail_system import AWAY, PASSWORD, mail_system
from tests.support.waiting import until

pytestmark = pytest.mark.mail_servers


@pytest.fixture(scope="module")
def system():
    with mail_system() as running:
        yield running


async def serve(tree, sayso, system, approver, imap_security="tls"):
    imap_port = system.imaps if imap_security == "tls" else system.imap
    tree.configure(
        f'[people.away]\nemail = "{AWAY}"\n[people.gone]\nemail = "gone@elsewhere.test"',
        f'[policies.default]\napprovers = ["{approver}"]',
        f'[email]\naddress = "{GATEWAY}"\nca_file = "{system.ca_file}"',
        f'smtp = {{ host = "127.0.0.1", port = {system.smtp}, security = "starttls" }}',
        f'[email.imap]\nhost = "127.0.0.1"\nport = {imap_port}\nsecurity = "{imap_security}"',
        f'username = "{GATEWAY}"\npassword = "{PASSWORD}"',
    )
    return await sayso.serve()


def mailbox(system, address):
    with IMAPClient("127.0.0.1", system.imap, ssl=False, timeout=30) as client:
        client.login(address, PASSWORD)
        client.select_folder("INBOX", readonly=True)
        fetched = client.fetch(client.search(), ["BODY.PEEK[]"]).values()
    return [message_from_bytes(each[b"BODY[]"], policy=policy.default) for each in fetched]


async def arrival(system, address, matches):
    return (
        await until(
            lambda: [mail for mail in mailbox(system, address) if matches(mail)], f"mail for {address}"
        )
    )[0]


def send(system, mail):
    with smtplib.SMTP("127.0.0.1", system.smtp, local_hostname="client.test", timeout=30) as server:
        server.send_message(mail)


@pytest.mark.parametrize("security", ["tls", "starttls"])
async def test_a_tap_approves_and_a_reply_answers(real_tree, sayso, system, security):
    await serve(real_tree, sayso, system, "ana", security)
    real_tree.add_job(command="sayso ask Region", require_approval=True)
    approval = await real_tree.pending_ask()
    send(system, tap(await arrival(system, ANA, lambda mail: approval.id in text_of(mail)), "Approve"))
    await real_tree.run_is("waiting_answer")
    question = await real_tree.pending_ask()
    mail = await arrival(system, ANA, lambda mail: question.id in text_of(mail))
    send(system, outlook_reply(mail, "Zürich"))
    assert (await real_tree.run_is("verified")).output == "Zürich\n"
    follow_up = await arrival(system, ANA, lambda each: each["In-Reply-To"] == mail["Message-ID"])
    assert "Answered by ana via email" in text_of(follow_up)


async def test_a_real_vacation_reply_that_says_yes_is_no_answer_and_gets_none(real_tree, sayso, system):
    await serve(real_tree, sayso, system, "away")
    ask = real_tree.open_ask()
    ours = await arrival(system, AWAY, lambda mail: ask.id in text_of(mail))
    # Sieve respects our Auto-Submitted, so the same mail goes again as if a relay had dropped that.
    for header in ("Auto-Submitted", "X-Auto-Response-Suppress", "Delivered-To", "Return-Path"):
        del ours[header]
    send(system, ours)
    vacation = await arrival(system, GATEWAY, lambda mail: "vacation" in mail.get("Auto-Submitted", ""))
    assert (vacation["In-Reply-To"], text_of(vacation).strip()) == (ours["Message-ID"], "Yes")

    send(system, tap(ours, "Reject"))
    closed = await real_tree.closed(ask)
    assert (closed.status, [each.purpose for each in closed.deliveries]) == ("rejected", ["ask", "outcome"])


async def test_a_real_bounce_fails_the_delivery_and_leaves_the_ask_open(real_tree, sayso, system):
    await serve(real_tree, sayso, system, "gone")
    ask = real_tree.open_ask()
    await until(lambda: real_tree.event_types("ask.undelivered"))
    shown = await sayso.ok("asks", "show", ask.id)
    assert "pending (undelivered: reached nobody)" in shown
    assert "bounced: 5.1.1" in shown
