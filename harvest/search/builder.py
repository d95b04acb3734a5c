"""Builds segments beside the crawl, in a process of its own, since threads cannot share that between cores.

It is a plain subprocess, because multiprocessing would import the embedding program's main module again.
"""

import os
import pickle
import signal
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen

from harvest.search.batch import Batch, build_segment
from harvest.search.pieces import Segment

_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from harvest.search.builder import serve; serve()"


class Builder:
    def __init__(self, index: Path, bodies: Path, secret: str) -> None:
        self._place = index, bodies, secret
        self._thread = ThreadPoolExecutor(1, "harvest-index")
        self._child: Popen[bytes] | None = None
        self._closed = False

    def build(self, batch: Batch, before_each: Callable[[], object]) -> Segment:
        """In this process."""
        with closing(batch):
            return build_segment(map(pickle.loads, batch.pickles()), *self._place, before_each)

    def submit(self, batch: Batch) -> Future[Segment | None]:
        """The result is None if the child failed. `build` then meets the same fault, or none."""
        return self._thread.submit(self._ask_child, batch)

    def close(self) -> None:
        """Give up what is not built yet."""
        self._closed = True
        if child := self._child:
            child.kill()
        self._thread.shutdown(cancel_futures=True)
        self.dismiss_child()

    def _ask_child(self, batch: Batch) -> Segment | None:
        try:
            if not self._child:
                command = [sys.executable, "-c", _PROGRAM, *sys.path, str(Path(__file__).parents[2])]
                self._child = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
            assert self._child.stdin and self._child.stdout
            if self._closed:
                return None
            pickle.dump((len(batch), *self._place), self._child.stdin)
            self._child.stdin.writelines(batch.pickles())
            self._child.stdin.flush()
            segment: Segment = pickle.load(self._child.stdout)
        except OSError, EOFError, pickle.PickleError:
            self.dismiss_child()
            return None
        batch.close()
        return segment

    def dismiss_child(self) -> None:
        """The next batch starts another."""
        child, self._child = self._child, None
        if child:
            with suppress(OSError), child:
                child.kill()


def serve() -> None:
    import gc

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, whose exit ends this too
    gc.set_threshold(200_000)  # a segment is many objects, and no cycles
    if hasattr(os, "nice"):
        os.nice(5)  # the crawl comes first
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    while True:
        length, *place = pickle.load(sys.stdin.buffer)
        pickle.dump(build_segment((pickle.load(sys.stdin.buffer) for _ in range(length)), *place), replies)
        replies.flush()
