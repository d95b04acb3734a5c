"""Splices new addresses into a document, and leaves every other byte as it is."""

import base64
import codecs
import io
import re
from collections.abc import Callable, Iterator
from operator import itemgetter
from urllib.parse import quote

from harvest.data.records import Entry, Version
from harvest.localize.addresses import NOTHING, Address
from harvest.localize.sprites import Sprites
from harvest.parse import media
from harvest.parse.layout import INLINED, Layout, Nest, Plan, Spot, value_span
from harvest.parse.text import original_form, utf8_form

Edit = tuple[int, int, bytes]  # what to put in place of [start:end]
# The body of a saved URL, if it is fit to be inlined.
Inliner = Callable[[Entry], tuple[Version, bytes] | None]

_CHARSET_WINDOW = 900  # a browser looks for <meta charset> in the first 1,024 bytes
_FRAGMENT = re.compile(rb"&#0*35(?!\d)|&#[xX]0*23(?![\da-fA-F])|&num;|(?<!&)#|#(?![\dxX])")
_SPECIAL_IN_QUOTES = re.compile(rb"""[&"'<]""")
_SPECIAL_WITHOUT_QUOTES = re.compile(rb"""[&"'<>`\s]""")
_SPECIAL_IN_CSS = re.compile(r"""[^!#-&*-;=?-\[\]-~]""")
_SPECIAL_IN_LISTS = re.compile(r"""[\x00-\x20"']|,$""")


class Rewriter:
    """For one document. `written` and `addresses` have an item for each of its links."""

    def __init__(self, entry: Entry, written: list[str], addresses: list[Address], inline: Inliner) -> None:
        self._entry, self._inline = entry, inline
        # The last item answers to `layout.BLOCKED`.
        self._addresses = [*addresses, Address(NOTHING)]
        self._changed = [
            bool(address.fragment) or address.reference != old
            for old, address in zip([*written, ""], self._addresses, strict=True)
        ]

    def rewrite(
        self, content: bytes, version: Version, plan: Plan, more: Callable[[bytes], list[Edit]] | None = None
    ) -> bytes:
        """`more` gives further edits to the document's UTF-8 form."""
        utf8 = utf8_form(content, plan.encoding)
        opening = plan.layout.opening
        by_meta = (
            version.media_type == media.HTML
            and opening < _CHARSET_WINDOW
            and not plan.encoding.startswith("utf-16")
        )
        edits: list[Edit] = []
        if plan.undeclared and by_meta:
            edits.append((opening, opening, b'<meta charset="%b">' % escaped(version.charset.encode())))
        if plan.refresh:
            delay, link, fragment = plan.refresh
            value = escaped(f"{delay}; url={self._whole(link, fragment)}".encode())
            edits.append((opening, opening, b'<meta http-equiv="refresh" content="%b"/>' % value))
        edits += more(utf8) if more else ()
        edits += self._edits(utf8, plan.layout, svg=version.media_type == media.SVG)
        if plan.undeclared and not by_meta:
            return codecs.BOM_UTF8 + splice(utf8, edits)
        return _encoded(splice(utf8, edits), plan.encoding, content) if edits else content

    def _edits(self, text: bytes, layout: Layout, svg: bool = False) -> Iterator[Edit]:
        for name_end, link in zip(layout.values[::2], layout.values[1::2], strict=True):
            if self._changed[link]:
                yield self._value(text, name_end, self._addresses[link])
        for spot in layout.spots:
            yield from self._spot(spot)
        for cut in layout.cuts:
            if cut.link is None or self._addresses[cut.link].target:
                yield cut.start, cut.end, cut.instead
        sprites = Sprites()
        for nest in layout.nests:
            inner = self._sprite(nest, sprites) or list(self._edits(nest.text, nest.layout))
            yield from _lifted(text, nest, inner)
        if shapes := sprites.markup():
            end = text.rfind(b"</") if svg else text.lower().rfind(b"</body")
            if end < 0 or any(script.start <= end < script.content_end for script in layout.scripts):
                end = len(text)
            yield end, end, shapes

    def _value(self, text: bytes, name_end: int, address: Address) -> Edit:
        start, end, _ = value_span(text, name_end)
        if not address.fragment and (fragment := _FRAGMENT.search(text, start, end)):
            end = fragment.start()
        return start, end, escaped((address.reference + address.fragment).encode(), text[start - 1 : start])

    def _spot(self, spot: Spot) -> Iterator[Edit]:
        target = self._addresses[spot.link].target
        if spot.use in ("mask", "track") and target and (inlined := self._inline(target)):
            version, body = inlined
            media_type = "text/vtt" if spot.use == "track" else version.media_type
            new = f"data:{media_type};base64,{base64.b64encode(body).decode()}{spot.fragment}"
        elif self._changed[spot.link]:
            new = self._whole(spot.link, spot.fragment)
        else:
            return
        if spot.use in ("css", "mask"):
            new = _SPECIAL_IN_CSS.sub(lambda found: f"\\{ord(found[0]):06x}", new)
        else:
            new = _SPECIAL_IN_LISTS.sub(lambda found: quote(found[0]), new)
        yield spot.start, spot.end, new.encode()

    def _sprite(self, nest: Nest, sprites: Sprites) -> list[Edit]:
        """Points a <use> at a copy of its shape in this same document."""
        for spot in nest.layout.spots[:1]:
            target = self._addresses[spot.link].target
            if spot.use == "sprite" and target is self._entry and spot.fragment:
                return [(spot.start, spot.end, spot.fragment.encode())]
            inlined = self._inline(target) if spot.use == "sprite" and target else None
            if target and inlined and (local := sprites.adopt(target.url, *inlined, spot.fragment)):
                return [(spot.start, spot.end, local.encode())]
        return []

    def _whole(self, link: int, fragment: str) -> str:
        address = self._addresses[link]
        return address.reference + (address.fragment or fragment)


def splice(text: bytes, edits: list[Edit]) -> bytes:
    """Insertions at one place keep their order. An edit that begins inside another is dropped."""
    spliced, position = io.BytesIO(), 0  # joining a list takes a hundred bytes for each piece
    by_end = sorted(edits, key=itemgetter(1))
    for start, end, new in sorted(by_end, key=itemgetter(0)):  # one sort would make a pair for each
        if start >= position:
            spliced.write(text[position:start])
            spliced.write(new)
            position = end
    spliced.write(text[position:])
    return spliced.getvalue()


def inlined_links(layout: Layout) -> Iterator[int]:
    yield from (spot.link for spot in layout.spots if spot.use in INLINED)
    for nest in layout.nests:
        yield from inlined_links(nest.layout)


def _lifted(text: bytes, nest: Nest, edits: list[Edit]) -> list[Edit]:
    """Edits to a nest, as edits to the markup around it."""
    opener = text[nest.start - 1 : nest.start]
    if text[nest.start : nest.end] == nest.text:
        return [(nest.start + start, nest.start + end, escaped(new, opener)) for start, end, new in edits]
    return [(nest.start, nest.end, escaped(splice(nest.text, edits), opener))] if edits else []


def escaped(value: bytes, opener: bytes = b'"') -> bytes:
    """Fit for an attribute's value, given the byte before that."""
    special = _SPECIAL_IN_QUOTES if opener in b"\"'>" else _SPECIAL_WITHOUT_QUOTES
    return special.sub(lambda found: b"&amp;" if found[0] == b"&" else b"&#%d;" % found[0][0], value)


def _encoded(rewritten: bytes, encoding: str, original: bytes) -> bytes:
    """In the document's own encoding if that loses nothing. Else a BOM overrules what it declares."""
    if encoding == "utf-8":
        return rewritten
    if not encoding.startswith("utf-16") and (encoded := original_form(rewritten, original, encoding)):
        return encoded
    return codecs.BOM_UTF8 + rewritten
