"""A form, or a question's several choices, as a page's fields, and back."""

from collections.abc import Mapping

from gateway.model.asks import Ask
from gateway.model.forms import Form, FormField, as_text

PREFIX = "field-"


def initial(field: FormField) -> str:
    """A choice is sent as its position, since the page shows its text with hidden characters spelled out."""
    if field.default is None:
        return ""
    default = as_text(field.default)
    return str(field.choices.index(default)) if default in field.choices else default


def values(ask: Ask, posted: Mapping[str, str]) -> dict[str, str] | list[str]:
    if form := ask.fields:
        return of_form(form, posted)
    ticked = [option for position, option in enumerate(ask.options) if f"option-{position}" in posted]
    return [*ticked, *filter(None, [posted.get("text", "").strip()])]


def is_begun(ask: Ask, posted: Mapping[str, str]) -> bool:
    fields = ask.fields.properties if ask.fields else {}
    changed = (posted.get(PREFIX + name, initial(each)) != initial(each) for name, each in fields.items())
    return any(changed) or any(name.startswith("option-") for name in posted)


def of_form(form: Form, posted: Mapping[str, str]) -> dict[str, str]:
    return {name: _value(field, posted.get(PREFIX + name, "")) for name, field in form.properties.items()}


def _value(field: FormField, posted: str) -> str:
    return {str(position): choice for position, choice in enumerate(field.choices)}.get(posted, posted)
