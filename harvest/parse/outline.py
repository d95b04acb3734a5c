"""A document's text as passages, each with its role: a heading, a defined term, prose, or furniture."""

import re
import threading
from enum import IntEnum
from pathlib import Path

from lxml import etree

from harvest.parse import marks
from harvest.parse.content import PERMALINKS, Element, find_main, furniture_in, hollow
from harvest.parse.model import Outline, Passage


class Role(IntEnum):
    PROSE = 0
    FURNITURE = 1
    TITLE = 2
    HEADING = 3
    SUBHEADING = 4
    TERM = 5  # of a definition list
    ROW = 6  # the first cell of a table's row


_TOO_DEEP = "/*" * 300  # it recurses, and would overflow the small stack of a thread on Windows
_PASSAGE = re.compile("\x7f([0-6])([^\x7f]*)\x7f")
_PERMALINK = re.compile(f"\x81[{''.join(PERMALINKS)}]\x82")

_per_thread = threading.local()


def outline_of(root: Element) -> Outline | None:
    """This takes the tree apart. None where it is too deep for libxslt."""
    if root.xpath(_TOO_DEEP):
        return None
    language = root.get("lang") or root.get("xml:lang") or ""
    main, furniture = find_main(root), []
    for box in reversed(furniture_in(main)):
        furniture.append(_marked_text(box))
        hollow(box, "div")
    own = _marked_text(main)
    if main is not root:
        hollow(main, "div")
        furniture.append(_marked_text(root))
    rest = _PASSAGE.sub(" ", "\x80".join(reversed(furniture)))
    return Outline([*_passages(_tidy(own)), (Role.FURNITURE.value, "", _tidy(rest))], language)


def _marked_text(element: Element) -> str:
    if not hasattr(_per_thread, "transform"):
        _per_thread.transform = etree.XSLT(etree.XML(Path(__file__).with_suffix(".xsl").read_bytes()))
    return str(_per_thread.transform(element))


def _tidy(text: str) -> str:
    # Links that touch are set apart by a style sheet.
    text = _PERMALINK.sub("", marks.unmarked(text)).replace("\x82\x81", " ")
    lines = " ".join(text.replace("\x81", "").replace("\x82", "").split()).split("\x80")
    return "\n".join([line for line in lines if line != " " and line])


def _passages(text: str) -> list[Passage]:
    first, *rest = _PASSAGE.split(text)
    return list(zip([0, *map(int, rest[::3])], ["", *rest[1::3]], [first, *rest[2::3]], strict=True))
