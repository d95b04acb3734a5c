"""A config as it was typed: text, lists and mappings, each with its place."""

from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from harvest.errors import UsageError

MAX_BYTES = 1_000_000
_MAX_NESTING = 20
_NOTHING = ("", "~", "null", "Null", "NULL")

# What YAML says, and what usually lies behind it.
_HINTS = {
    "\xa0": "there are no-break spaces near here; type ordinary ones",
    "'`'": "remove the ``` lines, or put a value that starts with ` in single quotes",
    "alias": "put a value that starts with *, & or ! in single quotes, such as '*.zip'",
    "escape": "put text with backslashes in single quotes",
    "'\\t'": "use spaces in place of tabs",
    "cannot start any token": "put this value in single quotes",
    "mapping values": "check the indentation, the space after each colon, and quote text that holds ': '",
    "flow": "put each item between [ ] or { } in single quotes, and close the bracket",
    "block": "check the indentation",
    "quoted scalar": "close the quote",
    "simple key": "write key: value, with a space after the colon",
}


class Place(NamedTuple):
    origin: str  # a file's name, or an option
    line: int = 0

    def __str__(self) -> str:
        return f"{self.origin}:{self.line}" if self.line else self.origin


class Mistake(NamedTuple):
    place: Place
    message: str


class ConfigError(UsageError):
    def __init__(self, mistakes: Iterable[Mistake]) -> None:
        self.mistakes = sorted(set(mistakes))
        super().__init__(self.mistakes)

    def __str__(self) -> str:
        lines = [f"{place}: {message}" for place, message in self.mistakes]
        return lines[0] if len(lines) == 1 else "\n  ".join([f"{len(lines)} mistakes in the config", *lines])


class Node(NamedTuple):
    """A mapping is a tuple of pairs, since it may hold a key twice."""

    value: str | list[Node] | tuple[tuple[Node, Node], ...] | None
    place: Place


def from_file(path: Path) -> Node:
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise UsageError(f"{path} is larger than a config may be ({MAX_BYTES:,} bytes)")
    return from_yaml(content, Place(str(path), 1))


def from_setting(setting: str) -> Node:
    """`limits.files=10`. The value is YAML if it is in brackets or braces, and else plain text."""
    place = Place("--set")
    key, equals, text = (part.strip() for part in setting.partition("="))
    if not equals:
        raise ConfigError([Mistake(place, "write KEY=VALUE, such as depth=2 or limits.size=1GB")])
    if text[:1] + text[-1:] in ("[]", "{}"):
        value = from_yaml(text, place)
    else:
        value = Node(None if text in _NOTHING else text, place)
    return Node(((Node(key, place), value),), place)


def from_data(data: object, place: Place) -> Node:
    """From Python's own dicts, lists and values."""
    if isinstance(data, dict):
        return Node(tuple((from_data(k, place), from_data(v, place)) for k, v in data.items()), place)
    if isinstance(data, list | tuple | set | frozenset):
        return Node([from_data(item, place) for item in data], place)
    return Node(None if data is None else str(data), place)


def from_yaml(content: bytes | str, start: Place) -> Node:
    import yaml

    documents = []
    try:
        events = yaml.parse(content, yaml.BaseLoader)
        for event in events:
            if isinstance(event, yaml.DocumentStartEvent):
                documents.append(_compose(next(events), events, start))
    except yaml.MarkedYAMLError as error:
        account = f"{error.problem} {error.context or ''}{_no_break_space(error.problem_mark)}"
        hint = next((f"; {hint}" for sign, hint in _HINTS.items() if sign in account), "")
        unclosed = "quoted scalar" in account or "simple key" in account
        place = _place(start, error.context_mark if unclosed else error.problem_mark)
        raise ConfigError([Mistake(place, f"not valid YAML ({error.problem}){hint}")]) from None
    except yaml.YAMLError, ValueError, OverflowError:
        raise ConfigError([Mistake(Place(start.origin), "not plain text; save it as UTF-8")]) from None
    documents = [document for document in documents if document.value is not None]
    if len(documents) > 1:
        raise ConfigError([Mistake(documents[1].place, "a file holds one config; remove the --- above")])
    return documents[0] if documents else Node(None, start)


def _compose(event: Any, events: Iterator[Any], start: Place, nesting: int = 0) -> Node:
    """Built from events, so that an alias cannot multiply the input, nor nesting exhaust the stack."""
    import yaml

    place = _place(start, event.start_mark)
    if event.anchor or event.tag:
        raise ConfigError([Mistake(place, f"aliases and tags are not supported; {_HINTS['alias']}")])
    if isinstance(event, yaml.ScalarEvent):
        return Node(None if event.value in _NOTHING and not event.style else event.value, place)
    if nesting > _MAX_NESTING:
        raise ConfigError([Mistake(place, f"nested more than {_MAX_NESTING} deep")])
    inside = takewhile(lambda inner: not isinstance(inner, yaml.CollectionEndEvent), events)
    items = [_compose(inner, events, start, nesting + 1) for inner in inside]
    is_list = isinstance(event, yaml.SequenceStartEvent)
    return Node(items if is_list else tuple(zip(items[::2], items[1::2], strict=True)), place)


def _no_break_space(mark: Any) -> str:
    """Text copied from a web page has them, and they look like any other space."""
    return "\xa0" if "\xa0" in (mark.buffer or "")[max(mark.pointer - 200, 0) : mark.pointer + 1] else ""


def _place(start: Place, mark: Any) -> Place:
    return Place(start.origin, start.line and mark.line + 1)
