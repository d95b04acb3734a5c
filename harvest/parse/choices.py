"""Where a page's drop-downs lead, and its GET forms whose only fields are choices."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import Any
from urllib.parse import urlencode

from lxml import etree

MOST_COMBINATIONS = 50  # past that, each field is varied alone

_SIGN = re.compile(rb"""<(?:select|SELECT|(?:input|INPUT)[^>]*["'=]radio)""")
_FORM = re.compile(rb"<form[\s>].*?(?:</form|\Z)", re.IGNORECASE | re.DOTALL)
_SELECT = re.compile(rb"<select[\s>].*?(?:</select|\Z)", re.IGNORECASE | re.DOTALL)
_ADDRESS = re.compile(
    r"(?:https?://|\.{0,2}/(?=\w)|\?\w+=|[\w./-]+\.(?:html?|php|aspx?|jsp|pdf)\b)\S*", re.IGNORECASE
)
_ASKS_FIRST = re.compile(rb"confirm\b|data-method|_method", re.IGNORECASE)
_NO_CHOICE = ("", "-1")  # the value of "Choose one"
_LONGEST = 200_000

Field = list[tuple[str, str]]  # the names and values that it may send, its default first


def destinations(content: bytes, url: str) -> list[str]:
    """References, relative to the page's base. `url` is the page's own."""
    if not _SIGN.search(content):
        return []
    found = [value for select in _SELECT.findall(content) for value in _addresses(select[:_LONGEST])]
    for form in _FORM.findall(content):
        if _SIGN.search(form) and len(form) < _LONGEST and not _ASKS_FIRST.search(form):
            action, queries = _queries(form)
            found += [f"{re.split('[?#]', action or url)[0]}?{query}" for query in queries]
    return found


@lru_cache(maxsize=64)  # the pages of a site mostly share these
def _addresses(select: bytes) -> list[str]:
    options = [] if _ASKS_FIRST.search(select) else _tree(select).iter("option")
    return [value for option in options if _ADDRESS.fullmatch(value := option.get("value", "").strip())]


@lru_cache(maxsize=64)
def _queries(markup: bytes) -> tuple[str, list[str]]:
    form = _tree(markup).find(".//form")
    fields = None if form is None or form.get("method", "get").lower() != "get" else _fields(form)
    if not fields:
        return "", []
    return form.get("action", "").strip(), [urlencode(pairs) for pairs in _combinations(fields)]


def _fields(form: Any) -> list[Field] | None:
    """None if the reader types into any."""
    fields: dict[object, Field] = {}
    buttons: Field = []
    for element in form.iter("input", "select", "textarea", "button"):
        name, value = element.get("name"), element.get("value", "")
        kind = element.get("type", "text" if element.tag == "input" else "submit").lower()
        if not name or "disabled" in element.attrib or kind in ("button", "reset"):
            continue
        if element.tag == "select":
            options = sorted(element.iter("option"), key=lambda option: "selected" not in option.attrib)
            values = [option.get("value", " ".join((option.text or "").split())) for option in options]
            if any(map(_ADDRESS.fullmatch, values)):
                return None  # a script goes there
            fields[element] = [(name, value) for value in values]
        elif element.tag == "textarea" or kind not in ("hidden", "radio", "checkbox", "submit"):
            return None
        elif kind == "submit":
            buttons.append((name, value))
        elif kind == "radio":
            group = fields.setdefault(name, [])
            group.insert(0 if "checked" in element.attrib else len(group), (name, value))
        elif kind == "hidden" or "checked" in element.attrib:
            fields[element] = [(name, value or "on" * (kind == "checkbox"))]
    # Of several named buttons, each is a command.
    return None if buttons[1:] else [field for field in (*fields.values(), buttons) if field]


def _combinations(fields: list[Field]) -> Iterator[tuple[tuple[str, str], ...]]:
    defaults = tuple(field[0] for field in fields)
    if math.prod(map(len, fields)) <= MOST_COMBINATIONS:
        every = list(product(*fields))
    else:
        every = [
            (*defaults[:at], one, *defaults[at + 1 :]) for at, field in enumerate(fields) for one in field
        ]
    for pairs in dict.fromkeys(every):
        if any(value not in _NO_CHOICE for (_, value), field in zip(pairs, fields, strict=True) if field[1:]):
            yield pairs


def _tree(markup: bytes) -> Any:
    return etree.fromstring(b"<body>" + markup, etree.HTMLParser(encoding="utf-8"))
