"""Field types and validation shared by the config, API bodies and the command line."""

import difflib
import json
import re
from collections.abc import Iterable
from typing import Annotated, Any, Generic, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    SecretStr,
    ValidationError,
    WithJsonSchema,
)
from pydantic_core import ErrorDetails

from gateway.util.durations import parse_duration
from gateway.util.errors import Invalid
from gateway.util.ids import canonical

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

_MOST_PROBLEMS_SHOWN = 10
_DEEPEST_JSON = 32
TOO_DEEP = f"is nested more than {_DEEPEST_JSON} deep; flatten it, or give a part as text"


class Input(BaseModel):
    """Something that a user wrote. A key we do not know is an error, never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, hide_input_in_errors=True)


class View(BaseModel):
    """Something that we show."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Page(View, Generic[T]):
    items: list[T]
    next: str | None = Field(description="Pass as `cursor` for the next page; null on the last.")


class PageQuery(Input):
    limit: int = Field(100, ge=1, le=1000)
    cursor: int | None = Field(None, ge=0, lt=2**63)


def _storable(text: str) -> str:
    if re.search("[\0\ud800-\udfff]", text):
        raise ValueError("holds a NUL or bytes that are not UTF-8; remove them")
    return re.sub(r"(?<!\r)\r+\n", "\n", text)


def _plain_data(values: dict[str, JsonValue]) -> dict[str, JsonValue]:
    text = json.dumps(values, ensure_ascii=False, allow_nan=False)
    _storable(text.replace("\\\\", "").replace("\\u0000", "\0"))
    return values


def _shallow(value: object) -> object:
    level = [value]
    for _ in range(_DEEPEST_JSON):
        containers = (each for each in level if isinstance(each, dict | list))
        level = [item for each in containers for item in (each.values() if isinstance(each, dict) else each)]
    if any(isinstance(each, dict | list) for each in level):
        raise ValueError(TOO_DEEP)
    return value


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    return _storable(text.strip())


def _name(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", text.strip()):
        raise ValueError(f"{text!r} is not a name; use up to 64 letters, digits, '_', '-' and '.'")
    return text.strip()


def _name_or_group(text: str) -> str:
    return f"@{_name(text.strip()[1:])}" if text.strip().startswith("@") else _name(text)


def _web_address(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s/]+\S*", text.strip(), re.IGNORECASE):
        raise ValueError("must be a URL that starts with http:// or https://")
    return text.strip()


def _if_text(clean: Any) -> BeforeValidator:
    return BeforeValidator(lambda value: clean(value) if isinstance(value, str) else value)


ANY_CASE = _if_text(canonical)
SHALLOW = BeforeValidator(_shallow)

Text = Annotated[str, AfterValidator(_storable)]
Filled = Annotated[str, AfterValidator(_filled)]
Search = Annotated[str, Field(max_length=200), AfterValidator(_storable), AfterValidator(str.strip)] | None
"""Words to look for. With none, everything is found."""
Name = Annotated[str, AfterValidator(_name)]
NameOrGroup = Annotated[str, AfterValidator(_name_or_group)]
"""A person, or "@" and a group."""
JsonObject = Annotated[dict[str, JsonValue], SHALLOW, AfterValidator(_plain_data)]
OneOrMore = Annotated[list[Filled], Field(min_length=1), _if_text(lambda text: [text])]
Url = Annotated[str, AfterValidator(_web_address)]
WebAddress = Annotated[Url, AfterValidator(lambda url: url.rstrip("/"))]
"""A URL to which paths are added."""
Secret = Annotated[SecretStr, _if_text(str.strip)]
Duration = Annotated[
    float,
    BeforeValidator(parse_duration),
    WithJsonSchema(
        {"type": ["number", "string"], "description": "Seconds, or for example 90s, 10m, 2h, 7d."},
        mode="validation",
    ),
]


def validated(model: type[M], data: object) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = error.errors(include_url=False)
        explained = [explain(problem) for problem in problems[:_MOST_PROBLEMS_SHOWN]]
        if more := len(problems) - len(explained):
            explained.append(f"and {more:,} more")
        raise Invalid("; ".join(explained)) from None


def explain(problem: ErrorDetails) -> str:
    where = ".".join(str(part) for part in problem["loc"] if part != "[key]")
    match problem["type"]:
        case "extra_forbidden":
            return f"unknown key {where!r}"
        case "missing":
            return f"{where} is required"
        case "model_type" | "dict_type":
            message = "must be a set of keys and values"
        case "too_long" if isinstance(problem["input"], str):
            message = "has {actual_length:,} characters; shorten it to {max_length:,}".format(
                **problem["ctx"]
            )
        case "too_long" if isinstance(problem["input"], list):
            message = f"there are {len(problem['input']):,}; give at most {problem['ctx']['max_length']:,}"
        case "list_type":
            message = "must be a list: [...] for values, or [[name]] with two brackets for tables"
        case _:
            message = problem["msg"].removeprefix("Value error, ")
    return f"{where}: {message}" if where else message


def pick(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` spells, whatever its case."""
    return next((candidate for candidate in known if canonical(candidate) == canonical(name)), None)


def suggestion(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(canonical(name), list(known), n=1)
    return f" (did you mean {close[0]!r}?)" if close else ""
