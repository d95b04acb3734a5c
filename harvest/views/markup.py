"""HTML in which whatever is not marked as markup stays text.

A template engine would take longer to import than these pages take to write, after every run.
"""

from collections.abc import Iterable
from functools import cache
from html import escape
from pathlib import Path

import msgspec

from harvest import urls
from harvest.data.records import Entry
from harvest.localize.addresses import quoted
from harvest.wording import UNSHOWN, readable

_VOID = ("img", "input", "link", "meta")


class Markup(str):
    """HTML that is ready to be written."""


Content = str | None | Iterable["Content"]


def tag(element: str, *content: Content, **attributes: str | float | None) -> Markup:
    """`tag("a", "text", class_="x", aria_label="y")`. An attribute that is None is left out."""
    pairs = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{_escaped(str(value))}"'
        for name, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{element}{pairs}>" + ("" if element in _VOID else f"{_joined(content)}</{element}>"))


def script(*names: str, before: str = "", **values: object) -> Markup:
    """The scripts `names` from assets/, with `values` as constants. `before` is code that they need."""
    constants = "".join(f"const {name} = {as_script(value)};\n" for name, value in values.items())
    return tag("script", Markup(f'"use strict";\n{constants}{before}{"".join(map(asset, names))}'))


def as_script(value: object) -> str:
    """JSON that cannot end a <script>."""
    return msgspec.json.encode(value).decode().replace("<", "\\u003c")


@cache
def asset(name: str) -> str:
    return Path(__file__).with_name("assets").joinpath(name).read_text("utf-8")


def address(entry: Entry) -> str:
    """From the project's folder to the saved file, or else to the URL online, if it is safe to follow."""
    if entry.written:
        return f"site/{quoted(entry.name)}"
    return entry.url if entry.url.startswith(urls.WEB_SCHEMES) else ""


def link(entry: Entry) -> Markup:
    return tag("a", readable(entry.url), href=address(entry) or None, class_="url")


def _joined(content: Content) -> str:
    if isinstance(content, str):
        return content if isinstance(content, Markup) else _escaped(content)
    return "".join(map(_joined, content or ()))


def _escaped(text: str) -> str:
    return escape(UNSHOWN.sub("\ufffd", text))
