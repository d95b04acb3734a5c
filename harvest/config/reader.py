"""From nodes to values by the schema, and from values to a Config, noting every mistake on the way."""

import os
from pathlib import Path
from typing import Any

import msgspec

from harvest.config import archives, secrets
from harvest.config.nodes import ConfigError, Mistake, Node, Place
from harvest.config.scalars import normal, read_scalar, words_of
from harvest.config.schema import Config, FetchLevel
from harvest.config.shapes import Shape, config_shape

Values = dict[str, Any]  # the keys that were given, as plain data in base units
Key = tuple[str | int, ...]

_WRONG: Any = object()  # stands where a mistake was noted, so that the key does not seem missing as well
_NO_LIMIT = ("none", "unlimited")

ADDING_KEYS = ("filters", "only", "sitemaps", "allow_post", "auth")


class Reader:
    """Reads any number of layers, each over the last. `config` then raises all their mistakes at once."""

    def __init__(self, shape: Shape | None = None) -> None:
        self._shape = shape or config_shape()
        self._mistakes: list[Mistake] = []
        self._places: dict[Key, Place] = {}
        self._folder = Path()
        self._pasting = False

    def read(self, node: Node, folder: Path = Path(), over: Values | None = None) -> Values:
        """Paths are taken from `folder`. Mappings are merged into those of `over`; lists replace theirs."""
        self._folder = folder
        self._places.setdefault((), node.place)
        values = self._value(node, self._shape, (), over)
        return (over or {"url": _WRONG}) if values is _WRONG else values

    def paste(self, node: Node, over: Values) -> Values:
        """As `read`, but the keys that may be given twice add to those of `over`."""
        self._pasting = True
        try:
            return self.read(node, over=over)
        finally:
            self._pasting = False

    @property
    def mistaken(self) -> bool:
        return bool(self._mistakes)

    def raise_mistakes(self) -> None:
        if self._mistakes:
            raise ConfigError(self._mistakes)

    def config(self, values: Values) -> Config:
        config: Config = self._build(values, self._shape, ())
        limited = values.get("depth") is not None or values.get("external_depth") is not None
        limits = values.get("limits")
        limited |= limits is _WRONG or any((limits or {}).get(key) for key in ("files", "size", "time"))
        if values.get("fetch_level") == FetchLevel.WEB and not limited:
            cure = "depth, external_depth, limits.files, limits.size or limits.time"
            self._note(("fetch_level",), f"the whole web has no end, so set {cure}")
        self.raise_mistakes()
        bare = (secrets.split_credentials(url)[0] for url in config.url)
        return msgspec.structs.replace(config, url=tuple(dict.fromkeys(bare)))

    def _value(self, node: Node, shape: Shape, key: Key, old: Any = None) -> Any:
        if key:
            self._places[key] = node.place
        if node.value is None and shape.optional:
            return None
        if shape.kind == "choice":
            option = shape.option_for({} if isinstance(node.value, tuple) else node.value)
            shape = shape if option.kind == "scalar" else option
        if shape.kind == "list":
            return self._list(node, shape, key)
        if shape.kind in ("section", "mapping"):
            return self._mapping(node, shape, key, old if isinstance(old, dict) else {})
        return self._scalar(node, shape, key)

    def _list(self, node: Node, shape: Shape, key: Key, old: Any = None) -> Any:
        items = node.value if isinstance(node.value, list) else [] if node.value is None else [node]
        if shape.type.min_length and not items:
            return self._note(key, "needs a value")
        before = old if isinstance(old, list) else []
        numbered = enumerate(items, len(before))
        return before + [self._value(item, shape.parts[0], (*key, index)) for index, item in numbered]

    def _mapping(self, node: Node, shape: Shape, key: Key, old: Values) -> Any:
        if isinstance(node.value, str | list):
            example = f"{next(iter(shape.keys), 'name')}: ..."
            return self._note(key, f"expected keys such as '{example}', with a space after each colon")
        values = dict(old)
        seen: dict[str, Place] = {}
        for label, item in node.value or ():
            if not isinstance(label.value, str):
                self._note(key, "a key must be plain text", label.place)
                continue
            name = normal(label.value) if shape.kind == "section" else label.value
            adds = (name in seen or self._pasting) and shape.kind == "section" and _adds((*key, name), item)
            if name in seen and not adds:
                self._note((*key, name), f"given twice, first at {seen[name]}; keep one", label.place)
            seen[name] = label.place
            # A block that starts on the next line is still reported at its key.
            item = item if isinstance(item.value, str) else item._replace(place=label.place)
            if shape.kind == "section":
                self._section_key(label.value, item, shape, key, values, adds)
            else:
                self._mapping_key(label, item, shape, key, values)
        return values

    def _section_key(
        self, label: str, item: Node, shape: Shape, key: Key, values: Values, adds: bool
    ) -> None:
        first, dot, rest = label.partition(".")
        name = normal(first)
        if name not in shape.keys:
            self._note(key, _unknown(first, shape, self._shape), item.place)
            return
        inner = shape.keys[name]
        if dot:
            item = Node(((Node(rest, item.place), item),), item.place)
        if adds and name == "auth":
            follow = self._value(item, inner, (*key, name), None).get("follow", [])
            earlier = values.get(name, {})
            values[name] = earlier | {"follow": [*earlier.get("follow", []), *follow]}
        elif (dot or adds) and inner.kind == "list":  # `filters.exclude=...` adds an item
            values[name] = self._list(item, inner, (*key, name), values.get(name))
        else:
            values[name] = self._value(item, inner, (*key, name), values.get(name))

    def _mapping_key(self, label: Node, item: Node, shape: Shape, key: Key, values: Values) -> None:
        self._places[key] = label.place
        name = self._scalar(label, shape.parts[0], key)
        if name is not _WRONG:
            values[name] = self._value(item, shape.parts[1], (*key, name), values.get(name))

    def _scalar(self, node: Node, shape: Shape, key: Key) -> Any:
        if node.value is None:
            return self._note(key, "needs a value (quote one that starts with #)")
        if not isinstance(node.value, str):
            return self._note(key, "expected a single value (quote one that starts with [ or {)")
        if any("\ud800" <= character <= "\udfff" for character in node.value):
            return self._note(key, "holds bytes that are not text")
        text = node.value if shape.form in ("secret", "path") else node.value.strip()
        if shape.form != "secret" and text.startswith(tuple("“‘„")) and text.endswith(tuple("”’“")):
            return self._note(key, "has curly quotes; use straight ones")
        if shape.form == "start_url":
            text = archives.archive_url(text, self._folder) or text
        try:
            value = read_scalar(text, shape)
        except ValueError as error:
            if shape.optional and text.lower() in _NO_LIMIT:
                return None
            found = "" if "secret" in shape.form or "@" in text else f", not {text[:60]!r}"
            words = [word for option in (shape, *shape.parts) for word in words_of(option.type)]
            return self._note(key, f"expected {error}{found}{_suggestion(text, words)}")
        return os.path.abspath(self._folder / value) if shape.option_for(value).form == "path" else value

    def _build(self, value: Any, shape: Shape, key: Key) -> Any:
        """Builds every section that has no mistake in it, so that its own checks run."""
        if value is _WRONG:
            return _WRONG
        shape = shape.option_for(value)
        parts: dict[Any, Any]
        if isinstance(value, list):
            parts = {n: self._build(item, shape.parts[0], (*key, n)) for n, item in enumerate(value)}
        elif isinstance(value, dict):
            parts = {
                k: self._build(v, shape.keys.get(k) or shape.parts[1], (*key, k)) for k, v in value.items()
            }
        else:
            return value
        for name, inner in shape.keys.items():
            if inner.required and name not in value:
                parts[name] = self._note(key, f"the key {name} is missing")
        if any(part is _WRONG for part in parts.values()):
            return _WRONG
        if shape.kind != "section":
            return value
        try:
            return msgspec.convert(value, shape.type.cls)
        except msgspec.ValidationError as error:
            return self._note(key, str(error))

    def _note(self, key: Key, message: str, place: Place | None = None) -> Any:
        known = (self._places[key[:n]] for n in range(len(key), -1, -1) if key[:n] in self._places)
        name = ".".join(part for part in key if isinstance(part, str))
        place = place or next(known, Place("config"))
        self._mistakes.append(Mistake(place, f"{name}: {message}" if name else message))
        return _WRONG


def _adds(key: Key, item: Node) -> bool:
    """Whether a key that is given again only takes more in, as a remedy that was pasted in does."""
    if key == ("auth",):
        return isinstance(item.value, tuple) and [label.value for label, _ in item.value] == ["follow"]
    return len(key) == 1 and key[0] in ADDING_KEYS


def _unknown(label: str, section: Shape, root: Shape) -> str:
    name = normal(label)
    hint = _suggestion(name, list(section.keys))
    homes = [f"{outer}.{name}" for outer, inner in root.keys.items() if name in inner.keys]
    if name in root.keys:
        hint = "; it belongs at the top, without indentation"
    elif homes:
        hint = f"; did you mean {' or '.join(homes)}?"
    elif not hint and section is not root:
        hint = f"; the keys here are {', '.join(section.keys)}"
    # With no space after its colon, the value is part of the key, and it may be a secret.
    return f"unknown key {label.partition(':')[0][:60]!r}{hint}"


def _suggestion(word: str, known: list[str]) -> str:
    import difflib

    close = difflib.get_close_matches(word[:60].lower(), known, n=1)
    return f"; did you mean {close[0]}?" if close else ""
