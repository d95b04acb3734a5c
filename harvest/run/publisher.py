"""Decides when site/ is written: as pages arrive, at the end, or in a hurry after Ctrl-C."""

import threading
from collections.abc import Iterator
from typing import Self

from harvest import registry
from harvest.config.schema import Config
from harvest.data.manager import DataManager
from harvest.data.records import Entry
from harvest.events import Events, FileSaved
from harvest.localize.hurry import Hurry
from harvest.localize.localizer import Localizer, write_index
from harvest.wording import count


class Publisher:
    def __init__(self, stop: threading.Event) -> None:
        self._data = registry.get(DataManager)
        self._events = registry.get(Events)
        self._localizer = registry.get(Localizer)
        config = registry.get(Config)
        self._on_arrival = config.localize.when == "arrival" and not config.scan
        self._hurry = Hurry(stop)
        self._damaged: set[Entry] = set()
        self._one_at_a_time = threading.Lock()

    def __enter__(self) -> Self:
        if self._on_arrival:
            self._events.listen(FileSaved, self._write_new)
        return self

    def __exit__(self, *error: object) -> None:
        self._events.forget(FileSaved, self._write_new)

    def publish(self, starts: list[Entry]) -> list[Entry]:
        """Return the entries whose stored bodies proved damaged, each only once."""
        with self._one_at_a_time:
            damaged = [e for e in self._localizer.write_all(self._hurry, starts) if e not in self._damaged]
        self._damaged.update(damaged)
        return damaged

    def shortfall(self) -> str:
        files = count(self.unwritten, "file")
        if self._hurry.out_of_room:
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
        return self._hurry.passed_over

    def write_index(self, starts: list[Entry]) -> str:
        """Return the start page's file."""
        start_page = next(filter(None, map(self._localizer.file_of, starts)), "")
        if start_page:
            write_index(self._data.project.index, start_page)
        return start_page

    def _write_new(self, event: FileSaved) -> None:
        # A page that replaces a copy waits for the end, so that its links to new pages stay local.
        entry = self._data.catalog.find(event.url)
        if entry and not entry.name:
            with self._one_at_a_time:
                self._localizer.write(entry)
