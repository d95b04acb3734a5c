"""What passes between the browser and the rest of harvest."""

import re
import zlib
from typing import Protocol

from msgspec import Struct

from harvest.parse.model import Kind

_WORD = re.compile(r"[^\W\d_]+")


class Want(Struct, frozen=True):
    url: str
    kind: Kind
    referer: str = ""
    origin: str = ""  # sent with every request for a module, though not only with those
    post: tuple[str, bytes] | None = None  # the content type and body


class Answer(Struct):
    status: int
    headers: dict[str, str] = {}
    content: bytes = b""


class Server(Protocol):
    """harvest's side of one visit."""

    def answer(self, want: Want) -> Answer | None:
        """May block. None refuses the request."""

    def claim(self, url: str) -> bool:
        """Whether to click a link to `url`."""


class Sight(Struct):
    """One visit. For a copy on disk, `wants` are the files that it missed."""

    wants: list[Want] = []
    links: list[str] = []
    blocking: list[str] = []  # read by synchronous requests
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
