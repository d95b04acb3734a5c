"""After an unclean stop, finds the files that a power cut may have damaged."""

import time

from msgspec import Struct

from harvest import registry
from harvest.crawl.crawler import Crawler, Phase
from harvest.crawl.halt import Halt
from harvest.data import files
from harvest.data.manager import DataManager
from harvest.data.records import Run

_CLOCK_DRIFT = 30


class _Doubt(Struct):
    booted: float = 0
    since: int = 0  # the first run whose bodies are in doubt; 0 if none are


class Recovery(Phase):
    """It runs once the queue is empty, so that a resume starts fetching at once.

    Bodies are not synced one by one, which would cost more than fetching them. So even a run that
    ended well is in doubt if the machine has been restarted since.
    """

    def __init__(self, last: Run | None) -> None:
        self._crawler = registry.get(Crawler)
        self._data = registry.get(DataManager)
        self._halt = registry.get(Halt)
        self._doubt = self._data.note("doubt", _Doubt) or _Doubt()
        booted = time.time() - time.monotonic()
        if last and (last.state == "running" or abs(booted - self._doubt.booted) > _CLOCK_DRIFT):
            self._doubt.since = self._doubt.since or last.number
        self._doubt.booted = booted
        self._data.put_note("doubt", self._doubt)

    def advance(self) -> bool:
        if not self._doubt.since:
            return False
        suspects = [entry for entry in self._data.catalog if entry.changed >= self._doubt.since]
        damaged = []
        for entry in suspects:
            self._halt.check()
            copy = self._data.copy(entry)
            if copy and copy.body and not self._data.bodies.intact(copy.body):
                damaged.append(entry)
        for path in self._data.bodies.paths():
            if files.DRAFT_PREFIX in path:
                files.remove(path)
        with self._data.lock:
            # Any page may have been written again for the sake of a link; each is compared with its file.
            for entry in self._data.catalog if suspects else ():
                if entry.written:
                    entry.written = 0
                    self._data.catalog.touch(entry)
            self._crawler.fetch_again(damaged)
            self._doubt.since = 0
            self._data.put_note("doubt", self._doubt)
        return bool(damaged)
