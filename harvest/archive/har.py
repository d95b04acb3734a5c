"""The captures in a HAR, as browsers save it. No value of a request's headers is read."""

import base64
import codecs
import io
import mmap
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from harvest.archive.capture import (
    Capture,
    Contents,
    Stream,
    address,
    bare_type,
    header,
    moment,
    whole_status,
    without,
)
from harvest.net.messages import Headers, parse_headers
from harvest.parse import media

_OF_THE_WIRE = ("content-encoding", "content-length", "content-range", "transfer-encoding", "content-type")


class _Header(Struct):
    name: str
    value: str


class _Content(Struct, rename="camel"):
    size: float | None = 0
    mime_type: str | None = ""
    text: str | None = None
    encoding: str | None = None


class _Named(Struct):
    name: str = ""


class _Request(Struct):
    method: str
    url: str
    headers: list[_Named] | None = None
    cookies: list[_Named] | None = None

    @property
    def is_signed_in(self) -> bool:
        """A HAR does not tell which cookie is a session's."""
        names = {one.name.lower() for one in self.headers or ()}
        return bool(self.cookies or names & {"cookie", "authorization"})


class _Response(Struct):
    status: int
    headers: list[_Header] = []
    content: _Content = msgspec.field(default_factory=_Content)


class _Entry(Struct, rename="camel"):
    request: _Request
    response: _Response
    started_date_time: str = ""


class _Log(Struct):
    entries: list[Raw]  # views into the mapped file, so that one body at a time is in memory


class _Har(Struct):
    log: _Log


def read_har(path: Path, contents: Contents) -> None:
    with path.open("rb") as file:
        text = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    text = text[len(codecs.BOM_UTF8) :] if bytes(text[:3]) == codecs.BOM_UTF8 else text
    for number, raw in enumerate(msgspec.json.decode(text, type=_Har).log.entries, 1):
        url = ""
        try:
            entry = msgspec.json.decode(raw, type=_Entry)
            url = address(entry.request.url)
            contents.is_signed_in |= entry.request.is_signed_in
            if url and entry.request.method == "GET" and (capture := _capture(url, entry, raw)):
                contents.captures.append(capture)
                if capture.status == 200 and media.is_page(capture.media_type):
                    contents.starts.append(url)
        except (msgspec.DecodeError, ValueError) as error:
            contents.damage.append((url, f"entry {number} of {path.name}{url and f', {url}'}: {error}"))


def _capture(url: str, entry: _Entry, raw: Raw) -> Capture | None:
    response, content = entry.response, entry.response.content
    # With a 304, the browser adds the body from its cache.
    status = (
        200 if response.status == 304 and content.text else whole_status(response.status, _headers(response))
    )
    if status == 200 and not content.text and (content.size or 0) > 0:
        raise ValueError("the browser left its content out")
    if not status:
        return None
    media_type = bare_type(_content_type(response))
    return Capture(url, moment(entry.started_date_time), status, media_type, partial(_open, raw))


def _open(raw: Raw) -> tuple[Headers, Stream]:
    return _reply(msgspec.json.decode(raw, type=_Entry).response)


def _reply(response: _Response) -> tuple[Headers, Stream]:
    content, content_type = response.content, _content_type(response)
    if content.encoding == "base64":
        body = base64.b64decode(content.text or "")
    else:
        body = (content.text or "").encode()
        if not body.isascii():  # the browser has decoded it, whatever the page declares
            content_type = f"{bare_type(content_type)}; charset=utf-8"
    described = [("Content-Type", content_type), ("Content-Length", str(len(body)))]
    return without(_headers(response), *_OF_THE_WIRE) + described, io.BytesIO(body)


def _content_type(response: _Response) -> str:
    return header(_headers(response), "content-type") or " ".join((response.content.mime_type or "").split())


def _headers(response: _Response) -> Headers:
    """Browsers join the values of a repeated header with line breaks."""
    lines = (f"{one.name}: {value}" for one in response.headers for value in one.value.split("\n"))
    return parse_headers([line.replace("\n", " ").encode() for line in lines])
