"""Keeping secrets out of stored text, logs and the environments of runs."""

import hashlib
import json
import re
import secrets
import threading
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, unquote

from gateway.util.text import program_output

HIDDEN = "[secret]"
SHORTEST_NAMED = 4

_TOKEN = re.compile(r"sayso_[0-9a-f]{48}")
_SHORTEST = 8  # Anything shorter is a placeholder such as "none", and would match ordinary words.
_NEEDED_BY_RUNS = frozenset({"HOME", "HOSTNAME", "LANG", "PATH", "PWD", "SAYSO_URL", "TMPDIR", "TZ", "USER"})


def new_token() -> str:
    return "sayso_" + secrets.token_hex(24)


def derived_token(token: str, salt: str) -> str:
    """Looks like any other token, so it is hidden like one."""
    return "sayso_" + hash_token(f"{token} {salt}")[:48]


def hash_token(token: str) -> str:
    # Tokens are random, so a fast hash is enough.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def passwords_in(url: str) -> Iterator[str]:
    """As written, as meant, and as HTTP's basic authentication sends them."""
    for user, password in re.findall(r"://([^:/@\s]*):([^/\s]+)@", url):
        yield from (password, unquote(password), b64encode(unquote(f"{user}:{password}").encode()).decode())
    for password in re.findall(r"[?&]\w*password=([^&\s]+)", url):
        yield from (password, unquote(password))


def _spellings(value: str) -> set[str]:
    """How a value of `[secrets]` may come out of a program. One of many lines may come a line at a time."""
    value = value.strip()
    with_lf = value.replace("\r\n", "\n")
    lines = (line.strip() for line in re.split(r"\n|\\n", value))  # A key in JSON has its line ends escaped.
    whole = (value, with_lf, with_lf.replace("\n", "\r\n"), " ".join(value.split()))
    escaped = (
        quote(value, safe="", errors="replace"),
        json.dumps(value)[1:-1],
        json.dumps(value, ensure_ascii=False)[1:-1],
        repr(value)[1:-1],  # in a traceback of Python's
        value.replace("'", "'\"'\"'"),  # in a step's command line
        value.replace("'", "'\\''"),  # under `set -x`
    )
    return {*whole, *escaped, *(part for part in (*lines, *passwords_in(value)) if len(part) >= _SHORTEST)}


def _longest_first(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(texts), key=len, reverse=True))


def _begun_at_the_end(text: str, value: str) -> int:
    """How much of the start of `value`, short of all of it, ends `text`."""
    at = max(0, len(text) - len(value) + 1)
    while (at := text.find(value[0], at)) >= 0:
        if value.startswith(text[at:]):
            return len(text) - at
        at += 1
    return 0


class Secrets:
    """What to hide. It only ever grows, since a run may still hold a value that has been replaced."""

    def __init__(self, values: Iterable[str] = (), variables: Iterable[str] = ()) -> None:
        self.values = frozenset(values)
        """Sayso's own, such as a bot's token."""
        self.variables = frozenset(variables)
        """The environment variables that the config reads."""
        self.named: tuple[str, ...] = ()
        """Each spelling of the values of `[secrets]`, longest first."""
        self._learning = threading.Lock()
        long_enough = [value for value in self.values if len(value) >= _SHORTEST]
        self._hidden = _longest_first(
            [*long_enough, *(quote(value, safe="", errors="replace") for value in long_enough)]
        )

    def learn(self, named_value: str) -> None:
        self._add(_spellings(named_value))

    def learn_from(self, other: "Secrets") -> None:
        self.variables |= other.variables
        self._add(other.named, other._hidden)

    def _add(self, named: Iterable[str], others: Iterable[str] = ()) -> None:
        with self._learning:
            self.named = _longest_first([*self.named, *named])
            self._hidden = _longest_first([*self._hidden, *self.named, *others])

    def redact(self, text: str) -> str:
        for value in self._hidden:
            text = text.replace(value, HIDDEN)
        return _TOKEN.sub(HIDDEN, text)

    def redact_output(self, text: str) -> str:
        """Also a secret with a colour code inside, as `grep --color` puts there. The codes then go."""
        plain = program_output(text := self.redact(text))
        if (redacted := self.redact(plain)) == plain:
            return text
        return redacted.rstrip() + text[len(text.rstrip()) :]  # More may follow.

    def cut_off_at_end(self, text: str) -> int:
        """How many of its last characters may be the start of a secret."""
        return max((_begun_at_the_end(text, value) for value in self._hidden), default=0)

    def redact_around_gap(self, before: str, after: str) -> tuple[str, str]:
        """Also without the part of a secret that the gap has cut in two."""
        before, after = self.redact(before), self.redact(after)
        backwards = after[::-1]
        rest = max((_begun_at_the_end(backwards, value[::-1]) for value in self._hidden), default=0)
        return before[: len(before) - self.cut_off_at_end(before)], after[rest:]

    def is_in(self, value: str) -> bool:
        """A short secret counts only as the whole value, since it may be part of any word."""
        return bool(_TOKEN.search(value)) or any(
            each in value if len(each) >= _SHORTEST else each == value.strip() for each in self._hidden
        )

    def redact_within(self, data: Any) -> Any:
        """In every text of a JSON value."""
        match data:
            case str():
                return self.redact(data)
            case list():
                return [self.redact_within(item) for item in data]
            case dict():
                return {self.redact(key): self.redact_within(item) for key, item in data.items()}
        return data

    def storable(self, text: str) -> str:
        """Also without NULs and halves of emoji, which servers and models send and databases refuse."""
        return self.redact(text).encode(errors="replace").decode().replace("\0", "?")

    def scrub(self, environment: Mapping[str, str]) -> dict[str, str]:
        return {
            name: value
            for name, value in environment.items()
            if name in _NEEDED_BY_RUNS or not (name in self.variables or self.is_in(value))
        }
