"""From a body to its `Document`."""

import hashlib
import re
import zlib

from msgspec import Struct
from w3lib.encoding import resolve_encoding

from harvest.errors import RefusedError
from harvest.parse import attributes, marks, media, scripts, scripts_page
from harvest.parse.controls import find_controls
from harvest.parse.css import find_in_css
from harvest.parse.elements import Page
from harvest.parse.layout import BLOCKED, Layout, Plan, pack
from harvest.parse.model import Document, Kind
from harvest.parse.references import References, fragment_of
from harvest.parse.text import declared_encoding, encoding_of, utf8_form

MAX_PARSED_SIZE = 64_000_000

_NOFOLLOW = re.compile(r"\b(?:nofollow|none)\b(?<!:none)(?<!: none)", re.IGNORECASE)
_NO_DIGITS = bytes(set(range(256)).difference(b"0123456789"))
_LEFT_OUT_OF_FINGERPRINT = b"0123456789 \t\n\f\r"


class Source(Struct):
    """What is known of a body beside its bytes."""

    url: str
    media_type: str
    charset: str  # as the header gave it
    refresh_header: str = ""
    parser: str = "lxml"
    link_attributes: tuple[str, ...] = ()
    outline: bool = False  # whether the page's text is wanted


def too_large_to_parse() -> RefusedError:
    return RefusedError("ceiling", f"it is too large to parse: over {MAX_PARSED_SIZE // 1_000_000} MB")


def parse(content: bytes, source: Source) -> Document:
    """Raises RefusedError past a ceiling, and nothing else, whatever the bytes."""
    if len(content) > MAX_PARSED_SIZE:
        raise too_large_to_parse()
    encoding = encoding_of(content, source.media_type, source.charset)
    utf8 = utf8_form(content, encoding)
    if source.media_type == media.SCRIPT:
        return scripts.parse_script(utf8, source.url)
    is_css = source.media_type == media.CSS
    references = References(source.url, "utf-8" if is_css else encoding)
    document = Document(references.urls, references.kinds, references.written, b"")
    if is_css:
        plan = Plan(Layout(spots=find_in_css(utf8, references)), source.url, encoding)
    else:
        refresh = _refresh(source.refresh_header, references) if media.is_page(source.media_type) else None
        extra = frozenset(name.lower() for name in source.link_attributes)
        page = Page(
            utf8,
            references,
            source.parser,
            extra,
            xml=source.media_type != media.HTML,
            outline=source.outline,
        )
        plan = Plan(page.layout, references.base, encoding, refresh=refresh)
        _describe(document, page)
        document.controls = find_controls(utf8, references.written)
        if source.media_type == media.HTML:
            document.scripting = scripts_page.describe(
                utf8, page.layout.scripts, references, page.markup.text, source.url
            )
    if resolve_encoding(source.charset) and declared_encoding(content, source.media_type) != encoding:
        # Even a page in plain ASCII hands its encoding on to its scripts and style sheets.
        hands_on = not is_css and any(kind & (Kind.SCRIPT | Kind.STYLE) for kind in set(document.kinds))
        plan.undeclared = hands_on or not utf8.isascii() or utf8 != content
    document.layout = pack(plan)
    return document


def _refresh(header: str, references: References) -> tuple[str, int, str] | None:
    value = header.encode(errors="replace")
    if parts := attributes.refresh_parts(value):
        delay, (start, end) = parts
        reference = value[start:end].decode()
        link = references.add(reference, Kind.REFRESH)
        if link is not None and link != BLOCKED:
            return delay, link, fragment_of(reference)
    return None


def _describe(document: Document, page: Page) -> None:
    document.title = " ".join(marks.unmarked(page.markup.title).split())
    document.meta, document.canonical = page.meta, page.canonical
    document.outline = page.markup.outline
    document.nofollow = any(_NOFOLLOW.search(page.meta.get(name, "")) for name in ("robots", "harvest"))
    document.asks_password = page.asks_password
    words = page.markup.text.translate(None, _LEFT_OUT_OF_FINGERPRINT)
    document.fingerprint = int.from_bytes(hashlib.sha256(words).digest()[:7])
    document.text_sums = (
        zlib.crc32(page.markup.text),
        zlib.crc32(page.markup.text.translate(None, _NO_DIGITS)),
    )
