"""Counts what this invocation does, and holds it to the limits on files and size."""

import copy
import threading
import time
from collections import deque
from typing import Literal

from harvest import registry
from harvest.config.schema import Config
from harvest.data.records import Entry, Version
from harvest.errors import StoppedError
from harvest.events import Statistics, Tally
from harvest.parse.model import NEEDED, Kind

Counted = Literal["queued", "in_flight", "saved", "unchanged", "redirected", "retried", "failed"]

_RATE_SAMPLES = 25


class Progress:
    def __init__(self) -> None:
        self._limits = registry.get(Config).limits
        self._began = time.monotonic()
        self._lock = threading.Lock()
        self._tallies = (Tally(), Tally(), Tally())
        self._tally_of = bytearray()  # by id, counted from 1; a URL stays in the tally where it began
        self._recent = deque([(0.0, 0, 0)], maxlen=_RATE_SAMPLES)
        self.requests = 0
        self.bytes = 0
        self.last_reply = self._began

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    @property
    def saved(self) -> int:
        return sum(tally.saved for tally in self._tallies)

    def count(self, entry: Entry, counter: Counted, step: int = 1) -> None:
        with self._lock:
            tally = self._tally(entry)
            setattr(tally, counter, getattr(tally, counter) + step)

    def count_saved(self, entry: Entry) -> None:
        """Raises StoppedError if `limits.files` leaves no room for it."""
        with self._lock:
            self.check_room_for_a_file()
            self._tally(entry).saved += 1

    def take_back(self, entry: Entry, answer: Version) -> None:
        self.count(entry, "saved" if answer.body else "redirected" if answer.redirect else "failed", -1)

    def count_taken_up(self, entry: Entry) -> None:
        with self._lock:
            tally = self._tally(entry)
            tally.queued -= 1
            tally.in_flight += 1

    def _tally(self, entry: Entry) -> Tally:
        if entry.id >= len(self._tally_of):
            self._tally_of += bytes(entry.id + 1024 - len(self._tally_of))
        if not self._tally_of[entry.id]:
            is_other = entry.accepted & (NEEDED | Kind.ATTACHMENT) & ~Kind.FRAME
            self._tally_of[entry.id] = 2 if entry.accepted & Kind.IMAGE else 3 if is_other else 1
            self._tallies[self._tally_of[entry.id] - 1].found += 1
        return self._tallies[self._tally_of[entry.id] - 1]

    def count_reply(self) -> None:
        with self._lock:
            self.requests += 1
            self.last_reply = time.monotonic()

    def count_bytes(self, size: int) -> None:
        with self._lock:
            self.bytes += size
            self.last_reply = time.monotonic()
        if self._limits.size is not None and self.bytes > self._limits.size:
            cure = "Resume to go on." if self.saved else "No file was whole by then, so raise it and resume."
            raise StoppedError(f"Reached `limits.size`. {cure}")

    def check_room_for_a_file(self) -> None:
        if self._limits.files is not None and self.saved >= self._limits.files:
            raise StoppedError("Reached `limits.files`. Resume to go on.")

    def point(self) -> tuple[float, int, int]:
        """For the timeline: seconds, files and bytes so far."""
        return (
            round(self.elapsed, 2),
            sum(tally.saved + tally.unchanged for tally in self._tallies),
            self.bytes,
        )

    def statistics(self) -> Statistics:
        pages, images, others = tallies = [copy.copy(tally) for tally in self._tallies]
        elapsed = self.elapsed
        then, requests_then, bytes_then = self._recent[0]
        self._recent.append((elapsed, self.requests, self.bytes))
        span = max(elapsed - then, 1e-6)
        pace = (self.requests - requests_then) / span
        left = sum(tally.queued + tally.in_flight for tally in tallies)
        rate = (self.bytes - bytes_then) / span
        seconds_left = left / pace if pace else None
        return Statistics(pages, images, others, self.requests, self.bytes, elapsed, rate, seconds_left)
