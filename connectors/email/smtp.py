"""Handing a mail to the SMTP server."""

import asyncio
import re
import socket
from collections.abc import Awaitable, Callable, Collection
from email.message import EmailMessage

import aiosmtplib

from connectors.api import CannotSend, Result, Retry, Sent, Undeliverable
from connectors.email import keys
from connectors.email.oauth import AccessTokens
from connectors.email.settings import EmailSettings

_TIMEOUT_SECONDS = 30
_TOO_LARGE = 552
_NOT_SIGNED_IN = (530, 534, 535, 538)
# Servers give these as final, and in answer to the recipient or the text. Yet they are about our account.
_ABOUT_THE_MAIL = re.compile(
    r"\b5\.(?:2\.3|3\.4|6\.\d+)\b|too (?:big|large|long)|message size", re.IGNORECASE
)
_ABOUT_THE_SENDER = re.compile(
    r"""
      ^5\.(
          1\.[78]                               # our address is bad, or blocked
        | 4\.5 | 1\.90 | 7\.23[236]             # a sending quota: Gmail's, and Microsoft's
        | 2\.25\d | 7\.60                       # Microsoft: this account may not send as that address
        | 7\.([89] | 11 | 14 | 57 | 64 | 139)   # signing in
        | 7\.2[0-7]                             # SPF, DKIM, DMARC and reverse DNS
        | 7\.(50[1-3] | 70\d | 750)             # Microsoft: the account or the tenant is barred
      )\b
    | SendAsDenied | OutboundSpam | Submission\S*Quota
    | (sender(\ address)? | client\ host)\ rejected | not\ (allowed|permitted|authori[sz]ed)\ to\ send\ as
    | (sending|relay|outgoing\ mail)\ (limit|quota|rate)
    | relay(ing)?\ (access\ )?(denied|not\ permitted) | (unable\ to|credentials\ for)\ relay
    | authentication\ (is\ )?required
    """,
    re.IGNORECASE | re.VERBOSE,
)


class Smtp:
    def __init__(self, settings: EmailSettings, tokens: AccessTokens | None) -> None:
        self._sender = settings.address
        self._server = settings.smtp
        self._tls = settings.tls_context()
        self._tokens = tokens if self._server.username and not self._server.password else None

    async def send(self, mail: EmailMessage, to: str) -> Result:
        content = await asyncio.to_thread(mail.as_bytes)
        return await self._session(lambda client: client.sendmail(self._sender, [to], content))

    async def rehearse(self, recipients: Collection[str]) -> Result:
        """All of sending but the mail itself."""

        async def name_the_parties(client: aiosmtplib.SMTP) -> None:
            await client.mail(self._sender)
            for recipient in recipients:
                await client.rcpt(recipient)

        return await self._session(name_the_parties)

    async def _session(self, talk: Callable[[aiosmtplib.SMTP], Awaitable[object]]) -> Result:
        server = self._server
        try:
            async with aiosmtplib.SMTP(
                hostname=server.host,
                port=server.port,
                local_hostname=socket.gethostname(),  # The default asks DNS, which can hang.
                username=server.username,
                password=server.password.get_secret_value() if server.password else None,
                oauth_token_generator=self._tokens.get if self._tokens else None,
                use_tls=server.security == "tls",
                start_tls=server.security == "starttls",
                tls_context=self._tls,
                timeout=_TIMEOUT_SECONDS,
            ) as client:
                await talk(client)
        except aiosmtplib.SMTPAuthenticationError as error:
            if self._tokens:
                self._tokens.forget()
            text = f"the SMTP server refused our sign-in ({error.code} {error.message}); check [email]"
            return CannotSend(text) if error.code >= 500 else Retry(text)
        except aiosmtplib.SMTPRecipientsRefused as error:
            return _refused(error.recipients[0])
        except (aiosmtplib.SMTPDataError, aiosmtplib.SMTPRecipientRefused) as error:
            return _refused(error)
        except aiosmtplib.SMTPSenderRefused as error:
            # The command that names the sender also gives the size.
            return _refused(error, of_the_sender=error.code != _TOO_LARGE)
        except (aiosmtplib.SMTPException, OSError) as error:
            # Also a bad certificate: that is about the set-up, so the mail can wait.
            return Retry(f"cannot send through {server.host}:{server.port}: {error}")
        return Sent()


def _refused(error: aiosmtplib.SMTPResponseException, *, of_the_sender: bool = False) -> Result:
    said = keys.hidden(f"{error.code} {error.message}")
    if error.code < 500:
        return Retry(f"the SMTP server refused it: {said}")
    if of_the_sender or error.code in _NOT_SIGNED_IN or _ABOUT_THE_SENDER.search(error.message):
        return CannotSend(f"the SMTP server takes no mail from the account under [email]: {said}")
    return Undeliverable(
        f"the SMTP server refused it: {said}", only_this_message=bool(_ABOUT_THE_MAIL.search(said))
    )
