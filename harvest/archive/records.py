"""Finds the records of a WARC, checks each, and goes on after a damaged one.

warcio's iterator ends at the first damage, and passes a short record on as if it were whole.
"""

import base64
import hashlib
import io
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from harvest.archive.capture import address
from harvest.net.decoding import PIECE
from harvest.net.messages import parse_headers

GZIP = b"\x1f\x8b\x08"
_LONGEST_HEAD = 256 * 1024
_INFLATED_AT_ONCE = 16 * 1024


class Volume(NamedTuple):
    """A WARC: a whole file, or the part of a WACZ that holds one."""

    name: str
    path: Path
    start: int
    end: int


class Record(NamedTuple):
    offset: int
    fields: dict[str, str]  # names in lower case
    head: bytes  # the start of its block
    size: int

    @property
    def url(self) -> str:
        return target(self.fields)


class Damage(NamedTuple):
    offset: int
    url: str
    reason: str


class NotSeekableError(Exception):
    """The file is compressed as a whole, and not record by record."""


class _Member(io.RawIOBase):
    """One gzip member, inflated. At its end, the file stands at the next."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._inflater = file, zlib.decompressobj(16 + zlib.MAX_WBITS)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        inflater, piece = self._inflater, b""
        while not (piece or inflater.eof):
            data = inflater.unconsumed_tail or self._file.read(_INFLATED_AT_ONCE)
            try:
                piece = inflater.decompress(data, len(buffer))
            except zlib.error:
                raise ValueError("its compressed data is corrupt") from None
            if inflater.eof:
                self._file.seek(-len(inflater.unused_data), io.SEEK_CUR)
            elif not (data or piece):
                raise ValueError("it is cut short")
        buffer[: len(piece)] = piece
        return len(piece)


def target(fields: dict[str, str], name: str = "warc-target-uri") -> str:
    """wget puts it in angle brackets."""
    return address(fields.get(name, "").strip("<>").encode("latin-1").decode(errors="replace"))


def records(volume: Volume) -> Iterator[Record | Damage]:
    with volume.path.open("rb") as file:
        offset, is_lost = volume.start, False
        file.seek(offset)
        mark = b"WARC/1." if file.read(5) == b"WARC/" or not volume.name.lower().endswith("z") else GZIP
        while (offset := _past_blanks(file, offset)) < volume.end:
            fields: dict[str, str] = {}
            try:
                stream = stream_at(file, offset)
                fields = read_fields(stream)
                record = _checked(offset, fields, stream, stream is not file)
            except ValueError as error:
                if fields or not is_lost:  # a mark may be a chance run of bytes in the damaged record
                    yield Damage(offset, target(fields), str(error))
                offset, is_lost = _find(file, mark, offset + 1, volume.end), True
            else:
                offset, is_lost = file.tell(), False
                yield record


def stream_at(file: IO[bytes], offset: int) -> IO[bytes]:
    file.seek(offset)
    is_compressed = file.read(len(GZIP)) == GZIP
    file.seek(offset)
    return io.BufferedReader(_Member(file)) if is_compressed else file


def read_fields(stream: IO[bytes]) -> dict[str, str]:
    if not stream.readline(16).startswith(b"WARC/"):
        raise ValueError("no record begins there")
    return {name.lower(): value for name, value in parse_headers(read_lines(stream))}


def read_lines(stream: IO[bytes]) -> list[bytes]:
    """Up to an empty one."""
    lines, room = [], _LONGEST_HEAD
    while (line := stream.readline(room)).strip():
        lines.append(line)
        room -= len(line)
    return lines


def _checked(offset: int, fields: dict[str, str], stream: IO[bytes], is_member: bool) -> Record:
    if not fields.get("content-length", "").isdecimal():
        raise ValueError("it has no length")
    size = int(fields["content-length"])
    algorithm, _, stated = fields.get("warc-block-digest", "").partition(":")
    # gzip has a checksum of its own. wget gives a revisit the digest of a block that it leaves out.
    checks = not is_member and algorithm in ("sha1", "sha256") and fields.get("warc-type") != "revisit"
    head = piece = stream.read(min(size, _LONGEST_HEAD))
    digest, left = hashlib.new(algorithm if checks else "sha1"), size
    while piece:
        if checks:
            digest.update(piece)
        left -= len(piece)
        piece = stream.read(min(left, PIECE))
    if left:
        raise ValueError("it is cut short")
    rest = stream.read(PIECE if is_member else 2).strip()
    if is_member and rest.startswith(b"WARC/"):
        raise NotSeekableError
    if rest:
        raise ValueError("its length is wrong")
    if checks and not _is_spelling_of(digest.digest(), stated):
        raise ValueError("it does not match its digest")
    return Record(offset, fields, head, size)


def _is_spelling_of(digest: bytes, stated: str) -> bool:
    encoders = (base64.b16encode, base64.b32encode, base64.b64encode, base64.urlsafe_b64encode)
    return any(
        encode(digest).decode().rstrip("=").lower() == stated.rstrip("=").lower() for encode in encoders
    )


def _past_blanks(file: IO[bytes], offset: int) -> int:
    file.seek(offset)
    ahead = file.read(64)
    return offset + len(ahead) - len(ahead.lstrip(b"\r\n"))


def _find(file: IO[bytes], mark: bytes, start: int, end: int) -> int:
    for offset in range(start, end, PIECE):
        file.seek(offset)
        with suppress(ValueError):
            return offset + file.read(PIECE + len(mark)).index(mark)
    return end
