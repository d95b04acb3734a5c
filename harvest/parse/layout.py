"""Where a document's links stand, and what else in it cannot work from disk.

Offsets count bytes of the document's UTF-8 form (`text.utf8_form`). A link is an index into the
lists of its `Document`. Fields are stored by position: add new ones at the end, with a default.
"""

import re
from typing import Literal

import msgspec
from msgspec import Struct

# In place of a link: a reference that leads nowhere online, but might lead to the reader's own files.
BLOCKED = -1
INLINED = ("mask", "sprite", "track")

_VALUE = re.compile(rb"""[\t\n\f\r ]*=[\t\n\f\r ]*(?:"([^"]*)"?|'([^']*)'?|([^\t\n\f\r >]*))""")


class Spot(Struct, array_like=True, gc=False):
    """A reference, with its fragment, in CSS or in part of an attribute's value."""

    start: int
    end: int
    link: int
    fragment: str  # with its "#"
    # A browser loads no mask, sprite or subtitle track from a file, so these are inlined.
    # A custom property's value counts as a mask, unless its own sheet uses it for something else.
    use: Literal["text", "css", "mask", "sprite", "track"] = "text"


class Cut(Struct, array_like=True, gc=False):
    """An attribute to remove: always, or only if `link` leads to a saved file."""

    start: int
    end: int
    link: int | None = None
    instead: bytes = b""


class Nest(Struct, array_like=True):
    """Text with links of its own inside markup, such as a `style`, `srcset` or `srcdoc` value."""

    start: int
    end: int
    text: bytes  # with its character references decoded; the offsets of `layout` count in this
    layout: Layout


class Script(Struct, array_like=True):
    """A <script> element. Its start tag is [start:content_start]."""

    start: int
    content_start: int
    content_end: int
    attributes: dict[str, str]
    link: int | None  # its src


class Layout(Struct, array_like=True):
    # Attributes whose whole value is one reference: where the name ends, the link, and so on in turn.
    values: list[int] = []
    spots: list[Spot] = []
    cuts: list[Cut] = []
    nests: list[Nest] = []
    scripts: list[Script] = []
    opening: int = 0  # an element put here is the page's first: after the doctype, <html> and <head>


class Plan(Struct, array_like=True):
    """What `Document.layout` holds."""

    layout: Layout
    base: str  # the URL against which the document's references resolve
    encoding: str
    undeclared: bool = False  # only the header names that encoding
    refresh: tuple[str, int, str] | None = None  # from the header: the delay, the link, the fragment


def pack(plan: Plan) -> bytes:
    """The first byte answers `needs_edits`."""
    edits = plan.undeclared or plan.refresh is not None or _has_edits(plan.layout)
    return bytes([edits]) + msgspec.msgpack.encode(plan)


def unpack(packed: bytes) -> Plan:
    return msgspec.msgpack.decode(packed[1:], type=Plan)


def needs_edits(packed: bytes) -> bool:
    """Whether the document may have to change even where all its references are right as written."""
    return packed[:1] == b"\1"


def value_span(markup: bytes, name_end: int) -> tuple[int, int, int]:
    """For the attribute whose name ends there: where its value starts and ends, and where it ends itself."""
    found = _VALUE.match(markup, name_end)
    return (*found.span(found.lastindex or 0), found.end()) if found else (name_end,) * 3


def _has_edits(layout: Layout) -> bool:
    return (
        bool(layout.cuts)
        or BLOCKED in layout.values
        or any(spot.use in INLINED or spot.link == BLOCKED for spot in layout.spots)
        or any(_has_edits(nest.layout) for nest in layout.nests)
    )
