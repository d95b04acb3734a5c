"""Threads that are launched once, and then serve every phase of a run."""

import contextvars
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

# Each thread holds a socket, the records and a body, and a process may run many projects.
_OPEN_FILES = 10_240  # the most that macOS grants


class ThreadPool:
    def __init__(self, size: int, name: str) -> None:
        self._size = size
        self._name = name
        self._threads: list[threading.Thread] = []

    def launch(self, work: Callable[[], None]) -> None:
        """Run `work` on every thread, each of which sees the current registry."""
        _allow_open_files(_OPEN_FILES)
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


def _allow_open_files(wanted: int) -> None:
    """macOS starts a process with a limit of 256, and Linux with 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))
