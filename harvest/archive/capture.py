"""One reply in an archive file, and how it is handed to the crawl."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Protocol

from msgspec import Struct

from harvest import urls
from harvest.errors import FetchError
from harvest.net.decoding import PIECE
from harvest.net.messages import Headers, Reply, values_of

_SECRET = ("set-cookie", "cookie", "authorization", "authentication-info", "www-authenticate", "proxy-auth")


class Stream(Protocol):
    def read(self, size: int, /) -> bytes: ...

    def close(self) -> None: ...


class Capture(Struct):
    url: str
    time: float
    status: int
    media_type: str
    open: Callable[[], tuple[Headers, Stream]]


class Contents(Struct):
    """What the readers of all files have found."""

    captures: list[Capture] = []
    starts: list[str] = []  # pages that the files name as their first
    damage: list[tuple[str, str]] = []  # the URL if it is known, and a sentence
    is_signed_in: bool = False
    key: str = ""  # of the project that it was exported from


class Replayed(Reply):
    def __init__(self, status: int, headers: Headers, body: Stream, time: float) -> None:
        super().__init__(status, [pair for pair in headers if not pair[0].lower().startswith(_SECRET)])
        self.captured, self._body = time, body

    def read(self) -> bytes:
        try:
            return self._body.read(PIECE)
        except (OSError, ValueError) as error:
            raise FetchError(f"its record cannot be read: {error}") from error

    def close(self) -> None:
        self._body.close()


def address(text: str) -> str:
    """As the crawl spells it. Empty for what is no address on a site, such as a crawler's own log."""
    url = urls.resolve("http://invalid/", text) if "://" in text else None
    return url if url and url.startswith((*urls.WEB_SCHEMES, "ftp://")) else ""


def moment(date: str) -> float:
    """0 for what is no ISO date."""
    try:
        parsed = datetime.fromisoformat(date)
    except ValueError:
        return 0
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


def header(headers: Headers, lowercase_name: str) -> str:
    return next(iter(values_of(headers, lowercase_name)), "")


def without(headers: Headers, *lowercase_names: str) -> Headers:
    return [pair for pair in headers if pair[0].lower() not in lowercase_names]


def bare_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def whole_status(status: int, headers: Headers) -> int:
    """A browser asks for media by range, and often gets all of it. 0 for a part, or for no answer at all."""
    if status == 206:
        span, _, size = header(headers, "content-range").partition("/")
        return 200 if size.isdecimal() and span == f"bytes 0-{int(size[:19]) - 1}" else 0
    return 0 if status < 200 or status == 304 else status
