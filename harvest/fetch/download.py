"""One request, and its body received whole: in memory while it is small, on disk once it is not."""

import hashlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from msgspec import Struct

from harvest import registry
from harvest.config.schema import Config
from harvest.data.bodies import LARGE
from harvest.data.manager import DataManager
from harvest.data.records import NOWHERE, Body, Entry, first_header
from harvest.errors import FetchError, OverloadError, PassingError, RefusedError
from harvest.events import Events, FileSaved
from harvest.fetch import partial
from harvest.fetch.partial import Partial
from harvest.net.connector import Connector
from harvest.net.messages import Request, Response, retry_after
from harvest.options import RunOptions
from harvest.parse import media
from harvest.parse.document import MAX_PARSED_SIZE, too_large_to_parse
from harvest.parse.model import EMPTY_SHELL, Kind
from harvest.progress import Progress
from harvest.rules.judge.reply import is_marked_as_challenge
from harvest.rules.reply_filters import ReplyFilters
from harvest.rules.scan import Scan

MOST_UNSIZED_TEXT = 80_000_000

_LIVE_TYPES = ("multipart/x-mixed-replace", "text/event-stream")
_SNIFFED = 1024
_NO_CONTENT = (204, 205)
_PASSING_STATUSES = frozenset({408, 425, *range(500, 600)} - {501, 505})


class Download(Struct):
    response: Response
    headers: list[tuple[str, str]]
    # Only a 2xx has one of these two.
    content: bytes | None = None
    body: Body | None = None  # in the cache already, since it is too large to hold in memory
    media_type: str = ""
    charset: str = ""
    unparsed: str = ""  # the ceiling that it is past
    not_modified: bool = False


class ContinuableError(PassingError):
    """The download broke, but further on than before, so this attempt does not count."""


class Downloader:
    def __init__(self) -> None:
        self._connector = registry.get(Connector)
        self._data = registry.get(DataManager)
        self._progress = registry.get(Progress)
        self._scan = Scan()
        self._filters = registry.get(ReplyFilters)
        self._events = registry.get(Events)
        self._is_dry_run = registry.get(RunOptions).dry_run
        self.measured: dict[Entry, tuple[str, int]] = {}  # by a dry run: the type and the size
        self._file_size = registry.get(Config).limits.file_size
        self._begun = {int(path.name) for path in partial.folder(self._data).glob("[0-9]*")}

    def fetch(self, entry: Entry, request: Request) -> Download:
        begun = Partial(self._data, entry) if entry.id in self._begun else None
        if begun and (ranged := begun.request_headers()):
            request.headers = ranged
        with self._connector.open(request) as response:
            self._progress.count_reply()
            if is_marked_as_challenge(response.header):
                return Download(response, response.headers)
            _raise_for_status(response)
            if begun and response.status == 206 and begun.continued_by(response):
                return self._receive_large(entry, response, begun, self._counted(response, begun.size))
            if begun:
                begun.discard()
                self._begun.discard(entry.id)
                self._data.commit()  # or a crash could leave the old validator standing over new bytes
            if response.status == 206 or (response.status == 416 and "Range" in request.headers):
                raise PassingError("the server sent a range that does not continue the file")
            if response.status == 404 and (shell := self._shell_in(entry, response)):
                return _in_memory(entry.url, response, response.headers, shell)
            if response.status >= 300 or response.status in _NO_CONTENT:
                return Download(response, response.headers)
            self._scan.check_body_needed(entry, response)
            return self._receive(entry, response)

    def _shell_in(self, entry: Entry, response: Response) -> bytes:
        """A static host serves an app's own shell for each of its routes, with status 404."""
        page = (
            self._data.catalog[entry.parent]
            if entry.accepted & Kind.LINK and entry.parent != NOWHERE
            else None
        )
        version = self._data.copy(page) if page and page.template == EMPTY_SHELL else None
        if not (version and version.body):
            return b""
        content = b""
        for piece in response.chunks():
            if len(content := content + piece) > version.body.size:
                return b""
        return content if hashlib.sha256(content).digest() == version.body.sha256 else b""

    def _receive(self, entry: Entry, response: Response) -> Download:
        length = response.header("content-length")
        if length.isdecimal() and len(length) < 20 and not response.encoded:
            self._check_size(int(length))
            self._only_measure(entry, response, int(length))
        _refuse_a_live_stream(response)
        received, size = [], 0
        pieces = self._filters.screen(entry, response, self._counted(response, 0))
        for piece in pieces:
            received.append(piece)
            size += len(piece)
            if size >= LARGE:
                file = Partial(self._data, entry)
                file.begin(response)
                self._begun.add(entry.id)
                return self._receive_large(entry, response, file, chain(received, pieces))
        return _in_memory(entry.url, response, response.headers, b"".join(received))

    def _only_measure(self, entry: Entry, response: Response, size: int) -> None:
        """A dry run downloads only what may hold links, or what a filter has to look at."""
        if self._is_dry_run and not self._filters.screens:
            media_type, _ = media.media_type(response.header("content-type"), entry.url, b"")
            if not media.is_text(media_type):
                self.measured[entry] = media_type, size
                self._events.emit(FileSaved(entry.url, media_type, size))
                raise RefusedError("scan", "measured, not downloaded")

    def _receive_large(
        self, entry: Entry, response: Response, file: Partial, pieces: Iterator[bytes]
    ) -> Download:
        before = file.size
        try:
            with file:
                for piece in pieces:
                    file.write(piece)
                file.check_whole()
        except RefusedError:
            file.discard()
            raise
        except PassingError as error:
            # Only a range shows progress; a server without them breaks at the same byte for ever.
            if response.status == 206 and file.size > before and file.request_headers():
                raise ContinuableError(str(error)) from error
            raise
        headers = file.headers or response.headers
        media_type, charset = _type_of(entry.url, headers, _head(file.path))
        if media.is_text(media_type) and file.size <= MAX_PARSED_SIZE:
            download = _in_memory(entry.url, response, headers, file.path.read_bytes())
        else:
            self._data.bodies.adopt(file.body(), file.path)
            unparsed = str(too_large_to_parse()) if media.holds_links(media_type) else ""
            download = Download(response, headers, None, file.body(), media_type, charset, unparsed)
        file.discard()
        self._begun.discard(entry.id)
        return download

    def _counted(self, response: Response, size: int) -> Iterator[bytes]:
        for piece in response.chunks():
            size += len(piece)
            if size > MOST_UNSIZED_TEXT and _may_be_endless(response):
                raise RefusedError("endless", f"it had not ended after {MOST_UNSIZED_TEXT // 1_000_000} MB")
            self._check_size(size)
            yield piece
            self._progress.count_bytes(len(piece))

    def _check_size(self, size: int) -> None:
        if self._file_size is not None and size > self._file_size:
            message = f"larger than {self._file_size} bytes"
            raise RefusedError("limits.file_size", message, "limits: {file_size: null}")


def _refuse_a_live_stream(response: Response) -> None:
    is_radio = any(name.lower().startswith("icy-") for name, _ in response.headers)
    if is_radio or response.header("content-type").lower().startswith(_LIVE_TYPES):
        raise RefusedError("endless", "it is a live stream")


def _may_be_endless(response: Response) -> bool:
    """A text that is finished when it is sent has a length, a validator or a file's name."""
    marks_of_a_file = ("content-length", "etag", "last-modified", "content-disposition")
    return response.header("content-type").startswith("text/") and not any(
        map(response.header, marks_of_a_file)
    )


def _raise_for_status(response: Response) -> None:
    status = response.status
    if status in (429, 503):
        raise OverloadError(f"HTTP {status}", retry_after(response))
    if status in _PASSING_STATUSES:
        raise PassingError(f"HTTP {status}")
    if status >= 500 or status < 200:
        raise FetchError(f"HTTP {status}")


def _in_memory(url: str, response: Response, headers: list[tuple[str, str]], content: bytes) -> Download:
    media_type, charset = _type_of(url, headers, content[:_SNIFFED])
    return Download(response, headers, content, None, media_type, charset)


def _type_of(url: str, headers: list[tuple[str, str]], head: bytes) -> tuple[str, str]:
    return media.media_type(first_header(headers, "content-type"), url, head)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_SNIFFED)
