"""The bound on connections in use, over all hosts."""

from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue


class ConnectionSemaphore:
    def __init__(self, total: int) -> None:
        # A queue of tokens is written in C, where threading.Semaphore is not.
        self._free: SimpleQueue[None] = SimpleQueue()
        for _ in range(total):
            self._free.put(None)

    @contextmanager
    def slot(self) -> Iterator[None]:
        """An HTTP/2 stream takes one, as a connection does."""
        self._free.get()
        try:
            yield
        finally:
            self._free.put(None)
