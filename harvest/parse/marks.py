"""Lets positions ride through a parser that reports none.

In a scratch copy, all that looks like an attribute of interest gets a numbered mark on its name:
`href=` becomes `href.hv7q12=`. The parser then tells which of them really are attributes.
"""

import io
import re
from functools import lru_cache
from itertools import pairwise

from harvest.parse.attributes import STYLES

MARK = ".hv7q"
# The attribute that is added to <script> and <style>, to say where the tag's name ends.
TAG = "hv7q"

_LEAKED = re.compile(rf"(?: {TAG})?{re.escape(MARK)}\d+")
_RAW_TEXT_TAG = re.compile(rb"<s(?:cript|tyle)(?=[\t\n\f\r />])")
_BARE_CROSSORIGIN = re.compile(rb"""crossorigin(?<=[\s"'/]crossorigin)(?=[\s/>])(?!\s*+=)""")
# libxml2 drops these tags where they come late. Under a marked name they are kept.
_DROPPED_TAG = re.compile(rb"<(?:body|html|head)(?=[\t\n\f\r /])")
# Most styles hold no link, and leaving them unmarked spares a look at every element of the page.
_STYLES = frozenset(name.encode()[::-1] for name in STYLES)
_MAY_HOLD_URL = re.compile(rb"""\s*+(?:"[^"(&]*+|'[^'(&]*+|[^\s>(&=]*+)[(&=]""")


class Marked:
    def __init__(self, content: bytes, names: frozenset[str], xml: bool = False) -> None:
        lowered = content.lower()
        size = len(content)
        offsets, backward_names = [], set()
        for found in _backward_pattern(names).finditer(lowered[::-1]):
            name = found[1]
            if name not in _STYLES or _MAY_HOLD_URL.match(lowered, size - found.start()):
                backward_names.add(name)
                offsets.append(size - found.start(1))
        self.names = {name[::-1].decode() for name in backward_names}
        if b"crossorigin" in lowered:
            offsets += [found.end() for found in _BARE_CROSSORIGIN.finditer(lowered)]
        if not xml and not self.names.isdisjoint(("background", "style", "manifest", "profile")):
            offsets += [found.end() for found in _DROPPED_TAG.finditer(lowered)]
        tags = {found.end() for found in _RAW_TEXT_TAG.finditer(lowered)}
        # Marks count up and do not hold the offset itself, since libxml2 keeps every name that it meets.
        self.offsets = sorted([*offsets, *tags])

        plain = f"%b{MARK}%d".encode()
        on_tag = f"%b {TAG}{MARK}%d".encode() + (b'=""' if xml else b"")
        del lowered
        pieces = io.BytesIO()  # joining a list takes two hundred bytes for each piece
        pieces.writelines(
            (on_tag if end in tags else plain) % (content[start:end], number)
            for number, (start, end) in enumerate(pairwise([0, *self.offsets]))
        )
        pieces.write(content[self.offsets[-1] if self.offsets else 0 :])
        copy = pieces.getvalue()
        self.copy = copy if copy.isascii() else copy.decode(errors="replace").encode()
        if b"\0" in copy:  # old libxml2 stops there
            self.copy = self.copy.replace(b"\0", "\ufffd".encode())


@lru_cache(maxsize=8192)
def split(name: str) -> tuple[str, int]:
    """An attribute's own name, and the number of its mark or else -1."""
    own, _, number = name.partition(MARK)
    return (own, int(number)) if number.isdecimal() and len(number) < 10 else (name, -1)


def unmarked(text: str) -> str:
    """Marks also land in values and text that merely look like markup."""
    return _LEAKED.sub("", text) if MARK in text else text


@lru_cache(maxsize=8)
def _backward_pattern(names: frozenset[str]) -> re.Pattern[bytes]:
    """Read backwards, an attribute begins with `=`, and a search for one literal is many times faster."""
    choices = b"|".join(re.escape(name.encode()[::-1]) for name in sorted(names))
    return re.compile(rb"""=[\t\n\f\r ]*+(%b)(?=[\t\n\f\r "'/:])""" % choices)
