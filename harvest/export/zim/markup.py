"""Fits a saved page to the rules of ZIM, which zimcheck holds it to."""

import re

_CODE = re.compile(rb"(<(script|style)\b[^>]*>)(.*?)(?=</\2|\Z)", re.IGNORECASE | re.DOTALL)
_ONLINE_SOURCE = re.compile(
    rb"""(<[a-z][^<>]*?\s)(src\s*=\s*(?:""|''|["']?\s*(?:https?|ftp)://))""", re.IGNORECASE
)
_EMPTY_LINK = re.compile(rb"""(<a(?=\s)[^<>]*?\shref\s*=\s*)(?:""|'')""", re.IGNORECASE)
_QUOTED_MARKUP = re.compile(rb">[^<>]* (?:href|src) *=[^<>]*(?=<)")


def self_contained(page: bytes) -> bytes:
    """Scripts and styles are left as they are."""
    pieces: list[bytes] = []
    position = 0
    for code in _CODE.finditer(page):
        pieces += (_fitted(page[position : code.end(1)]), code[3])
        position = code.end()
    return b"".join([*pieces, _fitted(page[position:])])


def _fitted(markup: bytes) -> bytes:
    # A ZIM may not depend on the network, so what was left online is no longer loaded.
    markup = _ONLINE_SOURCE.sub(rb"\1data-online-\2", markup)
    markup = _EMPTY_LINK.sub(rb'\1"#"', markup)
    # An example of HTML in the text looks the same so, and is not taken for a link.
    return _QUOTED_MARKUP.sub(lambda text: text[0].replace(b"=", b"&#61;"), markup)
