"""A browser without JavaScript: it keeps cookies, and sends the forms that a page really has."""

import html
import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

from operator_api.web import addresses, sign_ins


def sign_in_path(tree, person="ana"):
    link = tree.write(sign_ins.new_link, person)
    return addresses.sign_in_url(f"{addresses.prefix(tree.app.config)}/inbox", link.secret)


@dataclass
class Form:
    action: str
    fields: dict = field(default_factory=dict)
    buttons: dict = field(default_factory=dict)


class Page(HTMLParser):
    def __init__(self, response, source):
        super().__init__()
        self.status, self.headers, self.path = response.status, response.headers, response.url.path_qs
        self.source = source
        self.text = " ".join(html.unescape(re.sub(r"<[^>]*>", "", source)).split())
        self.forms, self.addresses, self.live = [], [], None
        self._attributes, self._data = {}, ""
        self.feed(source)

    def form_with(self, label):
        found = [form for form in self.forms if label in form.buttons]
        assert len(found) == 1, f"{len(found)} buttons say {label!r} in: {self.text}"
        return found[0]

    @property
    def buttons(self):
        return [label for form in self.forms for label in form.buttons]

    def handle_starttag(self, tag, attrs):
        self._attributes, self._data = dict(attrs), ""
        self.addresses += [value for name, value in attrs if name in ("href", "src", "action", "data-live")]
        self.live = self._attributes.get("data-live", self.live)
        if tag == "form":
            self.forms.append(Form(self._attributes["action"]))
        elif tag == "select":
            self._select = self._attributes["name"]
        elif tag == "option" and "selected" in self._attributes:
            self.forms[-1].fields[self._select] = self._attributes["value"]
        elif tag == "input" and self._attributes.get("name") == "once":
            self.once = self._attributes["value"]
        elif tag == "input" and (self._attributes["type"] != "checkbox" or "checked" in self._attributes):
            self.forms[-1].fields[self._attributes["name"]] = self._attributes.get("value", "")

    def handle_data(self, data):
        self._data += data

    def handle_endtag(self, tag):
        name = self._attributes.get("name")
        if tag == "textarea":
            self.forms[-1].fields[name] = self._data.removeprefix("\n")
        elif tag == "button" and "disabled" not in self._attributes:
            self.forms[-1].buttons[self._data] = {name: self._attributes["value"]} if name else {}


class Visitor:
    def __init__(self, tree, session):
        self.tree, self.session = tree, session

    async def request(self, method, path, expect=200, **options):
        async with self.session.request(method, self.tree.url + path, **options) as response:
            page = Page(response, await response.text())
        assert page.status == expect, page.text
        return page

    async def open(self, path="/inbox", expect=200, **options):
        return await self.request("GET", path, expect, **options)

    async def press(self, page, label, typed=None, expect=200, **options):
        """Each press counts as a new one, unless `typed` has the page's `once`."""
        form = page.form_with(label)
        fields = form.fields | form.buttons[label] | (typed or {})
        data = {name: value.replace("\n", "\r\n") for name, value in fields.items()}
        return await self.request("POST", form.action, expect, data=data, **options)

    async def sign_in(self, person="ana"):
        offer = await self.open(sign_in_path(self.tree, person))
        return await self.press(offer, f"Sign in as {person or 'operator'}")

    def stream(self, path):
        return self.session.get(self.tree.url + path, headers={"Accept": "text/event-stream"})
