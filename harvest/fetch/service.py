"""All the work on one body. A child process does it for jobs that it reads from its standard input."""

import gc
import signal
import struct
import sys
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Struct

from harvest.data.bodies import Bodies, describe
from harvest.data.records import Body
from harvest.errors import RefusedError
from harvest.parse import media
from harvest.parse.document import Source, parse
from harvest.parse.model import Document

_LENGTH = struct.Struct("<I")


class Job(Struct, array_like=True):
    content: bytes
    source: Source
    known: Body | None = None  # if the content is this, it is not parsed again
    store: bool = True


class Done(Struct, array_like=True):
    body: Body
    document: Document | None = None
    unparsed: str = ""  # the ceiling that the body is past


def work_on(job: Job, bodies: Bodies) -> Done:
    done = Done(describe(job.content, packed=media.is_text(job.source.media_type)))
    if job.store:
        bodies.add(done.body, job.content)  # which also mends a damaged file
    if done.body != job.known and media.holds_links(job.source.media_type):
        try:
            done.document = parse(job.content, job.source)
        except RefusedError as error:
            done.unparsed = str(error)
    return done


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


def serve(folder: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, whose exit ends this too
    gc.set_threshold(50_000)  # a page makes thousands of tuples, and no cycles
    jobs, bodies = msgspec.msgpack.Decoder(Job), Bodies(Path(folder))
    send(sys.stdout.buffer, None)
    while True:
        job = jobs.decode(receive(sys.stdin.buffer))
        try:
            done = work_on(job, bodies)
        except Exception:
            done = None  # the parent will do it itself, and so meet the same error
        send(sys.stdout.buffer, done)
