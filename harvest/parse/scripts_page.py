"""A page's script elements: what they refer to, and which other pages run much the same code."""

import html
import re
import zlib
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import msgspec

from harvest.parse import choices, guesses, layout, scripts
from harvest.parse.model import EMPTY_SHELL, Kind, Scripting
from harvest.parse.references import References

_CLASSIC = re.compile(r"(?:(?:text|application)/(?:x-)?(?:java|ecma|j|live)script[\d.]*)?")
_DELAYED = re.compile(r"javascript|-module$|lazy|delay|partytown")
_MODULE_LIST = re.compile(rb"""(?i:modules)"?\s*[=:]\s*(\[[\w\s.,"'/-]*\])""")
_STRING = re.compile(rb""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?""")
_CALLED = re.compile(rb"\b([A-Za-z_]\w*+)\(")
_HANDLER = re.compile(rb""" on[a-zA-Z]{4,12}=(?:"([^"]*+)|'([^']*+))""")
_SCRIPT_LINK = re.compile(rb"""=(?:"javascript:([^"]*+)|'javascript:([^']*+))""")
_ADDRESSING = re.compile(rb"location|fetch|open|src|import|\.\w{2,5}['\"&]")
_LONGEST_TAG = 2000
_CACHED_SIZE = 20_000
_SHELL_TEXT = 200  # room for a title, "Loading" and a plea to switch scripts on
_CONTENT = Kind.LINK | Kind.FRAME | Kind.REFRESH


class _ImportMap(msgspec.Struct):
    imports: dict[str, str | None] = {}
    scopes: dict[str, dict[str, str | None]] = {}


class _Code(NamedTuple):
    script: scripts.Script
    shape: bytes  # the functions that it calls and the modules that it lists, while its other data varies
    guesses: list[str]


def type_of(tag: layout.Script) -> str:
    """`classic`, `module`, `importmap`, or the type of some data that no browser runs."""
    stated = tag.attributes.get("type", "").strip().lower()
    return "classic" if _CLASSIC.fullmatch(stated) else stated


def runs(tag: layout.Script) -> bool:
    """Now, or when a loader or a consent manager has put its type right."""
    kind = type_of(tag)
    awaits_consent = kind == "text/plain" and any(name.startswith("data-") for name in tag.attributes)
    return kind in ("classic", "module") or awaits_consent or _DELAYED.search(kind) is not None


def analysed(code: bytes) -> scripts.Script:
    """The pages of a site mostly share their inline scripts, and each is analysed once."""
    return _examine(code).script


def import_map(content: bytes, tags: list[layout.Script]) -> dict[str, str]:
    """All the page's maps as one. Scopes count only where nothing else maps the name."""
    return dict(reversed(list(_mappings(content, tags))))


def describe(
    content: bytes, tags: list[layout.Script], references: References, text: bytes, url: str
) -> Scripting | None:
    """Adds what the scripts refer to. `text` is what a reader sees before they run."""
    running = [tag for tag in tags if runs(tag)]
    examined = [_examine(code) for _, _, code in handlers(content)]
    events = [code for code in examined if code.script.references or code.script.edits or code.guesses]
    chosen = choices.destinations(content, url)
    if not (running or events or chosen):
        return None
    for destination in chosen:
        references.add(destination, Kind.LINK)
    mapped = import_map(content, tags)
    for _, target in _mappings(content, tags):
        if not target.endswith("/"):
            references.add(target, Kind.MODULE)
    shapes = {references.urls[tag.link].encode() for tag in running if tag.link is not None and tag.link >= 0}
    needs_runtime = bool(chosen) or any(type_of(tag) != "classic" for tag in running)
    blocks = [
        content[tag.content_start : tag.content_end] for tag in tags if type_of(tag) == "application/json"
    ]
    guessed = guesses.in_attributes(content) + guesses.in_text(b"\n".join(blocks))
    inlined = [_examine(content[tag.content_start : tag.content_end]) for tag in running if tag.link is None]
    for script, shape, strings in inlined + events:
        guessed += strings
        shapes.add(shape)
        needs_runtime |= script.needs_runtime
        for reference in script.references:
            if address := scripts.through_map(reference, mapped):
                references.add(address, reference.kind)
    empty = len(text) < _SHELL_TEXT and not any(kind & _CONTENT for kind in references.kinds)
    template = EMPTY_SHELL if empty else zlib.crc32(b" ".join(sorted(shapes))) | 2
    known = set(references.written) if guessed else ()
    return Scripting(
        template, needs_runtime, guesses=[one for one in dict.fromkeys(guessed) if one not in known]
    )


def handlers(content: bytes) -> Iterator[tuple[int, int, bytes]]:
    """The code in event attributes and `javascript:` links that may use an address, and where it stands."""
    for pattern in (_HANDLER, _SCRIPT_LINK) if b"javascript:" in content else (_HANDLER,):
        for found in pattern.finditer(content):
            code = found[found.lastindex or 0]
            before = content[max(found.start() - _LONGEST_TAG, 0) : found.start()]
            if _ADDRESSING.search(code) and before.rfind(b"<") > before.rfind(b">"):
                yield *found.span(found.lastindex or 0), html.unescape(code.decode(errors="replace")).encode()


def _mappings(content: bytes, tags: list[layout.Script]) -> Iterator[tuple[str, str]]:
    for tag in tags:
        if type_of(tag) == "importmap":
            try:
                found = msgspec.json.decode(content[tag.content_start : tag.content_end], type=_ImportMap)
            except msgspec.DecodeError, UnicodeError:
                continue
            for entries in (found.imports, *found.scopes.values()):
                yield from ((name, target) for name, target in entries.items() if target)


def _examine(code: bytes) -> _Code:
    return _examine_cached(code) if len(code) < _CACHED_SIZE else _examine_cached.__wrapped__(code)


@lru_cache(maxsize=1024)
def _examine_cached(code: bytes) -> _Code:
    shape = sorted(set(_CALLED.findall(_STRING.sub(b"", code)))) + _MODULE_LIST.findall(code)
    return _Code(scripts.analyse(code), b",".join(shape), guesses.in_text(code))
