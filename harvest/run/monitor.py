"""Watches a run from a thread of its own: commits, reports, and stops it at a limit."""

import shutil
import sqlite3
import threading
import time
from typing import Self

from harvest import registry
from harvest.config.schema import Config
from harvest.crawl.frontier.queues import Frontier
from harvest.data.manager import DataManager
from harvest.events import Events
from harvest.progress import Progress
from harvest.stop import Stop

_TICK = 0.04  # seconds between commits, which bounds what a kill makes the next run repeat
_SECONDS_BETWEEN_REPORTS = 0.2
_TIMELINE_POINTS = 200
_TIMEOUTS_TO_A_STANDSTILL = 20


class Monitor:
    def __init__(self) -> None:
        self._config = registry.get(Config)
        self._data = registry.get(DataManager)
        self._events = registry.get(Events)
        self._frontier = registry.get(Frontier)
        self._stop = registry.get(Stop)
        self._progress = registry.get(Progress)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="harvest-monitor", daemon=True)
        self._next_report = 0.0
        self._point_spacing = _SECONDS_BETWEEN_REPORTS
        self._last_idle = time.monotonic()
        self.timeline = [(0.0, 0, 0)]

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._closing.set()
        self._thread.join()

    def heed_time(self) -> None:
        """Only while there is work that a resume can take up: writing site/ is not cut short."""
        limit = self._config.limits.time
        if limit is not None and self._progress.elapsed >= limit:
            self._stop.request("Reached `limits.time`. Resume to go on.")

    def _watch(self) -> None:
        while not self._closing.is_set():
            self._stop.heed_interrupt()
            try:
                self._data.commit()
                if self._progress.elapsed >= self._next_report:
                    self._report()
                    self._check_limits()
            except (OSError, sqlite3.Error) as error:
                self._stop.for_disk(error)
            self._closing.wait(_TICK)

    def _report(self) -> None:
        statistics = self._progress.statistics()
        self._next_report = statistics.elapsed + _SECONDS_BETWEEN_REPORTS
        self._events.emit(statistics)
        if statistics.elapsed >= self.timeline[-1][0] + self._point_spacing:
            self.timeline.append(self._progress.point())
            if len(self.timeline) > _TIMELINE_POINTS:
                self.timeline = self.timeline[::2]
                self._point_spacing *= 2

    def _check_limits(self) -> None:
        limits = self._config.limits
        if shutil.disk_usage(self._data.project.folder).free < limits.free_space:
            self._stop.request("The disk is nearly full (`limits.free_space`). Make room, then resume.")
        if self._frontier.unfinished:
            self.heed_time()
        else:
            self._last_idle = time.monotonic()
        silence = time.monotonic() - max(
            self._progress.last_reply, self._last_idle, self._frontier.paused_until
        )
        if silence > _TIMEOUTS_TO_A_STANDSTILL * self._config.timeout:
            self._stop.request(
                f"Nothing has arrived for {silence:.0f} seconds. Resume when the server answers."
            )
