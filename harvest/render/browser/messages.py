"""What passes between the browser and the rest of harvest."""

import re
import zlib
from collections.abc import Callable
from typing import Protocol

from msgspec import Struct

from harvest.parse.model import Kind

_WORD = re.compile(r"[^\W\d_]+")


class PageRequest(Struct, frozen=True):
    url: str
    kind: Kind
    referer: str = ""
    origin: str = ""  # sent with every request for a module, though not only with those
    post: tuple[str, bytes] | None = None  # the content type and body


class Answer(Struct):
    status: int
    headers: dict[str, str] = {}
    content: bytes = b""


class Responder(Protocol):
    """Answers a live page's requests."""

    def answer(self, request: PageRequest, headers: dict[str, str]) -> Answer | None:
        """May block. None refuses the request."""

    def claim(self, url: str) -> bool:
        """Whether to click a link to `url`."""


class Control(Struct):
    """Something that a reader can click, choose from, slide, type into or hover over, or an arrow key."""

    id: int
    action: str
    kind: str  # the same for controls that are made alike
    name: str  # tells it from the others of its kind
    labels: list[str]
    url: str
    shows: bool  # its markup says that it only shows something


class ControlPolicy(Protocol):
    most_uses: int

    def permits(self, control: Control) -> bool: ...

    def learn(self, control: Control, received: set[int]) -> None:
        """`received` has a checksum of each file that using it brought."""


class Job(Struct):
    url: str
    responder: Responder | None = None  # without one, the page has no network at all
    controls: ControlPolicy | None = None  # without one, none is used
    is_whole: Callable[[str], bool] | None = None  # of its text; a page that is not gets more time


class Observation(Struct):
    """What one visit showed. For a copy on disk, `requests` are for the files that it missed."""

    requests: list[PageRequest] = []
    links: list[str] = []
    blocking: list[str] = []  # read by synchronous requests
    drawn: list[str] = []  # pictures that went into a canvas
    sought: list[str] = []  # the selectors that scripts searched the page for
    controls: list[str] = []  # the kinds of control that led to files
    errors: list[str] = []
    text: str = ""
    frozen: str = ""
    leaves: bool = False  # it tried to go to another page by itself
    shortfall: str = ""  # a ceiling that the visit met
    fault: str = ""  # why the visit was given up


def words(text: str) -> set[str]:
    """Numbers are left out: clocks and counters differ on every visit."""
    return set(_WORD.findall(text.casefold()))


def fingerprint(text: str) -> int:
    return zlib.crc32(" ".join(sorted(words(text))).encode())
