"""Threads that are launched once, and then serve every phase of a run."""

import contextvars
import threading
import time
from collections.abc import Callable


class ThreadPool:
    def __init__(self, size: int, name: str) -> None:
        self._size = size
        self._name = name
        self._threads: list[threading.Thread] = []

    def launch(self, work: Callable[[], None]) -> None:
        """Run `work` on every thread, each of which sees the current registry."""
        for number in range(self._size):
            context = contextvars.copy_context()
            # A daemon, so that a look-up stuck in the resolver cannot keep the process alive.
            thread = threading.Thread(
                target=context.run, args=(work,), name=f"harvest-{self._name}-{number}", daemon=True
            )
            thread.start()
            self._threads.append(thread)

    def join(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
