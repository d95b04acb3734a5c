"""Writing against the clock after Ctrl-C, so that no link is left leading to a missing file.

Pages are written after all that they need, so only a link from page to page can be ahead of its file.
Each such link is a promise, and one that there is no time to keep gets a placeholder.
"""

import html
import math
import threading
from collections.abc import Iterator
from time import monotonic

from harvest.data.records import Entry

SECONDS = 1.0
MOST_NAMED = 8000  # more files than a fast disk takes in that time

_MOST_PROMISED = 3000
_SECONDS_PER_PLACEHOLDER = 0.0001
_OWED, _DONE = 1, 2


class Deadline:
    """There is none until `stop` is set, or the disk is full."""

    def __init__(self, stop: threading.Event | None = None) -> None:
        self._stop = stop
        self._end = math.inf
        self._states = bytearray()  # by id, as there may be a million
        self._owed = 0
        self.passed_over = 0
        self.out_of_room = False

    def run_out_of_room(self) -> None:
        self.out_of_room, self._end = True, 0
        self.passed_over += 1

    @property
    def is_set(self) -> bool:
        if self._end == math.inf and self._stop and self._stop.is_set():
            self._end = monotonic() + SECONDS
        return self._end != math.inf

    def in_time(self, entries: list[Entry], spare: float = 0) -> Iterator[Entry]:
        """As many as leave `spare` seconds, and time for the placeholders. The first is never left."""
        for done, entry in enumerate(entries):
            kept_back = spare + self._owed * _SECONDS_PER_PLACEHOLDER
            if done and self.is_set and monotonic() + kept_back > self._end:
                self.passed_over += len(entries) - done
                return
            passed_over = self.passed_over
            yield entry
            if passed_over == self.passed_over:
                self._owed -= self._state(entry) == _OWED
                self._states[entry.id] = _DONE

    def promise(self, page: Entry) -> bool:
        """Return whether this page will have a file."""
        if not self._state(page) and (self._owed < _MOST_PROMISED or not self.is_set):
            self._states[page.id] = _OWED
            self._owed += 1
        return bool(self._states[page.id])

    def owed(self) -> Iterator[int]:
        """The ids of the pages that were promised and not written."""
        return (id for id, state in enumerate(self._states) if state == _OWED)

    def _state(self, entry: Entry) -> int:
        if entry.id >= len(self._states):
            self._states += bytes(entry.id + 1024 - len(self._states))
        return self._states[entry.id]


def placeholder(page: Entry) -> bytes:
    """It is HTML and XHTML at once."""
    address = html.escape(page.url)
    stored = "is stored, but harvest was stopped before it wrote it. <code>harvest relink</code> does"
    waiting = "had not been fetched when harvest was stopped. <code>harvest resume</code> fetches it"
    return (
        '<!DOCTYPE html>\n<html xmlns="http://www.w3.org/1999/xhtml"><head><meta charset="utf-8"/>\n'
        "<title>Not written yet</title></head><body>\n"
        f"<p>This page {stored if page.media_type else waiting}.</p>\n"
        f'<p>Online, it is at <a href="{address}">{address}</a>.</p></body></html>\n'
    ).encode()
