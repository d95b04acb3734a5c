"""A run's part in the index. The mirror matters more than it does, so no fault here reaches the run."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

import filelock

from harvest.config.schema import Config
from harvest.data.manager import DataManager
from harvest.data.snapshot import Snapshot
from harvest.errors import StoppedError
from harvest.events import Events, FileRead, Statistics, Working
from harvest.localize.privacy import Privacy
from harvest.registry import Registry
from harvest.search.extractors import extractors_of
from harvest.search.index import Index


class Indexing:
    def __init__(self, parts: Registry, stop: threading.Event) -> None:
        self._data, self._events, config = parts.get(DataManager), parts.get(Events), parts.get(Config)
        self._stop = stop
        self._index = Index(Snapshot(self._data), extractors_of(parts), Privacy(self._data))
        self._wanted = config.search_index == "after_run" and not config.scan
        self._free_space = config.limits.free_space or 0
        self._held = False

    def __enter__(self) -> Self:
        with self._attempt(), suppress(filelock.Timeout):  # `harvest search` is at work on it
            self._index.acquire(timeout=0)
            if self._wanted:
                self._events.listen(FileRead, self._add)
                self._events.listen(Statistics, self._expect)
                self._events.listen(Working, self._flush)
            else:
                self._index.close()
            self._held = self._wanted
        return self

    def __exit__(self, *error: object) -> None:
        self._events.forget(FileRead, self._add)
        self._events.forget(Statistics, self._expect)
        self._events.forget(Working, self._flush)
        with self._attempt():
            self._index.close()

    def conclude(self) -> None:
        with self._attempt(), suppress(StoppedError):
            if self._wanted and not self._stop.is_set():
                self._events.emit(Working(True, "indexing"))
                if not self._held:
                    self._index.acquire()
                for file in self._index.update(self._check_stop):
                    self._events.log("warning", f"cannot read the text of {file}")
        with self._attempt():
            self._check_room()
            self._index.publish()

    def _add(self, event: FileRead) -> None:
        with self._attempt():
            self._index.add(self._data.catalog[event.id], event.outline)

    def _expect(self, event: Statistics) -> None:
        self._index.to_come = event.pages.queued

    def _flush(self, event: Working) -> None:
        """The child builds the last batch while site/ is written and the browser works."""
        if event.phase != "indexing":
            with self._attempt():
                self._index.flush()

    def _check_stop(self, done: int, total: int) -> None:
        if self._stop.is_set():
            raise StoppedError
        self._check_room()

    def _check_room(self) -> None:
        if shutil.disk_usage(self._data.project.folder).free < self._free_space:
            raise OSError("the disk has no room for it (`limits.free_space`)")

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._events.log("warning", f"could not write the search index: {error}")
