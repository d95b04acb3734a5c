"""Where bodies are worked on: in this process for a small site, and in one or two more for a large one.

That is half of a crawl's work, and threads cannot share that between cores. The children are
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

from harvest.data.manager import DataManager
from harvest.fetch.service import Done, Job, receive, send, work_on

_BYTES_WORTH_CHILDREN = 2_000_000
_BYTES_FOR_EACH_FILE = 10_000  # what a file costs, however small it is
_MOST_BYTES_FOR_ONE = 500_000  # one large file says little of those to come
# If those bytes took more files than this, they are small, and one child keeps up. Two always do.
_MOST_FILES_IF_LARGE = 140
# Or glibc hands each page's tree back to the system, and faults it in again for the next.
_KEEP_FREED_MEMORY = {"MALLOC_TRIM_THRESHOLD_": "32000000", "MALLOC_MMAP_THRESHOLD_": "8000000"}
_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[2:]; from harvest.fetch.service import serve; serve(sys.argv[1])"
)

_RESULTS: msgspec.msgpack.Decoder[Done | None] = msgspec.msgpack.Decoder(Done | None)


class _Child:
    def __init__(self, bodies: Path) -> None:
        paths = [*sys.path, str(Path(__file__).parents[2])]
        command = [sys.executable, "-c", _PROGRAM, str(bodies), *paths]
        self._process = Popen(
            command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=_KEEP_FREED_MEMORY | dict(os.environ)
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        self._sending, self._receiving = threading.Lock(), threading.Lock()
        self.backlog = 0  # bytes

    def await_greeting(self) -> None:
        receive(self._replies)

    def work_on(self, job: Job) -> Done | None:
        # Hand over hand: replies are read in order, and the next request is on its way meanwhile.
        with self._sending:
            send(self._requests, job)
            self._receiving.acquire()
        try:
            return _RESULTS.decode(receive(self._replies))
        finally:
            self._receiving.release()

    def close(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()


class Parsers:
    def __init__(self, data: DataManager) -> None:
        self._data = data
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

    def work_on(self, job: Job) -> Done:
        if not self._ready:
            with self._here:
                if not self._ready:
                    self._count(len(job.content))
                    return work_on(job, self._data.bodies)
        if done := self._ask_child(job):
            return done
        with self._here:
            return work_on(job, self._data.bodies)

    def _count(self, size: int) -> None:
        self._files += 1
        self._until_children -= min(size, _MOST_BYTES_FOR_ONE) + _BYTES_FOR_EACH_FILE
        if self._until_children < 0:
            self._until_children = sys.maxsize
            self._starter.start()

    def _start_children(self) -> None:
        children = 2 if self._files <= _MOST_FILES_IF_LARGE else 1
        with suppress(OSError, EOFError):
            self._started.extend(_Child(self._data.project.bodies) for _ in range(children))
            for child in self._started:
                child.await_greeting()
                self._ready = [*self._ready, child]

    def _ask_child(self, job: Job) -> Done | None:
        child = min(self._ready, key=lambda child: child.backlog, default=None)
        if child is None:
            return None
        child.backlog += len(job.content)
        try:
            return child.work_on(job)
        except OSError, EOFError, ValueError:
            self._ready = [other for other in self._ready if other is not child]
            return None
        finally:
            child.backlog -= len(job.content)
