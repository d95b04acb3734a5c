"""A page's script elements: what they refer to, and which other pages run much the same code."""

import html
import re
import zlib
from collections.abc import Iterator
from functools import lru_cache

import msgspec

from harvest.parse import layout, scripts
from harvest.parse.model import EMPTY_SHELL, Kind, Scripting
from harvest.parse.references import References

_CLASSIC = re.compile(r"(?:(?:text|application)/(?:x-)?(?:java|ecma|j|live)script[\d.]*)?")
_STRING = re.compile(rb""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?""")
_CALLED = re.compile(rb"\b([A-Za-z_]\w*+)\(")
_HANDLER = re.compile(rb""" on[a-zA-Z]{4,12}=(?:"([^"]*+)|'([^']*+))""")
_SCRIPT_LINK = re.compile(rb"""=(?:"javascript:([^"]*+)|'javascript:([^']*+))""")
_ADDRESSING = re.compile(rb"location|fetch|open|src|import")
_LONGEST_TAG = 2000
_CACHED_SIZE = 20_000
_SHELL_TEXT = 200  # room for a title, "Loading" and a plea to switch scripts on
_CONTENT = Kind.LINK | Kind.FRAME | Kind.REFRESH


class _ImportMap(msgspec.Struct):
    imports: dict[str, str | None] = {}
    scopes: dict[str, dict[str, str | None]] = {}


def type_of(tag: layout.Script) -> str:
    """`classic`, `module`, `importmap`, or the type of some data that no browser runs."""
    stated = tag.attributes.get("type", "").strip().lower()
    return "classic" if _CLASSIC.fullmatch(stated) else stated


def runs(tag: layout.Script) -> bool:
    return type_of(tag) in ("classic", "module")


def inline(content: bytes, tag: layout.Script) -> scripts.Script:
    """The pages of a site mostly share their inline scripts, and each is analysed once."""
    return _examine(content[tag.content_start : tag.content_end])[0]


def import_map(content: bytes, tags: list[layout.Script]) -> dict[str, str]:
    """All the page's maps as one. Scopes count only where nothing else maps the name."""
    return dict(reversed(list(_mappings(content, tags))))


def describe(
    content: bytes, tags: list[layout.Script], references: References, text: bytes
) -> Scripting | None:
    """Adds what the scripts refer to. `text` is what a reader sees before they run."""
    running = [tag for tag in tags if runs(tag)]
    handlers = [found for found in map(_examine, _handlers(content)) if found[0].references or found[0].edits]
    if not running and not handlers:
        return None
    mapped = import_map(content, tags)
    for _, target in _mappings(content, tags):
        if not target.endswith("/"):
            references.add(target, Kind.MODULE)
    shapes = {references.urls[tag.link].encode() for tag in running if tag.link is not None and tag.link >= 0}
    needs_runtime = any(type_of(tag) == "module" for tag in running)
    inlined = [_examine(content[tag.content_start : tag.content_end]) for tag in running if tag.link is None]
    for script, shape in inlined + handlers:
        shapes.add(shape)
        needs_runtime |= script.needs_runtime
        for reference in script.references:
            if address := scripts.through_map(reference, mapped):
                references.add(address, reference.kind)
    empty = len(text) < _SHELL_TEXT and not any(kind & _CONTENT for kind in references.kinds)
    return Scripting(EMPTY_SHELL if empty else zlib.crc32(b" ".join(sorted(shapes))) | 2, needs_runtime)


def _handlers(content: bytes) -> Iterator[bytes]:
    """The code in event attributes and `javascript:` links. It is read, but never rewritten."""
    for pattern in (_HANDLER, _SCRIPT_LINK) if b"javascript:" in content else (_HANDLER,):
        for found in pattern.finditer(content):
            code = found[found.lastindex or 0]
            before = content[max(found.start() - _LONGEST_TAG, 0) : found.start()]
            if _ADDRESSING.search(code) and before.rfind(b"<") > before.rfind(b">"):
                yield html.unescape(code.decode(errors="replace")).encode()


def _mappings(content: bytes, tags: list[layout.Script]) -> Iterator[tuple[str, str]]:
    for tag in tags:
        if type_of(tag) == "importmap":
            try:
                found = msgspec.json.decode(content[tag.content_start : tag.content_end], type=_ImportMap)
            except (msgspec.DecodeError, UnicodeError):
                continue
            for entries in (found.imports, *found.scopes.values()):
                yield from ((name, target) for name, target in entries.items() if target)


def _examine(code: bytes) -> tuple[scripts.Script, bytes]:
    return _examine_cached(code) if len(code) < _CACHED_SIZE else _examine_cached.__wrapped__(code)


@lru_cache(maxsize=1024)
def _examine_cached(code: bytes) -> tuple[scripts.Script, bytes]:
    """With it comes its shape: the functions that it calls, which stay the same while its data varies."""
    return scripts.analyse(code), b",".join(sorted(set(_CALLED.findall(_STRING.sub(b"", code)))))
