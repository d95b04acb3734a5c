"""The captures in WARC files, and in the WARCs that a WACZ holds."""

import gzip
import io
import re
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

import msgspec
from warcio.bufferedreaders import ChunkedDataReader
from warcio.limitreader import LimitReader

from harvest.archive import records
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
from harvest.archive.records import Damage, NotSeekableError, Record, Volume
from harvest.net.decoding import PIECE
from harvest.net.messages import Headers, parse_headers

_STATUS = re.compile(rb"HTTP/\S+ +(\d{3})")
_OWN_START = re.compile(rb"^description: Run \d+, from (\S+)", re.MULTILINE)  # as harvest's export has it
_OWN_PRIVATE = re.compile(rb"^rights: private\s", re.MULTILINE)
_OWN_KEY = re.compile(rb"^harvest-key: ([0-9a-f]{32})\s", re.MULTILINE)
_OF_THE_BODY = ("content-encoding", "content-length", "content-range")
_ZIP_HEADER = struct.Struct("<26xHH")  # ends in the lengths of the name and the extra field

Opener = Callable[[], tuple[Headers, Stream]]


class _Revisit(NamedTuple):
    capture: Capture
    id: str
    digest: str
    refers_to: tuple[str, str]  # a record's id, and a URL


class _Page(msgspec.Struct):
    url: str = ""


class _Body:
    def __init__(self, stream: Stream, file: IO[bytes]) -> None:
        self.read, self.close = stream.read, file.close


class Warcs:
    """Reads any number, since a revisit may lie in another file than its original."""

    def __init__(
        self, contents: Contents, scratch: Callable[[], str], check_stop: Callable[[], None]
    ) -> None:
        self._contents, self._scratch, self._check_stop = contents, scratch, check_stop
        self._found: list[tuple[str, Capture]] = []  # with the record's id
        self._originals: dict[str, Capture] = {}  # by id, digest and URL
        self._revisits: list[_Revisit] = []
        self._not_gets: set[str] = set()
        self._has_asked = False

    def read_warc(self, path: Path) -> None:
        self._read(Volume(path.name, path, 0, path.stat().st_size))

    def read_wacz(self, path: Path) -> None:
        with zipfile.ZipFile(path) as package, path.open("rb") as file:
            for member in package.infolist():
                name = f"{path.name}/{member.filename}"
                if member.filename == "pages/pages.jsonl":
                    self._note_first_page(package, member)
                elif not member.filename.lower().endswith((".warc", ".warc.gz")):
                    continue
                elif member.compress_type == zipfile.ZIP_STORED:
                    file.seek(member.header_offset)
                    start = sum(_ZIP_HEADER.unpack(file.read(_ZIP_HEADER.size))) + file.tell()
                    self._read(Volume(name, path, start, start + member.file_size))
                else:
                    with package.open(member) as packed:
                        self._read(self._unpacked(name, packed))

    def conclude(self) -> None:
        for capture, id, digest, (record, url) in self._revisits:
            # Without a digest, it says only that the URL has not changed.
            keys = (record, digest) if digest and capture.status else (record, digest, url or capture.url)
            if original := next(filter(None, map(self._originals.get, keys)), None):
                capture.open = (
                    partial(_revisited, capture.open, original.open) if capture.status else original.open
                )
                capture.status = capture.status or original.status
                capture.media_type = capture.media_type or original.media_type
            elif capture.status < 300:
                reason = f"{capture.url} repeats a capture that is in none of the files; list that file too"
                self._contents.damage.append((capture.url, reason))
                continue
            self._found.append((id, capture))
        self._contents.captures += [capture for id, capture in self._found if id not in self._not_gets]

    def _read(self, volume: Volume) -> None:
        try:
            for record in records.records(volume):
                self._check_stop()
                if isinstance(record, Damage):
                    self._note(volume, record)
                else:
                    self._take(volume, record)
        except NotSeekableError:
            with volume.path.open("rb") as file:
                file.seek(volume.start)
                with gzip.GzipFile(fileobj=LimitReader(file, volume.end - volume.start)) as packed:
                    self._read(self._unpacked(volume.name, packed))

    def _unpacked(self, name: str, packed: IO[bytes] | gzip.GzipFile) -> Volume:
        with tempfile.NamedTemporaryFile(dir=self._scratch(), delete=False) as plain:
            try:
                while piece := packed.read1(PIECE):  # type: ignore[union-attr]
                    self._check_stop()
                    plain.write(piece)
            except EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile:
                self._contents.damage.append(("", f"{name} cannot be unpacked beyond byte {plain.tell():,}"))
            return Volume(name, Path(plain.name), 0, plain.tell())

    def _take(self, volume: Volume, record: Record) -> None:
        fields = record.fields
        kind, id = fields.get("warc-type"), fields.get("warc-record-id", "")
        if kind == "warcinfo" and (start := _OWN_START.search(record.head)):
            self._contents.starts.append(address(start[1].decode("latin-1")))
            self._contents.is_signed_in |= bool(_OWN_PRIVATE.search(record.head))
            if key := _OWN_KEY.search(record.head):
                self._contents.key = key[1].decode()
        elif kind == "request" and record.head:
            self._take_request(record, id)
        elif kind in ("response", "resource", "revisit") and (url := record.url):
            if fields.get("warc-concurrent-to") in self._not_gets:
                self._not_gets.add(id)
            self._take_reply(volume, record, url, id)

    def _take_request(self, record: Record, id: str) -> None:
        if not record.head.startswith(b"GET "):
            self._not_gets |= {id, record.fields.get("warc-concurrent-to", "")} - {""}
        headers = parse_headers(records.read_lines(io.BytesIO(record.head))[1:])
        # A crawler sends back what a site sets for any visitor. Its first cookie it has brought along.
        if header(headers, "authorization") or (header(headers, "cookie") and not self._has_asked):
            self._contents.is_signed_in = True
        self._has_asked = True

    def _take_reply(self, volume: Volume, record: Record, url: str, id: str) -> None:
        fields, head = record.fields, io.BytesIO(record.head)
        status, headers = _reply_head(fields, head)
        capture = Capture(
            url,
            moment(fields.get("warc-date", "")),
            whole_status(status, headers),
            bare_type(header(headers, "content-type")),
            partial(_open, volume.path, record.offset),
        )
        digest = fields.get("warc-payload-digest", "")
        if fields["warc-type"] == "revisit":
            refers_to = fields.get("warc-refers-to", ""), records.target(fields, "warc-refers-to-target-uri")
            self._revisits.append(_Revisit(capture, id, digest, refers_to))
        elif not status:
            self._note(volume, Damage(record.offset, url, "it holds no HTTP reply"))
        elif capture.status == 200 and _is_partial(fields, headers, record.size - head.tell()):
            self._note(volume, Damage(record.offset, url, "only a part of it was captured"))
        elif capture.status:
            self._found.append((id, capture))
            self._originals |= dict.fromkeys(filter(None, (id, digest, url)), capture)

    def _note(self, volume: Volume, damage: Damage) -> None:
        which = f"the record of {damage.url}" if damage.url else "the record"
        place = f"at byte {damage.offset - volume.start:,} of {volume.name}"
        self._contents.damage.append((damage.url, f"{which} {place}: {damage.reason}"))

    def _note_first_page(self, package: zipfile.ZipFile, member: zipfile.ZipInfo) -> None:
        with suppress(msgspec.DecodeError, zipfile.BadZipFile, zlib.error), package.open(member) as lines:
            pages = (msgspec.json.decode(line, type=_Page).url for line in lines)
            self._contents.starts.append(address(next(filter(None, pages), "")))


def _reply_head(fields: dict[str, str], block: IO[bytes]) -> tuple[int, Headers]:
    """It leaves `block` at the body."""
    if fields["warc-type"] == "resource" or records.target(fields).startswith("ftp:"):
        return 200, [("Content-Type", fields.get("content-type", ""))]
    while True:
        lines = records.read_lines(block)
        found = _STATUS.match(lines[0]) if lines else None
        if not found or int(found[1]) >= 200:
            return int(found[1]) if found else 0, parse_headers(lines[1:])
        if int(found[1]) == 101:
            return 101, []


def _is_partial(fields: dict[str, str], headers: Headers, size: int) -> bool:
    stated = header(headers, "content-length")
    is_coded = header(headers, "content-encoding") or header(headers, "transfer-encoding")
    return "warc-truncated" in fields or (not is_coded and stated.isdecimal() and int(stated[:19]) > size)


def _open(path: Path, offset: int) -> tuple[Headers, Stream]:
    with ExitStack() as unless_returned:
        file = unless_returned.enter_context(path.open("rb"))
        stream = records.stream_at(file, offset)
        fields = records.read_fields(stream)
        body = LimitReader(stream, int(fields["content-length"]))
        headers = _reply_head(fields, body)[1]
        is_chunked = "chunked" in header(headers, "transfer-encoding").lower()
        headers = without(headers, "content-length", "content-range", "transfer-encoding")
        if is_chunked:
            body = ChunkedDataReader(body)
        else:
            headers.append(("Content-Length", str(body.limit)))
            # Some tools store the body decoded, and leave the header.
            is_gzip = "gzip" in header(headers, "content-encoding").lower()
            if is_gzip and not records.GZIP.startswith(stream.peek(1)[:1]):  # type: ignore[attr-defined]
                headers = without(headers, "content-encoding")
        unless_returned.pop_all()
    return headers, _Body(body, file)


def _revisited(revisit: Opener, original: Opener) -> tuple[Headers, Stream]:
    own, nothing = revisit()
    nothing.close()
    headers, body = original()
    return without(own, *_OF_THE_BODY) + [pair for pair in headers if pair[0].lower() in _OF_THE_BODY], body
