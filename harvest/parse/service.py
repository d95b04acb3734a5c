"""Parses for another process, which writes to this one's standard input and reads its output."""

import gc
import signal
import struct
import sys
from typing import IO

import msgspec

from harvest.parse.document import Source, parse

_LENGTH = struct.Struct("<I")


def send(pipe: IO[bytes], value: object) -> None:
    packed = msgspec.msgpack.encode(value)
    pipe.write(_LENGTH.pack(len(packed)) + packed)
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes:
    """Raises EOFError if the other process has gone."""
    header = pipe.read(_LENGTH.size)
    length = _LENGTH.unpack(header)[0] if len(header) == _LENGTH.size else -1
    if length < 0 or len(packed := pipe.read(length)) < length:
        raise EOFError
    return packed


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, whose exit ends this too
    gc.set_threshold(50_000)  # a page makes thousands of tuples, and no cycles
    requests = msgspec.msgpack.Decoder(tuple[bytes, Source])
    send(sys.stdout.buffer, None)
    while True:
        content, source = requests.decode(receive(sys.stdin.buffer))
        try:
            document = parse(content, source)
        except Exception:
            document = None  # the parent will parse it itself, and so meet the same error
        send(sys.stdout.buffer, document)
