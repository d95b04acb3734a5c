"""Decides when site/ is written: as pages arrive, and once more as a whole at the end."""

import sqlite3
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Self

from harvest import registry
from harvest.data.manager import DataManager
from harvest.data.records import Entry
from harvest.errors import HarvestError
from harvest.events import Events, FileSaved
from harvest.localize.deadline import Deadline
from harvest.localize.localizer import Localizer, write_index
from harvest.wording import count

_SECONDS_BETWEEN_BATCHES = 0.1
_MOST_IN_A_BATCH = 200  # so that the end of the crawl does not wait long for one


class Publisher:
    def __init__(self, stop: threading.Event) -> None:
        self._data = registry.get(DataManager)
        self._events = registry.get(Events)
        self._localizer = registry.get(Localizer)
        self._deadline = Deadline(stop)
        self._damaged: set[Entry] = set()
        self._arrived: deque[Entry] = deque()
        self._crawled = threading.Event()
        self._thread = threading.Thread(target=self._write_arrived, name="harvest-publisher", daemon=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._stop_writing_early()

    def write_on_arrival(self) -> None:
        self._events.listen(FileSaved, self._note)
        self._thread.start()

    def publish(self, starts: list[Entry]) -> list[Entry]:
        """Return the entries whose stored bodies proved damaged, each only once."""
        self._stop_writing_early()
        damaged = [e for e in self._localizer.write_all(self._deadline, starts) if e not in self._damaged]
        self._damaged.update(damaged)
        return damaged

    def shortfall(self) -> str:
        files = count(self.unwritten, "file")
        if self._deadline.out_of_room:
            return f"The disk has no room for {files} of site/ (`limits.free_space`). Make room, then resume."
        return f"No time to bring {files} of site/ up to date; `relink` does that."

    def remarks(self) -> Iterator[str]:
        if self.unwritten:
            yield self.shortfall()
        if remark := self._localizer.remark_on_edits():
            yield remark

    @property
    def unwritten(self) -> int:
        """How many files an interrupt left no time for. After a refresh, most may be current anyway."""
        return self._deadline.passed_over

    def write_index(self, starts: list[Entry]) -> str:
        """Return the start page's file."""
        start_page = next(filter(None, map(self._localizer.file_of, starts)), "")
        if start_page:
            write_index(self._data.project.index, start_page)
        return start_page

    def _note(self, event: FileSaved) -> None:
        # A page that replaces a copy waits for the end, since the run may yet hold it back.
        if (entry := self._data.catalog.find(event.url)) and not entry.name:
            self._arrived.append(entry)

    def _write_arrived(self) -> None:
        """A page waits until its links have been before the rules. A fault shows again in `publish`."""
        with suppress(OSError, sqlite3.Error, HarvestError):
            is_behind = False
            while not self._crawled.wait(0 if is_behind else _SECONDS_BETWEEN_BATCHES):
                batch = [self._arrived.popleft() for _ in range(min(len(self._arrived), _MOST_IN_A_BATCH))]
                ready = [entry for entry in batch if not entry.queued]
                self._arrived.extend(set(batch).difference(ready))
                is_behind = len(ready) > _MOST_IN_A_BATCH // 2
                if ready:
                    self._localizer.write_early(ready)

    def _stop_writing_early(self) -> None:
        self._events.forget(FileSaved, self._note)
        self._crawled.set()
        if self._thread.is_alive():
            self._thread.join()
