"""What changes in a page, and in a script, so that they work with the runtime."""

import json
import re
from collections.abc import Iterator

from harvest.localize.addresses import Address
from harvest.localize.names import OWN_FOLDER
from harvest.localize.rewrite import Edit, escaped, splice
from harvest.parse import layout, scripts, scripts_page

RUNTIME = f"{OWN_FOLDER}/runtime.js"

_CHARSET_WINDOW = 1024
_CHARSET = re.compile(rb"<!--.*?-->|(<meta\s[^>]*charset\s*=[^>]*>)", re.IGNORECASE | re.DOTALL)
_MODULE_TYPE = re.compile(rb"""(?<=[\s"'])type\s*=\s*["']?\s*()module""", re.IGNORECASE)
_PROLOGUE = re.compile(
    rb"""(?:\xef\xbb\xbf)?(?:#!.*\n)?(?:(?:\s|//.*\n|/\*(?s:.*?)\*/)*+["']use strict["'])?"""
)
_RUN_MODULE = b"<script>__harvest.runModule()</script>"
# A script may also be loaded where there is no runtime, as by a frame that another script made.
_STAND_IN = (
    b";globalThis.__harvest||(globalThis.__harvest={value:v=>v,owner:v=>v,audience:v=>v,"
    b"import:(_,...a)=>import(a[0],a[1]),"
    b"slot:(v,set)=>Object.defineProperty({},'href',{get:()=>v,set})});"
)


def rewritten(code: bytes, script: scripts.Script, url: str, gate: bytes = b"") -> bytes:
    start = found.end() if (found := _PROLOGUE.match(code)) else 0
    first = max(script.first_statement, start)
    prologue = (gate and b";" + gate) + (_STAND_IN if script.edits and not script.module else b"")
    return splice(code, [(first, first, prologue), *scripts.edits(script, url)])


def boot_tag(name: str, url: str, base: str, relinked: dict[str, str], blocking: list[str]) -> bytes:
    """`name` is the page's file."""
    data = {
        "url": url,
        "base": "" if base == url else base,
        "links": json.dumps(relinked, separators=(",", ":")) if relinked else "",
        "blocking": " ".join(blocking),
    }
    attributes = "".join(f" data-{key}='{_escaped(value)}'" for key, value in data.items() if value)
    return f'<script src="{"../" * name.count("/")}{RUNTIME}"{attributes}></script>'.encode()


def relinked(written: list[str], found: list[Address]) -> dict[str, str]:
    """For each reference that changed, what it was."""
    pairs = zip(written, found, strict=False)
    return {address.reference: old for old, address in pairs if address.reference != old}


def script_edits(text: bytes, places: layout.Layout) -> Iterator[Edit]:
    for start, end, code in scripts_page.handlers(text):
        in_script = any(tag.content_start <= start < tag.content_end for tag in places.scripts)
        if not in_script and (changes := scripts.edits(scripts_page.analysed(code), None)):
            yield start, end, escaped(splice(code, changes))
    for tag in filter(scripts_page.runs, places.scripts):
        if "src" not in tag.attributes:
            for start, end, new in scripts.edits(
                scripts_page.analysed(text[tag.content_start : tag.content_end]), None
            ):
                yield tag.content_start + start, tag.content_start + end, new
        stated = _MODULE_TYPE.search(text, tag.start, tag.content_start)
        if (
            stated
            and scripts_page.type_of(tag) == "module"
            and (closed := text.find(b">", tag.content_end)) > 0
        ):
            yield stated.start(1), stated.start(1), b"harvest/"
            yield closed + 1, closed + 1, _RUN_MODULE


def at_opening(text: bytes, places: layout.Layout, markup: bytes) -> Edit:
    """It comes first in the head, yet must not push <meta charset> out of the browser's sight."""
    charset = next(
        (found for found in _CHARSET.finditer(text, places.opening, _CHARSET_WINDOW) if found[1]), None
    )
    if charset and not text[places.opening : charset.start()].strip():
        return charset.end(), charset.end(), markup
    return places.opening, places.opening, (charset[0] if charset else b"") + markup


def _escaped(value: str) -> str:
    return value.replace("&", "&amp;").replace("'", "&#39;").replace("<", "&lt;")
