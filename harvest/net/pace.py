"""How slow a reply may be, and how fast all of them together."""

import os
import socket
import ssl
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from queue import SimpleQueue
from time import monotonic
from typing import Any

from urllib3.util.wait import wait_for_read, wait_for_write

from harvest.errors import OverloadError, PassingError

SLOWEST_RATE = 200  # bytes a second
GLANCE = 0.1  # no wait is longer, so that an abort is noticed


class _Helpers:
    """Threads that are used again and again. One is added only when all are busy.

    A ThreadPoolExecutor would keep the process from ending while one of its threads is stuck.
    """

    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        self._idle = threading.Semaphore(0)

    def submit[Result](self, job: Callable[[], Result]) -> Future[Result]:
        outcome: Future[Result] = Future()
        self._jobs.put((job, outcome))
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._serve, name="harvest-helper", daemon=True).start()
        return outcome

    def _serve(self) -> None:
        while True:
            self._run(*self._jobs.get())

    def _run(self, job: Callable[[], Any], outcome: Future[Any]) -> None:
        try:
            report = partial(outcome.set_result, job())
        except Exception as error:
            report = partial(outcome.set_exception, error)
        self._idle.release()  # first, so that the caller's next job finds this thread
        report()


_helpers = _Helpers()
if hasattr(os, "register_at_fork"):  # a forked process has none of the threads
    os.register_at_fork(after_in_child=lambda: _Helpers.__init__(_helpers))


class Deadline:
    """The time that one exchange has left.

    The headers get `timeout` in all. Each piece of the body earns some back, up to `timeout` again, so
    a stall or a drip runs out while a download of any size does not. Whoever waits on the network asks
    `patience` how long to wait, which needs no timer thread and no signal.
    """

    def __init__(self, timeout: float, aborted: threading.Event) -> None:
        self.timeout = timeout
        self._aborted = aborted
        self.restart()

    def with_timeout(self, timeout: float) -> Deadline:
        return Deadline(timeout, self._aborted)

    def restart(self, seconds: float | None = None) -> None:
        self._left = seconds or self.timeout
        self.resume()

    def pause(self, received: int) -> None:
        """Stop the clock: what harvest does with a piece of the body is not the server's time."""
        self._left = min(self.timeout, self._end - monotonic() + received / SLOWEST_RATE)

    def resume(self) -> None:
        self._end = monotonic() + self._left

    def patience(self) -> float:
        """How long to wait before asking again. Raises when the time is up."""
        if self._aborted.is_set():
            raise PassingError("the run was stopped")
        left = self._end - monotonic()
        if left <= 0:
            raise OverloadError(f"timed out after {self.timeout:g} s")
        return min(left, GLANCE)

    def persist[Result](self, attempt: Callable[[], Result], sock: socket.socket) -> Result:
        """Repeat a call on a non-blocking socket until it goes through."""
        while True:
            patience = self.patience()
            try:
                return attempt()
            except BlockingIOError, ssl.SSLWantReadError:
                wait_for_read(sock, patience)
            except ssl.SSLWantWriteError:
                wait_for_write(sock, patience)

    def call[Result](self, blocking: Callable[[], Result]) -> Result:
        """Run what cannot be interrupted, such as a DNS query, on a thread that can be left behind."""
        outcome = _helpers.submit(blocking)
        while not outcome.done():
            wait([outcome], self.patience())
        return outcome.result()


class RateLimit:
    """Holds all threads together to `rate` bytes a second."""

    def __init__(self, rate: int, aborted: threading.Event) -> None:
        self._rate = rate
        self._aborted = aborted
        self._lock = threading.Lock()
        self._paid_until = 0.0

    def spend(self, size: int) -> None:
        with self._lock:
            now = monotonic()
            # A moment of unused time is carried over, or the work between two reads would lower the rate.
            self._paid_until = max(self._paid_until or now, now - GLANCE) + size / self._rate
            debt = self._paid_until - now
        self._aborted.wait(debt)
