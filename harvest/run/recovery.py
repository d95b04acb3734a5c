"""After an unclean stop, finds the files that a power cut may have damaged."""

import os
import time

from msgspec import Struct

from harvest import registry
from harvest.data import files
from harvest.data.manager import DataManager
from harvest.localize.site_folder import is_blank
from harvest.run.crawler import Crawler
from harvest.run.phase import Phase
from harvest.stop import Stop

_CLOCK_DRIFT = 30


class _Unverified(Struct):
    booted: float = 0
    since: int = 0  # the first run whose bodies may not have reached the disk; 0 if there is none


class Recovery(Phase):
    """It runs once the queue is empty, so that a resume starts fetching at once.

    Bodies are not synced one by one, which would cost more than fetching them. So even a run that
    ended well is verified if the machine has been restarted since.
    """

    def __init__(self) -> None:
        self._crawler = registry.get(Crawler)
        self._data = registry.get(DataManager)
        self._stop = registry.get(Stop)
        self._unverified = self._data.note("doubt", _Unverified) or _Unverified()
        last, booted = self._data.last_run(), time.time() - time.monotonic()
        if last and (last.state == "running" or abs(booted - self._unverified.booted) > _CLOCK_DRIFT):
            self._unverified.since = self._unverified.since or last.number
        self._unverified.booted = booted
        self._data.put_note("doubt", self._unverified)

    def advance(self) -> bool:
        data, damaged = self._data, []
        if not self._unverified.since:
            return False
        for entry in data.catalog:
            self._stop.check()
            copy = data.copy(entry) if entry.changed >= self._unverified.since else None
            if copy and copy.body and not data.bodies.intact(copy.body):
                damaged.append(entry)
            # Any page may have been written again for the sake of a link.
            path = f"{data.project.site}/{entry.name}"
            if entry.written and os.path.isfile(path) and is_blank(path):
                data.file_outdated(entry)
        for path in data.bodies.paths():
            if files.DRAFT_PREFIX in path:
                files.remove(path)
        self._crawler.fetch_again(damaged)
        self._unverified.since = 0
        data.put_note("doubt", self._unverified)
        return bool(damaged)
