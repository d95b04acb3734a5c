"""Bytes as text, and the text that a reader sees."""

import re
from contextlib import suppress

from w3lib.encoding import (
    html_body_declared_encoding,
    html_encoding,
    html_to_unicode,
    read_bom,
    resolve_encoding,
)

from harvest.errors import RefusedError
from harvest.parse import markup, media

_CSS_CHARSET = re.compile(rb'@charset "([\w.:-]{1,40})";')
_MODULE_SYNTAX = re.compile(
    rb"""(?:^|[;}])(?:export(?:\s*[{*]|\s+(?:default|const|let|var|function|class|async)\b)"""
    rb"""|import\s*(?:["']|(?:[{*]|\s)[\w\s{},*$]{1,500}?from\s*["']))""",
    re.MULTILINE,
)
# In no encoding that extends ASCII is any of these bytes part of a longer character.
_BETWEEN_DELIMITERS = re.compile(rb"[^\x00-\x2f<=>]+")
_BREAK = "\u2029"
_BLOCK = re.compile(
    r"<(?=/?(?:address|article|aside|blockquote|body|br|button|caption|center|d[dlt]|details|div|fieldset"
    r"|figcaption|figure|footer|form|h[1-6r]|header|legend|li|main|nav|[ou]l|option|p|pre|section|summary"
    r"|table|text|textarea|title|tr)[\s/>])",
    re.IGNORECASE,
)
_CELL = re.compile(r"<(?=t[dh][\s>])", re.IGNORECASE)
_PREFORMATTED = re.compile(r"<pre[\s>].*?(?:</pre|\Z)", re.IGNORECASE | re.DOTALL)


def decode(content: bytes, media_type: str, charset: str) -> str:
    """The text as a browser would read it. `charset` is the header's."""
    return html_to_unicode(f"text/html; charset={encoding_of(content, media_type, charset)}", content)[1]


def encoding_of(content: bytes, media_type: str, charset: str) -> str:
    """The name of a Python codec."""
    if media_type == media.SCRIPT and not content.isascii() and _MODULE_SYNTAX.search(content):
        charset = "utf-8"  # a module is read so, whatever the header says
    elif not resolve_encoding(charset) and media_type != media.HTML:
        charset = declared_encoding(content, media_type)
        content = content.replace(b"<", b" ")  # only in a page does a <meta> count
    return html_encoding(f"text/html; charset={charset}", content)


def declared_encoding(content: bytes, media_type: str) -> str:
    """The encoding that a file states for itself, and so keeps on disk. Empty where it states none."""
    if marked := read_bom(content)[0]:
        return marked
    if media_type == media.CSS:
        stated = resolve_encoding(found[1].decode()) or "" if (found := _CSS_CHARSET.match(content)) else ""
        return "utf-8" if stated.startswith("utf-16") else stated
    if media_type in (media.XHTML, media.SVG):
        return html_body_declared_encoding(content[: content.find(b">") + 1]) or "utf-8"
    return html_body_declared_encoding(content) or "" if media_type == media.HTML else ""


def utf8_form(content: bytes, encoding: str) -> bytes:
    """What offsets count in. A UTF-8 document is its own form, bad bytes and all."""
    return content if encoding == "utf-8" else decode(content, media.HTML, encoding).encode()


def original_form(edited: bytes, original: bytes, encoding: str) -> bytes | None:
    """An edited UTF-8 form, back in the document's own encoding. None if that would change its text.

    Python's encoders lack characters that browsers read, so what was not edited takes its old bytes.
    """
    utf8 = utf8_form(original, encoding)
    with suppress(UnicodeError, LookupError):
        if utf8.decode().encode(encoding) == original:
            return edited.decode().encode(encoding)
    words = _BETWEEN_DELIMITERS
    as_it_was = dict(zip(words.findall(utf8), words.findall(original), strict=False))
    with suppress(UnicodeError, LookupError):
        encoded = words.sub(lambda word: as_it_was.get(word[0]) or word[0].decode().encode(encoding), edited)
        if utf8_form(encoded, encoding) == edited:
            return encoded
    return None


def visible_text(content: bytes, media_type: str, charset: str) -> str:
    """A line for each block of a page, and none past a ceiling. Any other type of text is given whole."""
    text = decode(content, media_type, charset)
    if media_type not in (media.HTML, media.XHTML, media.SVG):
        return text
    text = _PREFORMATTED.sub(lambda block: block[0].replace("\n", _BREAK), text)
    text = _CELL.sub(" <", _BLOCK.sub(f"{_BREAK}<", text))
    try:
        blocks = markup.read_html(text.encode(), tags=()).text.decode(errors="replace").split(_BREAK)
    except RefusedError:
        return ""
    return "\n".join(filter(None, (" ".join(block.split()) for block in blocks)))
