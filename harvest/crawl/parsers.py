"""Where parsing happens: in this process for a small site, and in one or two more for a large one.

Parsing is half of a crawl's work, and threads cannot share that between cores. The children are
plain subprocesses, because multiprocessing would import the embedding program's main module again.
"""

import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Self

import msgspec

from harvest.parse.document import Source, parse
from harvest.parse.model import Document
from harvest.parse.service import receive, send

_BYTES_WORTH_CHILDREN = 2_000_000
_BYTES_FOR_EACH_FILE = 10_000  # what a file costs, however small it is
# If those bytes took more files than this, they are small, and one child keeps up. Two always do.
_MOST_FILES_IF_LARGE = 140
# Or glibc hands each page's tree back to the system, and faults it in again for the next.
_KEEP_FREED_MEMORY = {"MALLOC_TRIM_THRESHOLD_": "32000000", "MALLOC_MMAP_THRESHOLD_": "8000000"}
_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from harvest.parse.service import serve; serve()"

_DOCUMENTS: msgspec.msgpack.Decoder[Document | None] = msgspec.msgpack.Decoder(Document | None)


class _Child:
    def __init__(self) -> None:
        paths = [*sys.path, str(Path(__file__).parents[2])]
        command = [sys.executable, "-c", _PROGRAM, *paths]
        self._process = Popen(
            command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=_KEEP_FREED_MEMORY | dict(os.environ)
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        self._sending, self._receiving = threading.Lock(), threading.Lock()
        self.backlog = 0  # bytes

    def await_greeting(self) -> None:
        receive(self._replies)

    def parse(self, content: bytes, source: Source) -> Document | None:
        # Hand over hand: replies are read in order, and the next request is on its way meanwhile.
        with self._sending:
            send(self._requests, (content, source))
            self._receiving.acquire()
        try:
            return _DOCUMENTS.decode(receive(self._replies))
        finally:
            self._receiving.release()

    def close(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()


class Parsers:
    def __init__(self) -> None:
        # Threads that parse side by side only take the interpreter from each other, and hold more trees.
        self._here = threading.Lock()
        self._until_children = _BYTES_WORTH_CHILDREN if (os.cpu_count() or 1) > 1 else sys.maxsize
        self._starter = threading.Thread(target=self._start_children, name="harvest-parsers", daemon=True)
        self._files = 0
        self._started: list[_Child] = []
        self._ready: list[_Child] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.dismiss_children()

    def dismiss_children(self) -> None:
        """What little is parsed after the crawl is parsed here."""
        self._until_children = sys.maxsize
        if self._starter.is_alive():
            self._starter.join()
        self._ready = []
        while self._started:
            self._started.pop().close()

    def parse(self, content: bytes, source: Source) -> Document:
        if not self._ready:
            with self._here:
                if not self._ready:
                    self._count(len(content))
                    return parse(content, source)
        if document := self._ask_child(content, source):
            return document
        with self._here:
            return parse(content, source)

    def _count(self, size: int) -> None:
        self._files += 1
        self._until_children -= size + _BYTES_FOR_EACH_FILE
        if self._until_children < 0:
            self._until_children = sys.maxsize
            self._starter.start()

    def _start_children(self) -> None:
        with suppress(OSError, EOFError):
            self._started.extend(_Child() for _ in range(2 if self._files <= _MOST_FILES_IF_LARGE else 1))
            for child in self._started:
                child.await_greeting()
                self._ready = [*self._ready, child]

    def _ask_child(self, content: bytes, source: Source) -> Document | None:
        child = min(self._ready, key=lambda child: child.backlog, default=None)
        if child is None:
            return None
        child.backlog += len(content)
        try:
            return child.parse(content, source)
        except (OSError, EOFError, ValueError):
            self._ready = [other for other in self._ready if other is not child]
            return None
        finally:
            child.backlog -= len(content)
