"""Undoes Content-Encoding in bounded pieces, and notices a compressed stream that stops short."""

import zlib
from collections.abc import Callable, Generator, Iterator
from compression import zstd
from itertools import chain

from harvest.errors import PassingError, RefusedError

ACCEPT_ENCODING = "gzip, deflate, br, zstd"
PIECE = 256 * 1024
# A body may grow to CEILING whatever its ratio, and beyond that by MOST_RATIO at most.
CEILING = 256_000_000
MOST_RATIO = 100
MOST_LAYERS = 3

Pieces = Iterator[bytes]


def known_codings(header: str) -> list[str]:
    """Browsers ignore other values, which are mistakes such as `utf-8` or `none`."""
    return [name for name in header.lower().replace(",", " ").split() if name in _DECODERS]


def decode(pieces: Pieces, codings: list[str]) -> Pieces:
    if len(codings) > MOST_LAYERS:
        raise RefusedError("ceiling", f"compressed more than {MOST_LAYERS} times over")
    first = next(pieces, b"")
    if not first:
        return
    received = 0

    def counted() -> Pieces:
        nonlocal received
        for piece in chain([first], pieces):
            received += len(piece)
            yield piece

    stream = counted()
    for coding in reversed(codings):
        stream = _bounded(_DECODERS[coding](stream), lambda: received)
    yield from stream


def _bounded(pieces: Pieces, received: Callable[[], int]) -> Pieces:
    produced = 0
    for piece in pieces:
        produced += len(piece)
        if max(produced, received()) > CEILING and not 0.5 < produced / received() < MOST_RATIO:
            raise RefusedError("ceiling", f"decompresses to more than {CEILING // 1_000_000} MB")
        if piece:
            yield piece


def _damaged(coding: str) -> PassingError:
    return PassingError(f"the {coding} body is cut short or damaged")


def _at_least(size: int, start: bytes, pieces: Pieces) -> bytes:
    while len(start) < size and (piece := next(pieces, b"")):
        start += piece
    return start


def _inflate(data: bytes, pieces: Pieces, window: int, coding: str) -> Generator[bytes, None, bytes]:
    """Yield one zlib stream's content, and return what followed it."""
    inflater = zlib.decompressobj(window)
    while True:
        try:
            piece = inflater.decompress(data, PIECE)
        except zlib.error:
            raise _damaged(coding) from None
        yield piece
        if inflater.eof:
            return inflater.unused_data
        data = inflater.unconsumed_tail
        if not data and len(piece) < PIECE and not (data := next(pieces, b"")):
            raise _damaged(coding)


def _gzip(pieces: Pieces) -> Pieces:
    rest = b""
    while True:
        rest = yield from _inflate(rest, pieces, 16 + zlib.MAX_WBITS, "gzip")
        rest = _at_least(2, rest, pieces)
        if not rest.startswith(b"\x1f\x8b"):
            return  # browsers, too, ignore what follows the last member


def _deflate(pieces: Pieces) -> Pieces:
    # Servers send it with or without the zlib header that the standard asks for.
    start = _at_least(2, b"", pieces)
    wrapped = start[:1] and start[0] & 0x0F == 8 and int.from_bytes(start[:2]) % 31 == 0
    yield from _inflate(start, pieces, zlib.MAX_WBITS if wrapped else -zlib.MAX_WBITS, "deflate")


def _brotli(pieces: Pieces) -> Pieces:
    import brotli

    decompressor = brotli.Decompressor()
    try:
        for data in pieces:
            yield (piece := decompressor.process(data, output_buffer_limit=PIECE))
            while not decompressor.is_finished() and (piece or not decompressor.can_accept_more_data()):
                yield (piece := decompressor.process(b"", output_buffer_limit=PIECE))
    except brotli.error:
        raise _damaged("brotli") from None
    if not decompressor.is_finished():
        raise _damaged("brotli")


def _zstd(pieces: Pieces) -> Pieces:
    data = b""
    while data := data or next(pieces, b""):
        frame = zstd.ZstdDecompressor()
        while not frame.eof:
            if frame.needs_input and not (data := data or next(pieces, b"")):
                raise _damaged("zstd")
            try:
                yield frame.decompress(data, PIECE)
            except zstd.ZstdError:
                raise _damaged("zstd") from None
            data = b""
        data = frame.unused_data


_DECODERS: dict[str, Callable[[Pieces], Pieces]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}
