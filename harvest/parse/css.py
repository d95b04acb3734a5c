"""The links in a style sheet or a `style` attribute."""

import re
from collections.abc import Iterator
from typing import Any

from harvest.errors import RefusedError
from harvest.parse.layout import Spot
from harvest.parse.model import Kind
from harvest.parse.references import References, fragment_of

MAX_CSS_SIZE = 16_000_000
MAX_CSS_NESTING = 200

_MAY_HOLD_LINKS = re.compile(rb"url\(|@import|image-set\(|\\", re.IGNORECASE)
_LINE_END = re.compile(r"\r\n|[\r\n\f]")
# tinycss2 says where a token starts. These find the reference in it.
_STRING = re.compile(r""""((?:[^"\\]++|\\.)*+)|'((?:[^'\\]++|\\.)*+)""", re.DOTALL)
_URL = re.compile(
    r"[^(]*\([ \t\r\n\f]*((?:[^)\\ \t\r\n\f]++|\\[0-9a-fA-F]{1,6}(?:\r\n|\s)?|\\.)*+)", re.DOTALL
)
_VARIABLE = re.compile(r"var\(\s*(--[^\s,)]+)")
_HUGE_NUMBER = re.compile(r"(?<![0-9])[0-9]{4000,}")  # more digits than int() takes
_ONE_BRACKET = bytes.maketrans(b"[{", b"((")
_ALL_BUT_BRACKETS = bytes(range(256)).translate(None, b"()[]{}")
_HOLD_ADDRESSES = ("url", "src", "image-set", "-webkit-image-set")
_MASKS = ("mask", "-webkit-mask", "shape-outside")


def find_in_css(css: bytes, references: References, offset: int = 0) -> list[Spot]:
    if not _MAY_HOLD_LINKS.search(css):
        return []
    if len(css) > MAX_CSS_SIZE:
        raise RefusedError("ceiling", f"its CSS is larger than {MAX_CSS_SIZE // 1_000_000} MB")
    # Tokens are slow to make. Brackets in comments and strings count here too, hence the wide margin.
    if b"(" * 25 * MAX_CSS_NESTING in css.translate(_ONE_BRACKET, _ALL_BUT_BRACKETS):
        raise _too_deep()
    import tinycss2

    text = css.decode(errors="surrogateescape")
    tokens = tinycss2.parse_component_value_list(
        _HUGE_NUMBER.sub(lambda digits: "x" * len(digits[0]), text), skip_comments=True
    )
    lines = [0, *(found.end() for found in _LINE_END.finditer(text))]
    # A custom property's address is resolved by the sheet that uses it, which may lie in any folder.
    used_here = set() if "mask" in text else set(_VARIABLE.findall(text.lower()))
    spots = []
    counted = 0
    for token, owner in _addresses(tokens, "", 0):
        kind = Kind.STYLE if owner == "@import" else Kind.ASSET if owner == "src" else Kind.IMAGE
        reference = token.value.encode(errors="surrogatepass").decode(errors="replace")
        pattern = _URL if token.type == "url" else _STRING
        found = pattern.match(text, lines[token.source_line - 1] + token.source_column - 1)
        if found and (link := references.add(reference, kind)) is not None:
            first, last = found.span(found.lastindex or 0)
            start = offset + _size(text[counted:first])
            offset, counted = start + _size(text[first:last]), last
            inlined = owner.startswith(_MASKS) or (owner.startswith("--") and owner not in used_here)
            spots.append(Spot(start, offset, link, fragment_of(reference), "mask" if inlined else "css"))
    return spots


def _addresses(tokens: list[Any], owner: str, depth: int, strings: bool = False) -> Iterator[tuple[Any, str]]:
    """Each token that holds an address, with the property or at-rule that it belongs to."""
    if depth > MAX_CSS_NESTING:
        raise _too_deep()
    for token in tokens:
        kind = token.type
        if kind == "url" or (kind == "string" and (strings or owner == "@import")):
            if owner not in ("@namespace", "@document", "@-moz-document", "@supports"):
                yield token, owner
        elif kind == "function":
            holds = token.lower_name in _HOLD_ADDRESSES
            yield from _addresses(
                token.arguments, owner if holds or owner != "@import" else "", depth + 1, holds
            )
        elif kind.endswith("block"):
            yield from _addresses(token.content, owner if kind == "() block" else "", depth + 1)
        owner = _owner_after(token, owner)


def _owner_after(token: Any, owner: str) -> str:
    if token.type == "at-keyword":
        return f"@{token.lower_value}"
    if token.type == "ident":
        return owner or str(token.lower_value)
    return "" if token.type == "{} block" or (token.type == "literal" and token.value == ";") else owner


def _too_deep() -> RefusedError:
    return RefusedError("ceiling", f"its CSS is nested more than {MAX_CSS_NESTING} deep")


def _size(text: str) -> int:
    return len(text.encode(errors="surrogateescape"))
