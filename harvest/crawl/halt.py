"""Ends a run early, from any thread."""

from harvest import registry
from harvest.crawl.frontier import Frontier
from harvest.errors import ExitStatus, StoppedError
from harvest.net.connector import Connector

INTERRUPTED = "Interrupted."


class Halt:
    def __init__(self) -> None:
        self._frontier = registry.get(Frontier)
        self._connector = registry.get(Connector)
        self.reason = ""
        self.status = ExitStatus.COMPLETE

    def call(self, reason: str, status: ExitStatus = ExitStatus.INCOMPLETE) -> None:
        """The first reason stands. What is in flight stays queued for the next invocation."""
        if not self.reason:
            self.status, self.reason = status, reason
        self._frontier.close()
        self._connector.abort()

    def call_for_disk(self, error: Exception) -> None:
        self.call(f"Cannot write to the project: {error}. Mend that, then resume.")

    def check(self) -> None:
        if self.reason:
            raise StoppedError(self.reason)
