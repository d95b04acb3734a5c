"""What the connector is asked and what it answers, whichever transport moves the bytes."""

import re
import time
from collections.abc import Iterator, Sequence
from email.utils import mktime_tz, parsedate_tz
from typing import TYPE_CHECKING, Protocol
from urllib.parse import quote

from msgspec import Struct

from harvest import urls
from harvest.net import decoding
from harvest.net.pace import Deadline, RateLimit
from harvest.parse import media
from harvest.parse.model import Kind

if TYPE_CHECKING:
    from harvest.net.cookies import Cookie

PRODUCT_TOKEN = "harvest"
GZIP_FILES = ("gz", "tgz")

_FOR_PAGES = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
_SHOWN = int(Kind.LINK | Kind.FRAME | Kind.REFRESH | Kind.START | Kind.ATTACHMENT)
_REDIRECTS = frozenset({300, 301, 302, 303, 307, 308})
_ARCHIVE_TYPE = re.compile(r"gzip|tar|octet-stream")
_NOT_ASCII = re.compile(r"[\x80-\xff]+")

Headers = list[tuple[str, str]]


class Request(Struct):
    url: str
    referer: str = ""  # the page's full URL; the connector trims it
    headers: dict[str, str] = {}
    method: str = "GET"
    body: bytes | None = None
    accept: str = _FOR_PAGES  # see `accept_for`
    anonymous: bool = False  # it carries no cookie or credential, and its reply sets none
    defers_cookies: bool = False  # those that may be a switch are handed over, and not put in the jar
    trial_cookies: list[Cookie] | None = None  # sent besides the jar's; the reply sets none


class Reply:
    """A transport's answer, as it came. This base has no body."""

    latency = 0.0
    captured = 0.0  # when an archive recorded it
    first_on_connection = False
    streams = 0
    deferred_cookies: Sequence[Cookie] = ()

    def __init__(self, status: int, headers: Headers) -> None:
        self.status = status
        self.headers = headers

    def read(self) -> bytes:
        """The next piece of the body, or nothing at its end. Raises a FetchError if it was cut."""
        return b""

    def close(self) -> None:
        """Let go of the connection, whether or not the body was read."""


class Transport(Protocol):
    """It only moves bytes. The request that it gets has all its headers."""

    def send(self, request: Request, deadline: Deadline) -> Reply: ...

    def close(self) -> None: ...


class Response:
    signed_in = False  # whether the user's secrets went with the request

    def __init__(self, url: str, reply: Reply, deadline: Deadline, rate: RateLimit | None) -> None:
        self.url = url
        self.status = reply.status
        self.headers = [pair for pair in reply.headers if not pair[0].lower().startswith("set-cookie")]
        self.deferred_cookies = reply.deferred_cookies
        self.latency = reply.latency  # seconds from the request sent to the headers
        self.captured = reply.captured
        self.first_on_connection = reply.first_on_connection
        self.streams = reply.streams  # how many requests the HTTP/2 connection may carry; else 0
        self._by_name = {name.lower(): value for name, value in self.headers}
        if len(self._by_name) < len(self.headers) or "," in self.header("content-type"):
            self._keep_one_type()
        self._reply = reply
        self._deadline = deadline
        self._rate = rate
        self._codings = self._codings_to_undo() if "content-encoding" in self._by_name else []

    def header(self, lowercase_name: str) -> str:
        """The last value given, or an empty string."""
        return self._by_name.get(lowercase_name, "")

    def header_values(self, lowercase_name: str) -> list[str]:
        return values_of(self.headers, lowercase_name)

    @property
    def encoded(self) -> bool:
        """Whether `chunks` undoes a Content-Encoding, so that lengths and ranges do not describe them."""
        return bool(self._codings)

    @property
    def location(self) -> str | None:
        """Where a redirect leads."""
        if self.status in _REDIRECTS and (reference := location_in(self.header("location"))):
            return urls.resolve(self.url, reference)
        return None

    @property
    def location_fragment(self) -> str:
        """Without its `#`."""
        return location_in(self.header("location")).partition("#")[2]

    def chunks(self) -> Iterator[bytes]:
        """The decoded body, in bounded pieces."""
        pieces = self._received()
        if self._codings:
            yield from decoding.decode(pieces, self._codings)
        else:
            yield from pieces

    def read(self, limit: int) -> bytes:
        """The body, or its first `limit` bytes."""
        body = bytearray()
        for piece in self.chunks():
            body += piece
            if len(body) >= limit:
                break
        return bytes(body[:limit])

    def _received(self) -> Iterator[bytes]:
        self._deadline.restart()
        while piece := self._reply.read():
            self._deadline.pause(len(piece))
            if self._rate:
                self._rate.spend(len(piece))
            yield piece
            self._deadline.resume()

    def _keep_one_type(self) -> None:
        """So that the records, and whatever replays them, have the type that a browser went by."""
        if chosen := media.effective_type(self.header_values("content-type")):
            others = [pair for pair in self.headers if pair[0].lower() != "content-type"]
            self.headers, self._by_name["content-type"] = [*others, ("Content-Type", chosen)], chosen

    def _codings_to_undo(self) -> list[str]:
        # Some servers describe a .tar.gz as a tar in gzip coding. Unpacked, it would not match its name.
        if urls.extension(self.url) in GZIP_FILES and _ARCHIVE_TYPE.search(self.header("content-type")):
            return []
        return decoding.known_codings(",".join(self.header_values("content-encoding")))


def accept_for(kinds: int) -> str:
    """What a browser would ask for, given what a URL is used as. Some sites answer each in its own way."""
    if kinds & Kind.STYLE:
        return "text/css,*/*;q=0.1"
    if kinds & Kind.IMAGE:
        return "image/*,*/*;q=0.8"
    return _FOR_PAGES if kinds & _SHOWN or not kinds else "*/*"


def location_in(header: str) -> str:
    # Headers are read as Latin-1, so this gives back the server's bytes, whatever their encoding.
    return _NOT_ASCII.sub(lambda raw: quote(raw[0], encoding="latin-1"), header)


def values_of(headers: Headers, lowercase_name: str) -> list[str]:
    return [value for name, value in headers if name.lower() == lowercase_name]


def parse_headers(lines: list[bytes]) -> Headers:
    """As lenient as a browser: a malformed line is dropped alone, and those after it still count."""
    headers: Headers = []
    for line in lines:
        text = line.decode("latin-1").rstrip("\r\n").replace("\r", " ").replace("\0", " ")
        if text.startswith((" ", "\t")) and headers:
            name, value = headers.pop()
            headers.append((name, value + " " + text.strip(" \t")))
            continue
        name, colon, value = text.partition(":")
        if colon and (name := name.strip()) and " " not in name:
            headers.append((name, value.strip(" \t")))
    return headers


def http_date(text: str) -> float | None:
    try:
        parts = parsedate_tz(text)
        return mktime_tz(parts) if parts else None
    except ValueError, OverflowError:
        return None


def retry_after(response: Response) -> float:
    """The seconds that the server asks to be left alone; 0 if it names none."""
    text = response.header("retry-after")
    if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", text):
        return float(text)
    then = http_date(text)
    # The server's own clock is the one to compare with.
    return max(0, then - (http_date(response.header("date")) or time.time())) if then else 0
