"""The signal that ends an invocation early. Any thread may give it."""

import threading
from collections.abc import Callable

from harvest.errors import ExitStatus, StoppedError


class Stop:
    def __init__(self, interrupt: threading.Event) -> None:
        """`interrupt` is the user's: Ctrl-C, or `Mirror.stop`."""
        self.interrupt = interrupt
        self.reason = ""
        self.status = ExitStatus.COMPLETE
        self._requested = threading.Event()
        self._reactions: list[Callable[[], None]] = []

    def on_request(self, *reactions: Callable[[], None]) -> None:
        self._reactions += reactions

    def request(self, reason: str, status: ExitStatus = ExitStatus.INCOMPLETE) -> None:
        """The first reason stands. What is in flight stays queued for the next invocation."""
        if not self.reason:
            self.status, self.reason = status, reason
        self._requested.set()
        for react in self._reactions:
            react()

    def for_disk(self, error: Exception) -> None:
        self.request(f"Cannot write to the project: {error}. Mend that, then resume.")

    def heed_interrupt(self) -> None:
        if self.interrupt.is_set():
            self.request("Interrupted.", ExitStatus.INTERRUPTED)

    def check(self) -> None:
        if self.reason:
            raise StoppedError(self.reason)

    def sleep(self, seconds: float) -> None:
        self._requested.wait(seconds)
        self.check()
