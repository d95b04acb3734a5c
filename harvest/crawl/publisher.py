"""Decides when site/ is written: as pages arrive, at the end, or in a hurry after Ctrl-C."""

import threading
from typing import Self

from harvest import registry
from harvest.config.schema import Config
from harvest.data.manager import DataManager
from harvest.data.records import Entry
from harvest.events import Events, FileSaved
from harvest.localize.hurry import Hurry
from harvest.localize.localizer import Localizer, write_index


class Publisher:
    def __init__(self, stop: threading.Event) -> None:
        self._data = registry.get(DataManager)
        self._events = registry.get(Events)
        self._localizer = registry.get(Localizer)
        config = registry.get(Config)
        self._on_arrival = config.localize.when == "arrival" and not config.scan
        self._hurry = Hurry(stop)
        self._one_at_a_time = threading.Lock()

    def __enter__(self) -> Self:
        if self._on_arrival:
            self._events.listen(FileSaved, self._write_new)
        return self

    def __exit__(self, *error: object) -> None:
        self._events.forget(FileSaved, self._write_new)

    def publish(self) -> list[Entry]:
        """Return the entries whose stored bodies proved damaged."""
        with self._one_at_a_time:
            return self._localizer.write_all(self._hurry)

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
        # A page that replaces a copy waits for the end, when it is known not to be a stand-in.
        entry = self._data.catalog.find(event.url)
        if entry and not entry.name:
            with self._one_at_a_time:
                self._localizer.write(entry)
